package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The files in testdata were written by the released programs, and never change.
func TestTheDatabaseOfTheFirstReleaseOpensWhole(t *testing.T) {
	data, err := os.ReadFile("testdata/0.1.0.db")
	path := filepath.Join(t.TempDir(), "conduit.db")
	check(t, errors.Join(err, os.WriteFile(path, data, 0o600)))
	db, err := Open(path)
	check(t, err)
	defer db.Close()

	for table, want := range map[string]int{
		"conversations": 2, "receipts": 15, "inbox": 8, "turns": 6, "outbox": 2, "sent": 10, "requests": 2, "decisions": 3, "rules": 2,
		"views": 1, "tasks": 1, "task_runs": 1, "reminders": 1, "facts": 1, "exchanges": 6, "places": 1, "place_triggers": 1,
	} {
		if got, err := one(db.Reader, "count", scalar[int], "SELECT count(*) FROM "+table); got != want {
			t.Errorf("%s has %d rows (%v), not %d", table, got, err, want)
		}
	}
	holds := func(want string) func(any, error) {
		return func(rows any, err error) {
			t.Helper()
			if got := fmt.Sprintf("%+v", rows); err != nil || !strings.Contains(got, want) {
				t.Errorf("%q is missing from %s (%v)", want, got, err)
			}
		}
	}
	const owner = "5000000001"
	holds("Answered:true")(db.ConversationAt(Address{Channel: "telegram", Chat: owner}))
	holds("still queued")(db.Inputs(1, Queued))
	holds("was cut short")(db.Inputs(1, Held))
	holds("Allow and continue")(db.NextOutgoing("telegram", owner))
	holds("Tool:Bash")(db.Requests(Lapsed))
	holds("touch allowed")(db.Decisions(10))
	holds("Bash(git push *)")(db.Rules())
	holds("Output:350")(db.UsageSince(0, time.Time{}))
	holds("0 8 * * 1-5")(db.Task("morning-check"))
	holds("water the plants")(db.OpenReminders())
	holds("Miso")(db.Fact(1))
	holds("answer-first.")(db.Exchanges([]int64{1}))
	holds("48.1372")(db.Places())
	holds("Buy milk")(db.PlaceTriggers(1))
	view, err := one(db.Reader, "find the view", scalar[string], "SELECT id FROM views")
	check(t, err)
	holds("A long paragraph.")(db.View(view))
}
