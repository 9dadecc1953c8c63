package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"conduit/conduit/disk"
)

const (
	snapshotDays = 3 // on each of which the last snapshot is kept
	// keepBeforeMigration is long enough to notice a bad upgrade. A snapshot also holds what has been deleted since.
	keepBeforeMigration = 30 * 24 * time.Hour
	snapshotStamp       = "20060102-150405"
	migrationMark       = "-before-format-"
	// aheadMark ends the name of a snapshot whose date is later than that of one taken after it.
	aheadMark = "-ahead"
)

// Snapshot is a copy of the database, which was whole when it was taken.
type Snapshot struct {
	Path    string
	TakenAt time.Time
}

func (s Snapshot) isAhead() bool { return strings.HasSuffix(s.Path, aheadMark+".db") }

// SnapshotFolder is where the snapshots of the database at path are.
func SnapshotFolder(path string) string { return path + "-snapshots" }

// Snapshots lists those of the database at path, newest first. Those from before the clock was
// set back come last, so the first is the one that was taken last.
func Snapshots(path string) []Snapshot {
	var inOrder, ahead []Snapshot
	entries, _ := os.ReadDir(SnapshotFolder(path)) // a folder that cannot be read offers none
	for _, entry := range slices.Backward(entries) {
		name, isDatabase := strings.CutSuffix(entry.Name(), ".db")
		stamp, _, _ := strings.Cut(strings.TrimSuffix(name, aheadMark), migrationMark)
		at, err := time.Parse(snapshotStamp, stamp)
		if err != nil || !isDatabase {
			continue
		}
		s := Snapshot{filepath.Join(SnapshotFolder(path), entry.Name()), at}
		if s.isAhead() {
			ahead = append(ahead, s)
		} else {
			inOrder = append(inOrder, s)
		}
	}
	return append(inOrder, ahead...)
}

// Copy verifies the database, and writes a consistent copy of it, while others go on writing.
func (db *DB) Copy(ctx context.Context, path string) error {
	db.copying.Lock()
	defer db.copying.Unlock()
	if err := db.Verify(ctx); err != nil {
		return err
	}
	return writeWhole(path, func(draft string) error {
		return db.withOwnConnection(func(file *sql.DB) error {
			if _, err := file.ExecContext(ctx, `VACUUM INTO ?`, draft); err != nil {
				return fmt.Errorf("copy the database: %w", err)
			}
			return nil
		})
	})
}

// TakeSnapshot adds a snapshot, and only then deletes those that are no longer kept.
func (db *DB) TakeSnapshot(ctx context.Context) error { return db.takeSnapshot(ctx, time.Now(), "") }

func (db *DB) takeSnapshot(ctx context.Context, now time.Time, mark string) error {
	if err := db.checkRoomForCopy(); err != nil {
		return fmt.Errorf("take a snapshot: %w", err)
	}
	folder := SnapshotFolder(db.path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return fmt.Errorf("take a snapshot: %w", err)
	}
	if err := db.Copy(ctx, filepath.Join(folder, now.UTC().Format(snapshotStamp)+mark+".db")); err != nil {
		return fmt.Errorf("take a snapshot: %w", err)
	}
	if err := markAhead(db.path, now); err != nil {
		return fmt.Errorf("set aside a snapshot that is dated in the future: %w", err)
	}
	return errors.Join(pruneSnapshots(db.path, now), removeDrafts(folder))
}

// markAhead renames the snapshots that are dated after now, which would pass for the newest. It does
// not delete them, since it may be the present clock that is wrong.
func markAhead(path string, now time.Time) (err error) {
	const tolerance = time.Minute // for one that another process has taken meanwhile
	for _, s := range Snapshots(path) {
		if s.TakenAt.After(now.Add(tolerance)) && !s.isAhead() {
			err = errors.Join(err, os.Rename(s.Path, strings.TrimSuffix(s.Path, ".db")+aheadMark+".db"))
		}
	}
	return err
}

// checkRoomForCopy keeps a snapshot from being what fills the disk.
func (db *DB) checkRoomForCopy() error {
	size, err := one(db.Reader, "measure the database", scalar[int64],
		`SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size`)
	if free, isKnown := disk.Free(filepath.Dir(db.path)); err == nil && isKnown && free < 2*size {
		return syscall.ENOSPC
	}
	return err
}

func pruneSnapshots(path string, now time.Time) (err error) {
	var days []string
	trustsClock := false // it has dated all the days that are kept
	for _, s := range Snapshots(path) {
		day, age := s.TakenAt.Format(time.DateOnly), now.Sub(s.TakenAt)
		switch {
		case strings.Contains(filepath.Base(s.Path), migrationMark):
			if age.Abs() < keepBeforeMigration || age < 0 && !trustsClock {
				continue
			}
		case len(days) < snapshotDays && !slices.Contains(days, day):
			days = append(days, day)
			trustsClock = len(days) == snapshotDays && !s.isAhead()
			continue
		}
		err = errors.Join(err, os.RemoveAll(s.Path))
	}
	return err
}

// removeDrafts deletes what a crash left of a snapshot. A recent draft may be another process's.
func removeDrafts(folder string) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		isDraft, _ := filepath.Match(draftPattern, entry.Name()) // the pattern is well formed
		if info, gone := entry.Info(); isDraft && gone == nil && time.Since(info.ModTime()) > time.Hour {
			err = errors.Join(err, os.RemoveAll(filepath.Join(folder, entry.Name())))
		}
	}
	return err
}

// NeedsSnapshot says whether the newest snapshot is a day old, cannot be read, or would let in
// more than the database now does: by its rules, or by one of the named variables.
func (db *DB) NeedsSnapshot(variables ...string) (bool, error) {
	snapshots := Snapshots(db.path)
	if len(snapshots) == 0 || time.Since(snapshots[0].TakenAt).Abs() >= 24*time.Hour {
		return true, nil
	}
	now, err := db.permissions(variables)
	if err != nil {
		return false, err
	}
	var then permissions
	unreadable := Peek(snapshots[0].Path, func(r Reader) (err error) {
		then, err = r.permissions(variables)
		return err
	})
	return unreadable != nil || !containsAll(then.limits, now.limits) || !containsAll(now.grants, then.grants), nil
}

// permissions has a line for each rule or variable that limits what may happen, and for each that allows.
type permissions struct{ limits, grants []string }

func (r Reader) permissions(variables []string) (p permissions, err error) {
	rules, err := r.Rules()
	for _, rule := range rules {
		line := fmt.Sprintf("%q %q %q %q %d", rule.Effect, rule.Text, rule.Bound, rule.Scope, rule.Conversation)
		if rule.Effect == Deny {
			p.limits = append(p.limits, line)
		} else {
			p.grants = append(p.grants, line)
		}
	}
	for _, name := range variables {
		value, readErr := one(r, "read "+name, scalar[string], `SELECT coalesce((SELECT value FROM vars WHERE name = ?), '')`, name)
		p.limits, err = append(p.limits, name+"="+value), errors.Join(err, readErr)
	}
	return p, err
}

func containsAll(list, wanted []string) bool {
	present := make(map[string]bool, len(list))
	for _, line := range list {
		present[line] = true
	}
	return !slices.ContainsFunc(wanted, func(line string) bool { return !present[line] })
}
