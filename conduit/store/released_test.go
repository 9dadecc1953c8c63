package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// owner is the id of the owner's chat in each released database.
const owner = "5000000001"

// openReleased opens a copy of a release's database. The files in testdata were written by the
// released programs, and never change.
func openReleased(t *testing.T, release string) *DB {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", release+".db"))
	path := filepath.Join(t.TempDir(), "conduit.db")
	check(t, errors.Join(err, os.WriteFile(path, data, 0o600)))
	db, err := Open(path)
	check(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

// rowChecker returns holds, which checks that the result of a query prints each of its texts.
func rowChecker(t *testing.T) func(...string) func(any, error) {
	return func(texts ...string) func(any, error) {
		return func(rows any, err error) {
			t.Helper()
			got := fmt.Sprintf("%+v", rows)
			for _, want := range texts {
				if err != nil || !strings.Contains(got, want) {
					t.Errorf("%q is missing from %s (%v)", want, got, err)
				}
			}
		}
	}
}

func TestTheDatabaseOfTheFirstReleaseOpensWhole(t *testing.T) {
	db, holds := openReleased(t, "0.1.0"), rowChecker(t)
	for table, want := range map[string]int{
		"conversations": 2, "receipts": 15, "inbox": 8, "turns": 6, "outbox": 2, "sent": 10, "requests": 2, "decisions": 3, "rules": 2,
		"views": 1, "tasks": 1, "task_runs": 1, "reminders": 1, "facts": 1, "exchanges": 6, "places": 1, "place_triggers": 1,
	} {
		if got, err := one(db.Reader, "count", scalar[int], "SELECT count(*) FROM "+table); got != want {
			t.Errorf("%s has %d rows (%v), not %d", table, got, err, want)
		}
	}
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

func TestTheDatabaseOfTheSecondReleaseKeepsEveryRow(t *testing.T) {
	db := openReleased(t, "0.2.0")
	check(t, db.Verify(t.Context()))
	check(t, Peek("testdata/0.2.0.db", func(released Reader) error {
		if format, err := released.version(); format != 20 {
			t.Errorf("it has format %d (%v)", format, err)
		}
		tables, err := all(released, "list the tables", scalar[string],
			`SELECT name FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', 'virtual') AND name NOT LIKE 'sqlite%'`)
		if len(tables) != 49 {
			t.Errorf("it has %d tables: %v", len(tables), tables)
		}
		for _, table := range tables {
			want, wantErr := one(released, "count", scalar[int], "SELECT count(*) FROM "+table)
			got, gotErr := one(db.Reader, "count", scalar[int], "SELECT count(*) FROM "+table)
			if got != want || want == 0 {
				t.Errorf("%s had %d rows (%v), and has %d (%v)", table, want, wantErr, got, gotErr)
			}
		}
		return err
	}))
}

func TestTheDatabaseOfTheSecondReleaseOpensWhole(t *testing.T) {
	db, holds := openReleased(t, "0.2.0"), rowChecker(t)
	home := Address{Channel: "telegram", Chat: owner}
	chat, err := db.ConversationAt(home)
	holds("Answered:true", "Effort:high", "worktrees/spike")(chat, err)
	holds("Fork:true", "ResumeAt:6a1d2e3f")(db.Conversation(2))
	holds("Shared:true")(db.Conversation(3))
	holds("true")(db.Received("telegram:1001"))
	holds("still queued", "forwarded words", "Kind:voice", "Transcribed:true", "Spoken:true")(db.Inputs(1, Queued))
	holds("Continuation:true", "StandsFor:[12]", "Text:push it")(db.Inputs(1, Held))
	holds("Outcome:interrupted", "LastTool:Bash git push")(db.Turn("TURNCUTSHORT2222"))
	holds("Output:340", "Cost:0.25")(db.UsageSince(0, time.Time{}))
	holds("Audience:0", "Data:resume:TURNCUTSHORT2222", "Style:primary", "Kind:failure")(db.NextOutgoing("telegram", owner))
	holds("turn answer:TURNANSWERED2222")(db.SentMessage(home, "11"))
	holds("Tool:Bash", "HasSandbox:true", "By:the time-out")(db.Requests(Lapsed))
	holds("go test ./...")(db.Decisions(10))
	holds("Effect:deny Text:Bash(git push --force *)", "Bash(npm test *) Bound:sandbox", "Bash(gh pr view *) Bound:offered")(db.Rules())
	holds("Founder:{PID:4242", "npm run dev")(db.Children())
	holds("true")(db.Trusts("/home/owner/projects/shop", "/elsewhere"))
	holds("seven_day")(db.RateLimits())
	holds("A long paragraph.")(db.View("VIEWPAGE22222222"))
	holds("Text:still", "Text:queued")(db.PiecesWith(home, "15"))
	holds("invoice.pdf")(db.SavedFiles())
	holds("projects/blog")(db.Destination("DESTINATION22222"))
	holds("RRule:FREQ=WEEKLY", "Zone:Europe/London", "WhenChanged:cat status.txt", "TimeLimit:10m", "DailyCap:2")(db.TaskWithWebhook("made-up-webhook-digest"))
	holds("All builds are green.")(db.LastTaskAnswer(1))
	holds("true")(db.TaskIsBusy(1))
	holds("build 17 failed")(db.NextTaskPayload(1))
	holds("command:made-up-digest", "status: green")(db.Watcher(1))
	holds("water the plants", "RRule:FREQ=DAILY", "Nag:30m", "Buy milk Todo:true")(db.OpenReminders())
	holds("Miso", "Keywords:pet animal")(db.Fact(1))
	holds("[1]")(db.HoldersOfAllFrom(FactIndex, []string{"pets"}, 0, 10))
	holds("now includes tax")(db.Exchanges([]int64{1}))
	holds("[1]")(db.HoldersOfAllFrom(ExchangeIndex, []string{"tax"}, 0, 10))
	holds("[tax total]")(db.Search("SEARCH2222222222"))
	holds("made-up-cairn-session")(db.CairnSession(1))
	holds("[1]")(db.KnownItems(chat))
	holds("Hello in the terminal.")(db.EntriesAfter("main", "", 0, 10))
	holds("1")(db.ReadMark("main"))
	holds("Host:laptop", "Asked:tidy the docs")(db.TerminalSessions())
	holds("now the changelog")(db.TerminalMessages())
	holds("Account:work", "Subject:Your appointment")(db.Mail("made-up-mail"))
	holds("ann@example.invalid", "State:unfiled")(db.UnsettledSentMails())
	holds("news@shop.invalid")(db.MutedSenders())
	holds("48.1372")(db.Places())
	holds("Buy milk")(db.PlaceTriggers(1))
	holds("Accuracy:12", "Source:owntracks")(db.Fixes(10))
	holds("ran a command", "3 files")(db.Notes(chat))
	holds("water the plants")(db.Posts(chat))
	holds("Branch:main", "FirstLost:data.bin", "Undone:true")(db.Checkpoints())
	holds("make serve", "Mark:MADEUPSHELL")(db.StartedDirectCommands())
	holds("cart.go")(db.OfferedPath("PATH222222222222"))
	holds("add tax to the total")(db.StepListOfTurn("TURNANSWERED2222"))
	holds("State:failed", "ExitCode:1", "FAIL: TestTotal")(db.Steps(1))
	holds("/home/owner/projects/shop/src")(db.Project("/home/owner/worktrees/shop/fix-the-cart/src"))
	holds("State:open", "Thread:77", "GitDir:/home/owner/projects/shop/.git/worktrees/fix-the-cart", "Base:main")(db.Works())

	// These lie behind pointers, which print only as addresses.
	held, heldErr := db.Inputs(1, Held)
	run, runErr := db.Inputs(4, Queued)
	attached, attachedErr := db.NextOutgoing("telegram", "-1005000000002")
	denied, deniedErr := db.Request("REQUESTDENIED222")
	mail, mailErr := db.Mail("made-up-mail")
	undo, undoErr := db.Undo("UNDO222222222222")
	check(t, errors.Join(heldErr, runErr, attachedErr, deniedErr, mailErr, undoErr))
	holds("REQUESTALLOWED22", "Late:true")(held[0].Grant, nil)
	holds("Name:morning-check", "MaxTurns:20", "Recall:builds")(run[0].Job, nil)
	holds("list.txt", "milk")([]string{attached.Part.File.Name, string(attached.Part.File.Data)}, nil)
	holds("Fingerprint:made-up-fingerprint")(denied.Call, nil)
	holds("Host:laptop", "HasDialog:true")(denied.Call.Terminal, nil)
	holds("Title:Check-up", "Added:true")(mail.Event, nil)
	holds("Fork:true", "ResumeAt:6a1d2e3f")(undo.Rewind, nil)
}

// A migration that is edited after its release would leave upgraded databases unlike new ones.
func TestAReleasedDatabaseGetsTheSchemaOfANewOne(t *testing.T) {
	schemaOf := func(db *DB) []string {
		statements, err := all(db.Reader, "read the schema", scalar[string], `SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY name`)
		check(t, err)
		return statements
	}
	fresh, _ := openScratch(t)
	want := schemaOf(fresh)
	for _, release := range []string{"0.1.0", "0.2.0"} {
		got := schemaOf(openReleased(t, release))
		if !slices.Equal(got, want) {
			t.Errorf("the database of %s has the schema\n%s\nand a new one has\n%s", release, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}
