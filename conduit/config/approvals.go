package config

import "time"

// The values of Approvals.OnTimeout.
const (
	OnTimeoutDeny  = "deny"
	OnTimeoutWait  = "wait"
	OnTimeoutAllow = "allow"
)

// Approvals is the [approvals] table.
type Approvals struct {
	Timeout      time.Duration
	OnTimeout    string
	ShowResults  bool
	ShowAllowed  bool
	QuickReplies []string
}

func (a *Approvals) table() table {
	return table{name: "approvals", settings: []setting{{
		key:      "timeout",
		help:     "How long a request waits for your answer.",
		fallback: "1h",
		value:    duration(&a.Timeout, ""),
	}, {
		key:      "on_timeout",
		help:     "What happens to a request that you do not answer in time. With allow, tools run that you have not seen.",
		fallback: OnTimeoutDeny,
		value:    oneOf(&a.OnTimeout, OnTimeoutDeny, OnTimeoutWait, OnTimeoutAllow),
	}, {
		key:      "show_results",
		help:     "Whether to show you the result of each tool that you allowed.",
		fallback: "false",
		value:    boolean(&a.ShowResults),
	}, {
		key:      "show_allowed",
		help:     "Whether you are told, without a sound, of each call that your rules allow.",
		fallback: "false",
		value:    boolean(&a.ShowAllowed),
	}, {
		key:     "quick_replies",
		help:    "Extra one-tap answers, offered with every question that Claude asks.",
		example: "You decide",
		value:   texts(&a.QuickReplies),
	}}}
}
