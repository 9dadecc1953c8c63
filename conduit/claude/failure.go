package claude

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Failure is an APIFailed with all that is known of its cause. A child sends it in that event's place.
type Failure struct {
	Kind   string // one of the Failed constants, or else Claude Code's own word
	Window string // the subscription's usage window that is used up, if the refusal names one
	// ResetsAt is when that window resets, if that is known.
	ResetsAt time.Time
	Login    LoginSource
	Models   []Model // those that the child offers
}

// More kinds of Failure.
const (
	// FailedPlan is a plan that has ended, or an account that is closed or on hold.
	FailedPlan = "plan"
	// FailedRequest is a request that the API will not take, usually for something in the history.
	FailedRequest = "invalid_request"
)

// CanBeWaitedOut is true of the failures that have nothing to do with the work.
func (f Failure) CanBeWaitedOut() bool {
	return slices.Contains([]string{FailedLogin, FailedLimit, FailedBilling, FailedPlan}, f.Kind)
}

// IsForOneModel is true of a limit unless it is known to cover every model.
func (f Failure) IsForOneModel() bool {
	return f.Kind == FailedLimit && !slices.Contains([]string{WindowFiveHour, WindowWeek, WindowExtra}, f.Window)
}

// HookHalted says that one of the owner's hooks has told Claude Code not to go on.
type HookHalted struct{ Hook, Reason string }

// detail reads more from a line than decode does. Few lines need that, so the others are spared these fields.
func (c *Child) detail(line []byte, events []Event) []Event {
	if len(events) == 0 && bytes.Contains(line, []byte(`"subtype":"hook_response"`)) {
		return hookHalted(line)
	}
	for i, event := range events {
		switch e := event.(type) {
		case APIFailed:
			failure := readFailure(e.Kind, line)
			failure.Login, failure.Models = c.info.Account.loginSource(), c.info.Models
			events[i] = failure
		case RateLimit:
			events[i] = readPlanUsage(line)
		}
	}
	return events
}

// readFailure takes a limit from the refusal itself. The reports that come beside it are sent only
// when they change, and also say "rejected" of a call that extra usage has covered.
func readFailure(kind string, line []byte) Failure {
	var refusal struct {
		Status int    `json:"api_error_status"`
		Cause  string `json:"api_error"`
		Params struct {
			Limit   wireLimit `json:"rate_limit_info"`
			Message string    `json:"server_message"`
		} `json:"api_error_params"`
	}
	_ = json.Unmarshal(line, &refusal) // What is missing or has another type stays unknown.
	failure, limit, message := Failure{Kind: kind}, refusal.Params.Limit, refusal.Params.Message
	switch {
	case kind == FailedLimit && limit.Status == LimitReached && limit.Window != "" && !limit.isCovered():
		failure.Window = limit.Window
		if limit.ResetsAt > 0 {
			failure.ResetsAt = time.Unix(limit.ResetsAt, 0)
		}
	case kind == "oauth_org_not_allowed", kind == "account_on_hold", kind == "verification_required",
		strings.Contains(message, "organization has been disabled"):
		failure.Kind = FailedPlan
	case kind == "cloud_credential_error":
		failure.Kind = FailedLogin
	case kind == FailedLogin && refusal.Cause == "request_forbidden": // The login was accepted.
		failure.Kind = FailedModel
	case strings.Contains(message, "specified API usage limits"):
		failure.Kind = FailedBilling
	case kind == "unknown" && refusal.Status == http.StatusBadRequest:
		failure.Kind = FailedRequest
	}
	return failure
}

func hookHalted(line []byte) []Event {
	var response struct {
		Hook   string `json:"hook_name"`
		Output string `json:"output"`
		Stdout string `json:"stdout"`
	}
	_ = json.Unmarshal(line, &response) // Then it has no output.
	for _, text := range []string{response.Stdout, response.Output} {
		var output object
		if json.Unmarshal([]byte(text), &output) == nil && output["continue"] == false {
			return []Event{HookHalted{Hook: response.Hook, Reason: field[string](output, "stopReason")}}
		}
	}
	return nil
}

// LoginSource says where a child's login comes from: one of these, or the name of a variable.
type LoginSource string

// The sources that need advice of their own.
const (
	StoredLogin   LoginSource = "" // that of `claude auth login`, or none at all
	TokenVariable LoginSource = "CLAUDE_CODE_OAUTH_TOKEN"
	KeyHelper     LoginSource = "apiKeyHelper"
	CloudLogin    LoginSource = "cloud" // that of a cloud provider
)

// Advice says that a login has failed, and how to mend it. One from a variable or a helper outranks
// the stored one. The advice ends with then, unless Conduit must be restarted.
func (s LoginSource) Advice(then string) string {
	const failed = "Claude Code is not logged in: "
	replace := fmt.Sprintf("replace it where you set it (for the service, with `conduit config set env.%s`), and restart Conduit", s)
	switch s {
	case StoredLogin:
		return failed + "run `claude auth login` on its machine" + then
	case TokenVariable:
		return failed + fmt.Sprintf("the token in `%s` was refused. Make a new one with `claude setup-token`, %s", s, replace)
	case KeyHelper:
		return failed + "the key that your `apiKeyHelper` gives was refused. Mend that" + then
	case CloudLogin:
		return failed + "your cloud provider refused its credentials. Renew them on its machine" + then
	}
	return failed + fmt.Sprintf("the key in `%s` was refused. Get a new one, %s", s, replace)
}

// Account is what a child says of its login. It holds no credential.
type Account struct {
	TokenSource string `json:"tokenSource"`
	KeySource   string `json:"apiKeySource"`
	Provider    string `json:"apiProvider"`
}

// loginSource follows Claude Code's own order of precedence.
func (a Account) loginSource() LoginSource {
	if a.Provider != "" && a.Provider != "firstParty" && a.Provider != "gateway" {
		return CloudLogin
	}
	for _, source := range []LoginSource{"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", KeyHelper, TokenVariable} {
		if a.TokenSource == string(source) || a.KeySource == string(source) {
			return source
		}
	}
	return StoredLogin
}
