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

	"conduit/channels/email/backend"
)

var (
	// ErrNoLogin means that there is no login file.
	ErrNoLogin = backend.LoggedOut.Errorf("no Google account is logged in: run `conduit google login` on Conduit's machine")
	// ErrRevoked means that Google no longer honours the login.
	ErrRevoked = backend.LoginRefused.Errorf("the Google login has expired or been revoked: run `conduit google login` on Conduit's machine. " +
		"If that happens every week, publish your app under Audience in the Google Cloud console, or use an app password with `conduit mail add`")
)

// status is the HTTP status with which an API refused a call, or zero if it gave no answer.
func status(err error) int {
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok {
		return refusal.Code
	}
	return 0
}

func kindOf(refusal *googleapi.Error) backend.Kind {
	overQuota := slices.ContainsFunc(refusal.Errors, func(item googleapi.ErrorItem) bool {
		return slices.Contains([]string{"rateLimitExceeded", "userRateLimitExceeded", "dailyLimitExceeded", "quotaExceeded"}, item.Reason)
	})
	switch code := refusal.Code; {
	case code/100 != 4:
		return backend.Uncertain
	case overQuota, code == http.StatusTooManyRequests, code == http.StatusUnauthorized:
		return backend.Unavailable
	case code == http.StatusNotFound, code == http.StatusGone:
		return backend.Gone
	case code == http.StatusPreconditionFailed:
		return backend.Changed
	}
	return backend.Refused
}

// Explain gives the error of an action its kind, and words it for the owner, with no request
// address or JSON. It keeps nil.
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
		seconds, _ := strconv.Atoi(refusal.Header.Get("Retry-After"))
		return &backend.Error{
			Kind: kindOf(refusal), Wait: time.Duration(seconds) * time.Second,
			Err: fmt.Errorf("%s: Google answered %d: %s", action, refusal.Code, refusal.Message),
		}
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("%s: %w", action, err)
}
