package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestALostDatabaseIsNotTakenForANewOne(t *testing.T) {
	for name, lose := range map[string]func(path string) error{
		"emptied":        func(path string) error { return os.Truncate(path, 0) },
		"cut to a byte":  func(path string) error { return os.Truncate(path, 1) },
		"cut to a page":  func(path string) error { return os.Truncate(path, 4096) },
		"overwritten":    func(path string) error { return os.WriteFile(path, bytes.Repeat([]byte("x"), 9000), 0o600) },
		"deleted":        os.Remove,
		"a link to none": func(path string) error { return errors.Join(os.Remove(path), os.Symlink(path+"-unmounted", path)) },
	} {
		db, path := openScratch(t)
		check(t, errors.Join(db.TakeSnapshot(t.Context()), db.Close(), lose(path)))
		for range 2 { // the first try must not make it look whole
			if _, err := Open(path); !IsDamage(err) || !IsFault(err) || strings.Contains(Remedy(err, "/"), "space") {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestAnOpenDatabaseFindsOutThatItsFileIsGone(t *testing.T) {
	db, path := openScratch(t)
	check(t, os.Remove(path))
	if err := db.Check(t.Context()); !IsDamage(err) || !IsDamage(db.AwaitDamage(t.Context())) {
		t.Errorf("got %v", err)
	}
}

func TestSeveralMayCreateTheDatabaseAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "conduit.db")
	var openers sync.WaitGroup
	for range 6 {
		openers.Go(func() {
			db, err := Open(path)
			if err == nil {
				err = errors.Join(db.Update(func(tx *Tx) error { return tx.SetVar(NewID(), 1) }), db.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	openers.Wait()
	db, err := Open(path)
	check(t, err)
	defer db.Close()
	if written, err := one(db.Reader, "count", scalar[int], "SELECT count(*) FROM vars"); written != 6 || len(Snapshots(path)) > 0 {
		t.Errorf("%d writes are left (%v), with the snapshots %v", written, err, Snapshots(path))
	}
}

func TestAfterDamageNothingRunsAndNoSnapshotIsReplaced(t *testing.T) {
	db, path := openScratch(t)
	check(t, db.Update(func(tx *Tx) error { return tx.AddRule(&Rule{Effect: Deny, Text: "Read(diary)"}) }))
	check(t, db.takeSnapshot(t.Context(), time.Now().Add(-time.Minute), ""))
	page, err := one(db.Reader, "find the rules", scalar[int], "SELECT rootpage FROM sqlite_schema WHERE name = 'rules'")
	check(t, errors.Join(err, db.Close()))
	data, err := os.ReadFile(path)
	check(t, err)
	clear(data[(page-1)*4096 : page*4096])
	check(t, os.WriteFile(path, data, 0o600))

	before := Snapshots(path)
	for name, meet := range map[string]func(*DB) error{
		"a read":     func(db *DB) error { _, err := db.Rules(); return err },
		"a write":    func(db *DB) error { return db.Update(func(tx *Tx) error { return tx.AddRule(&Rule{Effect: Deny}) }) },
		"a snapshot": func(db *DB) error { return db.TakeSnapshot(t.Context()) },
	} {
		db, err := Open(path)
		check(t, err)
		met, later := meet(db), db.Update(func(tx *Tx) error { return tx.SetVar("x", 1) })
		if !IsDamage(met) || !IsDamage(later) || !IsDamage(db.Var("x", new(int))) || !slices.Equal(before, Snapshots(path)) {
			t.Errorf("%s gave %v, then %v, and left %v", name, met, later, Snapshots(path))
		}
		check(t, db.Close())
	}
}

func TestTheLastSnapshotOfEachOfAFewDaysIsKept(t *testing.T) {
	db, path := openScratch(t)
	day := func(n, hour int) time.Time { return time.Date(2026, 3, n, hour, 0, 0, 0, time.UTC) }
	takeAll := func(times ...time.Time) (kept []time.Time) {
		for _, at := range times {
			check(t, db.takeSnapshot(t.Context(), at, ""))
		}
		for _, s := range Snapshots(path) {
			kept = append(kept, s.TakenAt)
		}
		return kept
	}
	check(t, db.takeSnapshot(t.Context(), day(1, 8), migrationMark+"20"))
	if kept := takeAll(day(1, 9), day(2, 9), day(5, 9), day(6, 9), day(6, 10)); !slices.Equal(kept, []time.Time{day(6, 10), day(5, 9), day(2, 9), day(1, 8)}) {
		t.Errorf("it kept %v", kept)
	}
	// The one before the migration has had its time, and a wrong clock must not make the newest for good.
	if kept := takeAll(day(900, 0), day(40, 0)); !slices.Equal(kept, []time.Time{day(40, 0), day(6, 10), day(5, 9)}) {
		t.Errorf("later it kept %v", kept)
	}
	if info, err := os.Stat(Snapshots(path)[0].Path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("a snapshot is %v (%v)", info, err)
	}
}

func TestAClockThatIsSetFarBackCostsOnlyTheOldestSnapshot(t *testing.T) {
	db, path := openScratch(t)
	day := func(year, n int) time.Time { return time.Date(year, 3, n, 9, 0, 0, 0, time.UTC) }
	expect := func(now time.Time, want ...time.Time) {
		t.Helper()
		check(t, db.takeSnapshot(t.Context(), now, ""))
		var kept []time.Time
		for _, s := range Snapshots(path) {
			kept = append(kept, s.TakenAt)
		}
		if !slices.Equal(kept, want) {
			t.Errorf("on %s it kept %v, want %v", now, kept, want)
		}
	}
	beforeMigration := day(2026, 1)
	check(t, db.takeSnapshot(t.Context(), beforeMigration, migrationMark+"20"))
	for n := 2; n <= 4; n++ {
		check(t, db.takeSnapshot(t.Context(), day(2026, n), ""))
	}
	expect(day(2001, 1), day(2001, 1), day(2026, 4), day(2026, 3), beforeMigration)
	expect(day(2001, 2), day(2001, 2), day(2001, 1), day(2026, 4), beforeMigration)
	// A clock that stays there was probably right, and the earlier one ahead.
	expect(day(2001, 3), day(2001, 3), day(2001, 2), day(2001, 1))
}

func TestASnapshotComesBeforeAMigration(t *testing.T) {
	data, err := os.ReadFile("testdata/0.1.0.db")
	path := filepath.Join(t.TempDir(), "conduit.db")
	check(t, errors.Join(err, os.WriteFile(path, data, 0o600)))
	for range 2 {
		db, err := Open(path)
		check(t, err)
		check(t, db.Close())
	}
	snapshots := Snapshots(path)
	if len(snapshots) != 1 {
		t.Fatalf("the snapshots are %v", snapshots)
	}
	check(t, Peek(snapshots[0].Path, func(r Reader) error {
		version, err := r.version()
		if version != 9 {
			t.Errorf("it has format %d", version)
		}
		return err
	}))
}

func TestASnapshotIsNeededWhenTheNewestWouldLetInMore(t *testing.T) {
	db, path := openScratch(t)
	expect := func(what string, want bool, change func(*Tx) error) {
		t.Helper()
		check(t, db.Update(change))
		if got, err := db.NeedsSnapshot("owner"); got != want || err != nil {
			t.Errorf("after %s: got %v (%v)", what, got, err)
		}
		check(t, db.TakeSnapshot(t.Context()))
	}
	other := func(tx *Tx) error { return tx.SetVar("other", NewID()) }
	check(t, db.takeSnapshot(t.Context(), time.Now().Add(-25*time.Hour), ""))
	expect("a day", true, other)
	expect("any other change", false, other)
	expect("a new allow rule", false, func(tx *Tx) error { return tx.AddRule(&Rule{Effect: Allow, Text: "Bash(make)"}) })
	expect("its removal", true, func(tx *Tx) error { return tx.exec("remove it", "DELETE FROM rules") })
	expect("a new deny rule", true, func(tx *Tx) error { return tx.AddRule(&Rule{Effect: Deny, Text: "Bash(make)"}) })
	expect("a new owner", true, func(tx *Tx) error { return tx.SetVar("owner", 2) })
	check(t, os.Truncate(Snapshots(path)[0].Path, 0))
	expect("damage to the snapshot", true, other)
}
