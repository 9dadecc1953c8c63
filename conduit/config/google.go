package config

import (
	"path/filepath"

	"conduit/conduit/lazy"
)

// Google is the [google] table. Nothing in it applies before `conduit google login`.
type Google struct {
	PushTopic    string
	PushAccount  string
	PushAudience string
	APIURL       string // empty for Google itself
}

// GoogleLogin is the file that holds the OAuth client and the owner's grant.
func (p Paths) GoogleLogin() string { return filepath.Join(p.StateDir, "google.json") }

var (
	topicPattern   = lazy.Regexp(`^projects/[^/\s]+/topics/[^/\s]+$`)
	addressPattern = lazy.Regexp(`^[^@\s]+@[^@\s]+$`)
)

func (g *Google) table() table {
	return table{name: "google", settings: []setting{{
		key:     "push_topic",
		help:    "The Pub/Sub topic to which Gmail reports new mail. With push_account, it makes triage instant.",
		example: "projects/my-project/topics/gmail",
		value:   patterned(&g.PushTopic, topicPattern, `a topic's full name, such as "projects/my-project/topics/gmail"`),
	}, {
		key:     "push_account",
		help:    "The service account that the topic's push subscription signs in with.",
		example: "gmail-push@my-project.iam.gserviceaccount.com",
		value:   patterned(&g.PushAccount, addressPattern, "a service account's address"),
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
