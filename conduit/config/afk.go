package config

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

// AFK is the [afk] table.
type AFK struct {
	HandBackAfter   time.Duration  // zero for never
	Gate            *regexp.Regexp // nil for no tool
	ContextMessages int
	FollowUp        time.Duration

	WaitAtStop, WaitAtStart, WaitAtSubagent bool

	NotifyFinish, NotifyStart, NotifyEnd, NotifySubagent, NotifyCompaction, NotifyAlerts bool
	ShowDiff                                                                             bool

	URL   string // the daemon on another machine, if this one is its client
	Token string // empty to use the one that `conduit hooks token` generates
}

func (a *AFK) table() table {
	flag := func(key string, field *bool, fallback, help string) setting {
		return setting{key: key, help: help, fallback: fallback, value: boolean(field)}
	}
	return table{name: "afk", settings: []setting{
		{
			key:      "hand_back_after",
			help:     "How long a terminal session's card waits before it is withdrawn and left to the terminal.",
			fallback: "never",
			value:    delay(&a.HandBackAfter),
		}, {
			key:     "gate",
			help:    "In remote mode, tools whose whole name matches this regular expression ask even where Claude Code would not, unless one of your rules allows the call.",
			example: "Bash|Edit|Write|WebFetch|mcp__.*",
			value:   toolMatcher(&a.Gate),
		}, {
			key:      "context_messages",
			help:     "How many of a terminal session's last messages its cards can show.",
			fallback: "3",
			value:    messageCount(&a.ContextMessages),
		}, {
			key:      "follow_up",
			help:     "How long a terminal session waits for your next instruction.",
			fallback: "6h",
			value:    duration(&a.FollowUp, ""),
		},
		flag("wait_at_stop", &a.WaitAtStop, "true", "Whether, in remote mode, a session that has finished waits for your next instruction."),
		flag("wait_at_start", &a.WaitAtStart, "false", "Whether, in remote mode, a new session asks you for its first instruction."),
		flag("wait_at_subagent", &a.WaitAtSubagent, "false", "Whether, in remote mode, a subagent that has finished waits for your next instruction."),
		flag("notify_finish", &a.NotifyFinish, "true", "Whether you are sent the last words of a session that finishes and does not wait."),
		flag("notify_start", &a.NotifyStart, "true", "Whether you are told, without a sound, that a session has started."),
		flag("notify_end", &a.NotifyEnd, "false", "Whether you are told, without a sound, that a session has ended."),
		flag("notify_subagent", &a.NotifySubagent, "false", "Whether you are told, without a sound, that a subagent has finished."),
		flag("notify_compaction", &a.NotifyCompaction, "false", "Whether you are told, without a sound, that a session is compacting its context."),
		flag("notify_alerts", &a.NotifyAlerts, "false", "Whether Claude Code's own notifications are passed on to you."),
		flag("show_diff", &a.ShowDiff, "true", "Whether a finished session's notice comes with the working tree's diff."),
		{
			key:      "url",
			variable: "CONDUIT_URL",
			help:     "The address of Conduit, if it runs on another machine. This machine's hooks, scripts and `conduit chat` then use it. `conduit connect` fills it in.",
			example:  "https://conduit.example.com",
			value: optional(&a.URL, value{
				expected: `an address such as "https://conduit.example.com" or "192.168.1.5:8099"`,
				parse: func(text string) error {
					if strings.ContainsAny(text, " \t\r\n@?#") {
						return errUnexpected
					}
					a.URL = strings.TrimRight(text, "/")
					return nil
				},
			}),
		}, {
			key:      "token",
			variable: "CONDUIT_HOOK_TOKEN",
			help:     "The token with which other machines and scripts send you requests, at POST /hook. It cannot answer them. Without it, `conduit hooks token` generates one.",
			secret:   true,
			value:    optional(&a.Token, password(&a.Token, 16)),
		},
	}}
}

func messageCount(field *int) value {
	v := positive(field, 10, "a number from 0 to 10")
	parse := v.parse
	v.parse = func(text string) error {
		if text == "0" {
			*field = 0
			return nil
		}
		return parse(text)
	}
	return v
}

// toolMatcher takes what Claude Code's own hook matchers take.
func toolMatcher(field **regexp.Regexp) value {
	return value{expected: `tool names such as "Bash|Edit|mcp__.*", or "*"`, parse: func(text string) (err error) {
		text = strings.NewReplacer(" ", "", ",", "|").Replace(text)
		if text == "*" {
			text = ".*"
		}
		if *field, err = regexp.Compile(`(?i)^(?:` + text + `)$`); err != nil {
			return errors.New("not a regular expression")
		}
		return nil
	}}
}
