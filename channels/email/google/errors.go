package google

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"google.golang.org/api/googleapi"
)

var (
	// ErrNoLogin means that there is no login file.
	ErrNoLogin = errors.New("no Google account is logged in: run `conduit google login` on Conduit's machine")
	// ErrRevoked means that Google no longer honours the login.
	ErrRevoked = errors.New("the Google login has expired or been revoked: run `conduit google login` on Conduit's machine. " +
		"If that happens every week, publish your app under Audience in the Google Cloud console")
)

// Status is the HTTP status with which an API refused a call, or zero if it gave no answer.
func Status(err error) int {
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok {
		return refusal.Code
	}
	return 0
}

// Gone says whether what a call named does not exist.
func Gone(err error) bool {
	return Status(err) == http.StatusNotFound || Status(err) == http.StatusGone
}

// Throttled says whether Google has asked for fewer calls, and for how long if it says.
func Throttled(err error) (time.Duration, bool) {
	refusal, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return 0, false
	}
	seconds, _ := strconv.Atoi(refusal.Header.Get("Retry-After"))
	return time.Duration(seconds) * time.Second, refusal.Code == http.StatusTooManyRequests ||
		slices.ContainsFunc(refusal.Errors, func(item googleapi.ErrorItem) bool {
			return slices.Contains([]string{"rateLimitExceeded", "userRateLimitExceeded", "dailyLimitExceeded", "quotaExceeded"}, item.Reason)
		})
}

// Refused says whether an API turned a call down for good.
func Refused(err error) bool {
	_, throttled := Throttled(err)
	return Status(err)/100 == 4 && Status(err) != http.StatusUnauthorized && !throttled
}

// Uncertain says whether a call that failed may have taken effect all the same.
func Uncertain(err error) bool {
	return err != nil && Status(err)/100 != 4 && !errors.Is(err, ErrRevoked) && !errors.Is(err, ErrNoLogin)
}

// Explain words the error of an action for the owner, with no request address or JSON. It keeps nil.
func Explain(action string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrRevoked):
		return ErrRevoked
	case errors.Is(err, ErrNoLogin):
		return ErrNoLogin
	}
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok {
		return explained{fmt.Sprintf("%s: Google answered %d: %s", action, refusal.Code, refusal.Message), err}
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("%s: %w", action, err)
}

type explained struct {
	words string
	cause error
}

func (e explained) Error() string { return e.words }
func (e explained) Unwrap() error { return e.cause }
