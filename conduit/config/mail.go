package config

import (
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Mail is the [mail] table. It applies to every account, and to the Google login.
type Mail struct {
	Triage          bool
	Model           string
	PollEvery       time.Duration
	PerMinute       int
	LabelPrefix     string // with no final slash
	MarkRead        bool
	AddEvents       bool
	AlertsPerHour   int
	AlertsPerSender int
	RemindBefore    time.Duration // zero for no reminders
}

func (m *Mail) table() table {
	return table{name: "mail", settings: []setting{{
		key:      "triage",
		help:     "Whether new mail is read and labelled. With false, Claude still has the mail and calendar tools.",
		fallback: "true",
		value:    boolean(&m.Triage),
	}, {
		key:      "model",
		help:     "The model that reads each new mail.",
		fallback: "haiku",
		value:    modelName(&m.Model),
	}, {
		key:      "poll_every",
		help:     "How often each account is asked for new mail. An IMAP server also reports it at once.",
		fallback: "1m",
		value:    duration(&m.PollEvery, "1s"),
	}, {
		key:      "mails_per_minute",
		help:     "How many mails are read in a minute when many are waiting.",
		fallback: "20",
		value:    positive(&m.PerMinute, 600, "a number from 1 to 600"),
	}, {
		key:      "label_prefix",
		help:     "The label that Conduit's labels go under.",
		fallback: "Conduit",
		value:    labelName(&m.LabelPrefix),
	}, {
		key:      "mark_read",
		help:     "Whether mail is marked as read once it is labelled.",
		fallback: "false",
		value:    boolean(&m.MarkRead),
	}, {
		key:      "add_events",
		help:     "Whether a definite appointment in a mail is put in your calendar, with a button that undoes it.",
		fallback: "true",
		value:    boolean(&m.AddEvents),
	}, {
		key:      "alerts_per_hour",
		help:     "The most alerts that one account's mail gives in an hour. The rest come together, an hour later.",
		fallback: "15",
		value:    positive(&m.AlertsPerHour, 1000, "a number from 1 to 1000"),
	}, {
		key:      "alerts_per_sender",
		help:     "The most alerts that one sender's mail gives in an hour.",
		fallback: "3",
		value:    positive(&m.AlertsPerSender, 1000, "a number from 1 to 1000"),
	}, {
		key:     "remind_before",
		help:    "How long before each meeting in your calendars you get a reminder. By default you get none.",
		example: "10m",
		value:   duration(&m.RemindBefore, "1m"),
	}}}
}

// currentKey gives the present name of a mail setting that 0.1.0 had under [google], where it still works.
func currentKey(key string) string {
	switch table, name := splitKey(key); name {
	case "triage", "model", "poll_every", "mails_per_minute", "label_prefix", "mark_read", "add_events":
		if table == "google" {
			return joinKey("mail", name)
		}
	}
	return key
}

// MailRules is the file that guides the triage of mail.
func (p Paths) MailRules() string { return filepath.Join(p.ConfigDir, "mail-rules.md") }

// labelName is the name of a mail label, less any final slash. It is not checked by a pattern,
// as compiling one that counts Unicode characters allocates megabytes at every start.
func labelName(field *string) value {
	const longest = 100 // characters
	return value{expected: `a label's name, such as "Conduit"`, parse: func(text string) error {
		text = strings.TrimRight(text, "/ ")
		hasHidden := strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.C, r) })
		if text == "" || text[0] == '/' || hasHidden || utf8.RuneCountInString(text) > longest {
			return errUnexpected
		}
		*field = text
		return nil
	}}
}
