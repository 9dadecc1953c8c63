package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func openScratch(t *testing.T) (*DB, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "what? 100% #1.db")
	db, err := Open(path)
	check(t, err)
	t.Cleanup(func() { db.Close() })
	return db, path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The driver ignores a pragma that is misspelt.
func TestCommitsAreDurableAndTheFileIsPrivate(t *testing.T) {
	db, path := openScratch(t)
	check(t, db.UpdateUnsynced(func(tx *Tx) error { return tx.SetVar("x", 1) }))
	check(t, db.Update(func(tx *Tx) error { return tx.SetVar("x", 2) })) // which must set it back
	for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2", "foreign_keys": "1", "busy_timeout": "5000"} {
		if got, err := one(Reader{q: db.writer}, "read", scalar[string], "PRAGMA "+pragma); got != want {
			t.Errorf("%s is %q (%v), not %q", pragma, got, err, want)
		}
	}
	for _, name := range []string{path, path + "-wal"} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != 0o600 || info.Size() == 0 {
			t.Errorf("%s is %v (%v)", name, info, err)
		}
	}
}

func TestAFailedTransactionLeavesNothingAndTellsNobody(t *testing.T) {
	db, _ := openScratch(t)
	failure := errors.New("no")
	err := db.Update(func(tx *Tx) error {
		tx.OnCommit(func() { t.Error("OnCommit ran") })
		return errors.Join(tx.SetVar("x", 1), failure)
	})
	var x int
	check(t, db.Var("x", &x))
	if !errors.Is(err, failure) || x != 0 || IsFault(err) {
		t.Errorf("got %v and x = %d", err, x)
	}
}

func TestAFullDiskIsAFaultAndABadRowIsNot(t *testing.T) {
	db, _ := openScratch(t)
	if err := db.Update(func(tx *Tx) error { return tx.AddInput(&Input{Conversation: 99, State: Queued}) }); err == nil || IsFault(err) {
		t.Errorf("an input of no conversation gave %v", err)
	}
	_, err := db.writer.exec("PRAGMA max_page_count = 1")
	check(t, err)
	if err := db.Update(func(tx *Tx) error { return tx.SetVar("x", strings.Repeat("x", 1<<20)) }); !IsFault(err) {
		t.Errorf("a full database gave %v", err)
	}
}

func TestMigrationsAreTransactionalAndANewerFormatIsRefused(t *testing.T) {
	db, path := openScratch(t)
	known, err := db.version()
	check(t, err)
	future := fstest.MapFS{}
	for i := range known {
		future[fmt.Sprintf("migrations/%03d_old.sql", i+1)] = &fstest.MapFile{Data: []byte("not to be run again")}
	}
	next := fmt.Sprintf("migrations/%03d_new.sql", known+1)
	future[next] = &fstest.MapFile{Data: []byte("CREATE TABLE novel (x); not SQL")}
	if err := db.migrate(future); err == nil || !strings.Contains(err.Error(), next) {
		t.Fatalf("a broken migration gave %v", err)
	}
	future[next].Data = []byte("CREATE TABLE novel (x)") // fails if the first try left the table
	check(t, db.migrate(future))
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "newer Conduit") {
		t.Errorf("a newer format gave %v", err)
	}
}

func TestPruneKeepsWhateverIsUnfinished(t *testing.T) {
	db, _ := openScratch(t)
	old := time.Now().Add(-48 * time.Hour)
	bound, spent, holding := Conversation{Bound: true, ActiveAt: old}, Conversation{ActiveAt: old}, Conversation{ActiveAt: old}
	check(t, db.Update(func(tx *Tx) error {
		err := errors.Join(tx.AddConversation(&bound), tx.AddConversation(&spent), tx.AddConversation(&holding))
		return errors.Join(err,
			tx.AddInput(&Input{Conversation: spent.ID, State: Done, ReceivedAt: old}),
			tx.AddInput(&Input{Conversation: holding.ID, State: Held, ReceivedAt: old}),
			tx.AddInput(&Input{Conversation: bound.ID, State: Queued, ReceivedAt: old}),
			tx.AddInput(&Input{Conversation: bound.ID, State: Done, ReceivedAt: time.Now()}),
			tx.PutTurn(Turn{ID: "ended", Conversation: spent.ID, Outcome: Answered, StartedAt: old}),
			tx.PutTurn(Turn{ID: "open", Conversation: bound.ID, StartedAt: old}),
			tx.PutRequest(Request{ID: "decided", State: Allowed, CreatedAt: old}),
			tx.PutRequest(Request{ID: "pending", State: Pending, CreatedAt: old}),
			tx.AddOutgoing(&Outgoing{Failure: "blocked", QueuedAt: old}),
			tx.Prune(time.Now().Add(-24*time.Hour)))
	}))
	for table, want := range map[string]int{"conversations": 2, "inbox": 3, "turns": 1, "requests": 1, "outbox": 1} {
		if got, err := one(db.Reader, "count", scalar[int], "SELECT count(*) FROM "+table); got != want {
			t.Errorf("%s has %d rows (%v), not %d", table, got, err, want)
		}
	}
}

