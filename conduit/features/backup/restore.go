package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"conduit/conduit/config"
	"conduit/conduit/disk"
	"conduit/conduit/git"
	"conduit/conduit/store"
)

// Staged is a backup that has been unpacked, checked and fitted to this machine, and
// that has changed nothing yet.
type Staged struct {
	Made time.Time
	// IsSnapshot says that it is only an earlier copy of this machine's database.
	IsSnapshot bool
	// Google says that its machine had a login, which a backup does not hold.
	Google bool
	// Mail says the same of mail accounts.
	Mail bool
	// Folders are those that its conversations and tasks have chosen, as they are called here.
	Folders []string
	// Works are what /work has given a worktree, which a backup does not hold.
	Works []MovedWork

	paths   config.Paths
	oldHome string
	dir     string
	names   []string
}

// MovedWork is a piece of work with this machine's paths.
type MovedWork struct {
	store.Work
	Was git.Tree // its Worktree in the backup
}

// Stage reads a backup into a scratch folder inside the state folder, until Discard.
// getenv gives the secrets that only the environment sets.
func Stage(ctx context.Context, archive io.Reader, paths config.Paths, getenv func(string) string) (*Staged, error) {
	return stage(ctx, paths, getenv, func(s *Staged) error { return s.unpack(ctx, archive) })
}

// StageFile is Stage for a file that may also be a snapshot of this machine's database.
func StageFile(ctx context.Context, name string, paths config.Paths, getenv func(string) string) (*Staged, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	for _, snapshot := range store.Snapshots(paths.Database()) {
		if disk.RealPath(snapshot.Path) == disk.RealPath(name) {
			return stage(ctx, paths, getenv, func(s *Staged) error { return s.copySnapshot(snapshot) })
		}
	}
	return Stage(ctx, file, paths, getenv)
}

