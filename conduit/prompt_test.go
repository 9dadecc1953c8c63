package conduit

import (
	"strings"
	"testing"
	"time"

	"conduit/conduit/store"
)

func TestClaudeIsToldWhenEachMessageWasSent(t *testing.T) {
	now := time.Date(2027, 3, 2, 0, 2, 0, 0, time.UTC)
	type sent struct {
		ago  time.Duration
		told string
	}
	for name, messages := range map[string][]sent{
		"just now":        {{time.Minute, ""}, {0, ""}},
		"a backlog":       {{20 * time.Hour, "Monday 2027-03-01 04:02"}, {20*time.Hour - time.Minute, ""}, {time.Hour, "23:02"}, {0, "Tuesday 2027-03-02 00:02"}},
		"before midnight": {{3 * time.Minute, "Monday 2027-03-01 23:59"}},
		"a slow clock":    {{-time.Hour, ""}},
	} {
		var inputs []store.Input
		for _, m := range messages {
			inputs = append(inputs, store.Input{ReceivedAt: now, Content: store.Content{SentAt: now.Add(-m.ago)}})
		}
		for i, note := range waitNotes(inputs, now, time.UTC) {
			if want := messages[i].told; !strings.Contains(note, want) || (note == "") != (want == "") {
				t.Errorf("%s: message %d has the note %q, and should be told %q", name, i, note, want)
			}
		}
	}
}
