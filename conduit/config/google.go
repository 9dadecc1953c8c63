package config

import (
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Google is the [google] table. Nothing in it applies before `conduit google login`.
type Google struct {
	Triage       bool
	Model        string
	PollEvery    time.Duration
	PerMinute    int
	LabelPrefix  string // with no final slash
	MarkRead     bool
	AddEvents    bool
	PushTopic    string
	PushAccount  string
	PushAudience string
	APIURL       string // empty for Google itself
}

// GoogleLogin is the file that holds the OAuth client and the owner's grant.
func (p Paths) GoogleLogin() string { return filepath.Join(p.StateDir, "google.json") }

// MailRules is the file that guides the triage of mail.
func (p Paths) MailRules() string { return filepath.Join(p.ConfigDir, "mail-rules.md") }

func (g *Google) table(string) table {
	return table{name: "google", settings: []setting{{
		key:      "triage",
		help:     "Whether new mail is read and labelled, after `conduit google login`. With false, Claude still has the mail and calendar tools.",
		fallback: "true",
		value:    boolean(&g.Triage),
	}, {
		key:      "model",
		help:     "The model that reads each new mail.",
		fallback: "haiku",
		value:    modelName(&g.Model),
	}, {
		key:      "poll_every",
		help:     "How often Gmail is asked for new mail.",
		fallback: "1m",
		value:    duration(&g.PollEvery, "1s"),
	}, {
		key:      "mails_per_minute",
		help:     "The rate at which a backlog of mail is worked off.",
		fallback: "20",
		value:    positive(&g.PerMinute, 600, "a number from 1 to 600"),
	}, {
		key:      "label_prefix",
		help:     "The Gmail label that Conduit's labels go under.",
		fallback: "Conduit",
		value:    gmailText(&g.LabelPrefix, `^[^/\p{C}][^\p{C}]{0,99}$`, `a label's name, such as "Conduit"`),
	}, {
		key:      "mark_read",
		help:     "Whether mail is marked as read once it is labelled.",
		fallback: "false",
		value:    boolean(&g.MarkRead),
	}, {
		key:      "add_events",
		help:     "Whether a definite appointment in a mail is put in your calendar, with a button that undoes it.",
		fallback: "true",
		value:    boolean(&g.AddEvents),
	}, {
		key:     "push_topic",
		help:    "The Pub/Sub topic to which Gmail reports new mail. With push_account, it makes triage instant.",
		example: "projects/my-project/topics/gmail",
		value:   gmailText(&g.PushTopic, `^projects/[^/\s]+/topics/[^/\s]+$`, `a topic's full name, such as "projects/my-project/topics/gmail"`),
	}, {
		key:     "push_account",
		help:    "The service account as which the topic's push subscription authenticates.",
		example: "gmail-push@my-project.iam.gserviceaccount.com",
		value:   gmailText(&g.PushAccount, `^[^@\s]+@[^@\s]+$`, "a service account's address"),
	}, {
		key:     "push_audience",
		help:    "The audience of that subscription. By default, the public address followed by /api/gmail-push.",
		example: "conduit",
		value: value{expected: "the audience, as the subscription has it", parse: func(text string) error {
			g.PushAudience = text
			return nil
		}},
	}, {
		key:      "api_url",
		variable: "CONDUIT_GOOGLE_URL",
		help:     "A server that stands in for every Google host, for testing. It is given your login.",
		example:  "http://127.0.0.1:9000",
		value:    baseURL(&g.APIURL),
	}}}
}

// gmailText is a name that fits a pattern, less any final slash.
func gmailText(field *string, pattern, expected string) value {
	return value{expected: expected, parse: func(text string) error {
		text = strings.TrimRight(text, "/ ")
		if !regexp.MustCompile(pattern).MatchString(text) {
			return errUnexpected
		}
		*field = text
		return nil
	}}
}