func TestANewerRowUnderATagDropsTheStaleOne(t *testing.T) {
	db, _ := openScratch(t)
	check(t, db.Update(func(tx *Tx) error {
		return errors.Join(
			tx.AddOutgoing(&Outgoing{Tag: "card", Part: Part{Body: "pending"}}),
			tx.AddOutgoing(&Outgoing{Part: Part{Body: "first"}}),
			tx.AddOutgoing(&Outgoing{Part: Part{Body: "second"}}),
			tx.AddOutgoing(&Outgoing{Tag: "card", Part: Part{Body: "decided"}}))
	}))
	for _, want := range []string{"first", "second", "decided"} {
		row, err := db.NextOutgoing("", "")
		check(t, err)
		if row.Part.Body != want {
			t.Errorf("got %q, not %q", row.Part.Body, want)
		}
		check(t, db.Update(func(tx *Tx) error { return tx.DeleteOutgoing(row.ID) }))
	}
}

func TestAQueuedFileIsKeptOnceAndGoesWithItsRow(t *testing.T) {
	db, _ := openScratch(t)
	row := Outgoing{Part: Part{File: &File{Name: "big", Data: make([]byte, 1<<20)}}}
	check(t, db.Update(func(tx *Tx) error { return errors.Join(tx.AddOutgoing(&row), tx.SaveOutgoing(row)) }))
	size, err := one(db.Reader, "measure", scalar[int], "SELECT length(part) FROM outbox")
	check(t, err)
	next, err := db.NextOutgoing("", "")
	check(t, err)
	if size > 100 || len(next.Part.File.Data) != 1<<20 {
		t.Errorf("the row holds %d bytes, and its file %d", size, len(next.Part.File.Data))
	}
	check(t, db.Update(func(tx *Tx) error { return tx.DeleteOutgoing(row.ID) }))
	if left, err := one(db.Reader, "count", scalar[int], "SELECT count(*) FROM outbox_files"); left != 0 || err != nil {
		t.Errorf("%d files are left (%v)", left, err)
	}
}

// SQLite ends the transaction at such a fault, and would commit each later statement by itself.
func TestNothingIsWrittenAfterAFault(t *testing.T) {
	small := func(tx *Tx) error { return tx.SetVar("small", 1) }
	big := func(tx *Tx) error {
		return tx.AddOutgoing(&Outgoing{Part: Part{Body: strings.Repeat("x", 1<<20)}})
	}
	for name, change := range map[string]func(*Tx) error{
		"joined":    func(tx *Tx) error { return errors.Join(big(tx), small(tx)) },
		"ignored":   func(tx *Tx) error { _ = big(tx); return small(tx) },
		"in a step": func(tx *Tx) error { return errors.Join(big(tx), tx.Try(func() error { return small(tx) })) },
	} {
		db, _ := openScratch(t)
		_, err := db.writer.exec("PRAGMA max_page_count = 1")
		check(t, err)
		err = db.Update(change)
		var kept int
		check(t, db.Var("small", &kept))
		if !IsFault(err) || kept != 0 {
			t.Errorf("%s: got %v, and %d was kept", name, err, kept)
		}
		check(t, db.Update(small))
	}
}

func TestTheWriterOutlastsAFailedCommitAndAPanic(t *testing.T) {
	db, _ := openScratch(t)
	err := db.Update(func(tx *Tx) error {
		tx.OnCommit(func() { t.Error("OnCommit ran") })
		check(t, tx.exec("put off the check", "PRAGMA defer_foreign_keys = 1"))
		check(t, tx.AddInput(&Input{Conversation: 99, State: Queued}))
		return tx.SetVar("x", 1)
	})
	if err == nil {
		t.Error("an input of no conversation was committed")
	}
	func() {
		defer func() { _ = recover() }()
		_ = db.Update(func(tx *Tx) error { panic(tx.SetVar("x", 2)) })
	}()
	var x int
	check(t, db.Update(func(tx *Tx) error { return tx.Var("x", &x) }))
	if x != 0 {
		t.Errorf("x = %d", x)
	}
}

func TestADatabaseBehindALinkCanBeSynced(t *testing.T) {
	moved, target := openScratch(t)
	link := filepath.Join(t.TempDir(), "link.db")
	check(t, errors.Join(moved.Close(), os.Symlink(target, link)))
	db, err := Open(link)
	check(t, err)
	defer db.Close()
	check(t, db.UpdateUnsynced(func(tx *Tx) error { return tx.SetVar("x", 1) }))
	check(t, db.Sync())
}
