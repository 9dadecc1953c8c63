package claude

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Failure is an event that comes before a failed Result, and says why the API refused the turn.
type Failure struct {
	Kind   string // one of the Failed constants, or else Claude Code's own word
	Window string // the subscription's usage window that is used up, if the refusal names one
	// ResetsAt is when that window resets, if that is known.
	ResetsAt time.Time
	Login    LoginSource
	Models   []Model // those that the child offers
}

// The kinds of Failure.
const (
	FailedLogin   = "authentication_failed"
	FailedLimit   = "rate_limit"
	FailedBilling = "billing_error"
	FailedServer  = "server_error"
	FailedModel   = "model_not_found"
	// FailedPlan is a plan that has ended, or an account that is closed or on hold.
	FailedPlan = "plan"
	// FailedRequest is a request that the API will not take, usually for something in the history.
	FailedRequest = "invalid_request"
	// FailedStart is only for an UnusableError: Claude Code did not start.
	FailedStart = "start"
)

// CanBeWaitedOut is true of the failures that have nothing to do with the work.
func (f Failure) CanBeWaitedOut() bool {
	return slices.Contains([]string{FailedLogin, FailedLimit, FailedBilling, FailedPlan}, f.Kind)
}

// IsForOneModel is true of a limit unless it is known to cover every model.
func (f Failure) IsForOneModel() bool {
	return f.Kind == FailedLimit && !slices.Contains([]string{WindowFiveHour, WindowWeek, WindowExtra}, f.Window)
}

// readFailure takes a limit from the refusal itself. The reports that come beside it are sent only
// when they change, and also say "rejected" of a call that extra usage has covered.
func (c *Child) readFailure(kind string, line []byte) Failure {
	var refusal struct {
		Status int    `json:"api_error_status"`
		Cause  string `json:"api_error"`
		Params struct {
			Limit   wireLimit `json:"rate_limit_info"`
			Message string    `json:"server_message"`
		} `json:"api_error_params"`
	}
	_ = json.Unmarshal(line, &refusal) // What is missing or has another type stays unknown.
	failure := Failure{Kind: kind, Login: c.info.Account.loginSource(), Models: c.info.Models}
	limit, message := refusal.Params.Limit, refusal.Params.Message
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

// hookHalted gives a HookHalted for a hook whose output says not to continue.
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