func stage(ctx context.Context, paths config.Paths, getenv func(string) string, fill func(*Staged) error) (*Staged, error) {
	dir, err := os.MkdirTemp(paths.StateDir, ".restore-")
	if err != nil {
		return nil, err
	}
	s := &Staged{paths: paths, dir: dir}
	if err = fill(s); err == nil {
		err = s.prepareDatabase(ctx, getenv)
	}
	if err != nil {
		s.Discard()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return s, nil
}

// Discard removes what is left of the scratch folder.
func (s *Staged) Discard() { os.RemoveAll(s.dir) }

// Paths is where the staged database is, and the settings that go with it.
func (s *Staged) Paths() config.Paths {
	paths := config.Paths{Home: s.paths.Home, ConfigDir: filepath.Join(s.dir, configDir), StateDir: s.dir}
	if s.IsSnapshot {
		paths.ConfigDir = s.paths.ConfigDir
	}
	return paths
}

func (s *Staged) unpack(ctx context.Context, archive io.Reader) error {
	m, names, err := unpack(ctx, archive, s.dir)
	if err != nil {
		return err
	}
	s.Made, s.oldHome = m.Made, m.Home
	s.Google, s.Mail = m.Google, m.Mail
	s.names = names
	if !slices.Contains(names, databaseName) { // the store would make a new one
		return damaged(errors.New("it has no database"))
	}
	return s.rehomeSettings()
}

func (s *Staged) copySnapshot(snapshot store.Snapshot) error {
	s.Made, s.IsSnapshot, s.oldHome = snapshot.TakenAt, true, s.paths.Home
	return copyFile(snapshot.Path, s.Paths().Database())
}

func (s *Staged) prepareDatabase(ctx context.Context, getenv func(string) string) error {
	err := withStore(s.Paths().Database(), func(db *store.DB) error {
		if err := db.Verify(ctx); err != nil {
			return err
		}
		renderer, err := s.newRenderer(db.Reader, getenv)
		if err != nil {
			return err
		}
		return db.Update(func(tx *store.Tx) error { return s.adaptDatabase(tx, renderer, s.oldHome) })
	})
	if damage, ok := errors.AsType[*store.DamageError](err); ok {
		return damaged(damage.Cause)
	}
	return err
}

// rehomeSettings moves the paths in the backup's settings, if it has any, to this machine's home.
func (s *Staged) rehomeSettings() error {
	if !slices.Contains(s.names, path.Join(configDir, settingsName)) {
		return nil
	}
	settings, err := config.Rehomed(s.Paths().Config(), s.oldHome, s.paths.Home)
	if err != nil {
		return err
	}
	return os.WriteFile(s.Paths().Config(), settings, 0o600)
}

// Update changes the staged database.
func (s *Staged) Update(change func(*store.Tx) error) error {
	return withStore(s.Paths().Database(), func(db *store.DB) error { return db.Update(change) })
}

// namesUnder lists the archive's files in one of its folders, by their names inside that.
func (s *Staged) namesUnder(dir string) (names []string) {
	for _, name := range s.names {
		if rest, ok := strings.CutPrefix(name, dir+"/"); ok {
			names = append(names, rest)
		}
	}
	return names
}

// Replaces lists this machine's files that Install would put aside.
func (s *Staged) Replaces() []string {
	files := append([]string{s.paths.Database()}, store.Journals(s.paths.Database())...)
	for _, name := range s.namesUnder(configDir) {
		files = append(files, filepath.Join(s.paths.ConfigDir, name))
	}
	return slices.DeleteFunc(files, func(file string) bool {
		_, err := os.Stat(file)
		return errors.Is(err, fs.ErrNotExist)
	})
}

// Install puts the backup in place, and says in which folder it kept the files that it
// replaced, if there were any. No daemon may be running.
func (s *Staged) Install(claudeDir string) (kept string, err error) {
	if kept, err = s.keepReplaced(); err != nil {
		return "", fmt.Errorf("save a copy of the files that would be replaced: %w", err)
	}
	for _, name := range s.namesUnder(transcriptsDir) {
		from, to := filepath.Join(s.dir, transcriptsDir, name), filepath.Join(Place{ClaudeDir: claudeDir}.projects(), name)
		// A transcript only grows, so a longer one that is here already has all of this one.
		if fileSize(to) < fileSize(from) {
			if err := copyFile(from, to); err != nil {
				return kept, err
			}
		}
	}
	for _, name := range s.namesUnder(configDir) {
		if err := copyFile(filepath.Join(s.dir, configDir, name), filepath.Join(s.paths.ConfigDir, name)); err != nil {
			return kept, err
		}
	}
	if err := store.RemoveJournals(s.paths.Database()); err != nil {
		return kept, err
	}
	return kept, os.Rename(s.Paths().Database(), s.paths.Database())
}

func (s *Staged) keepReplaced() (string, error) {
	files := s.Replaces()
	if len(files) == 0 {
		return "", nil
	}
	kept, err := os.MkdirTemp(s.paths.StateDir, ".replaced-"+time.Now().Format("2006-01-02-"))
	if err != nil {
		return "", err
	}
	for _, file := range files {
		name, inConfig := strings.CutPrefix(file, s.paths.ConfigDir+"/")
		if !inConfig {
			name = filepath.Base(file)
		}
		if err := copyFile(file, filepath.Join(kept, name)); err != nil {
			return "", errors.Join(err, os.RemoveAll(kept))
		}
	}
	return kept, nil
}

// fileSize is -1 for a file that is not there.
func fileSize(file string) int64 {
	info, err := os.Stat(file)
	if err != nil {
		return -1
	}
	return info.Size()
}

// copyFile replaces to in one step. The two may be on different disks.
func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o700)); err != nil {
		return err
	}
	out, err := renameio.NewPendingFile(to, renameio.WithTempDir(filepath.Dir(to)), renameio.WithStaticPermissions(privateMode(info.Mode())))
	if err != nil {
		return err
	}
	defer func() { _ = out.Cleanup() }()
	if _, err := io.Copy(out, in); err != nil {
		return err
	}
	return out.CloseAtomicallyReplace()
}
