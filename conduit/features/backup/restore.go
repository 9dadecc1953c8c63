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
	"conduit/conduit/store"
)

// Staged is a backup that has been unpacked, checked and fitted to this machine, and
// that has changed nothing yet.
type Staged struct {
	Made time.Time
	// Google says that its machine had a login, which a backup does not hold.
	Google bool
	// Mail says the same of mail accounts.
	Mail bool
	// Folders are those that its conversations and tasks have chosen, as they are called here.
	Folders []string

	paths config.Paths
	dir   string
	names []string
}

// Stage reads a backup into a scratch folder inside the state folder, until Discard.
// getenv gives the secrets that only the environment sets.
func Stage(ctx context.Context, archive io.Reader, paths config.Paths, getenv func(string) string) (*Staged, error) {
	dir, err := os.MkdirTemp(paths.StateDir, ".restore-")
	if err != nil {
		return nil, err
	}
	s := &Staged{paths: paths, dir: dir}
	if err := s.prepare(ctx, archive, getenv); err != nil {
		s.Discard()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return s, nil
}

// Discard removes what is left of the scratch folder.
func (s *Staged) Discard() { os.RemoveAll(s.dir) }

// Paths is where the staged settings can be read.
func (s *Staged) Paths() config.Paths {
	return config.Paths{Home: s.paths.Home, ConfigDir: filepath.Join(s.dir, configDir), StateDir: s.dir}
}

func (s *Staged) prepare(ctx context.Context, archive io.Reader, getenv func(string) string) error {
	m, names, err := unpack(ctx, archive, s.dir)
	if err != nil {
		return err
	}
	s.Made, s.Google, s.Mail, s.names = m.Made, m.Google, m.Mail, names
	// The store would make a new database of a missing or empty file.
	if info, err := os.Stat(s.Paths().Database()); err != nil || info.Size() == 0 {
		return damaged(errors.New("it has no database"))
	}
	if err := s.fitSettings(m.Home); err != nil {
		return err
	}
	return withStore(s.Paths().Database(), func(db *store.DB) error {
		if err := db.Verify(); err != nil {
			return damaged(err)
		}
		renderer, err := s.newRenderer(db.Reader, getenv)
		if err != nil {
			return err
		}
		return db.Update(func(tx *store.Tx) error { return s.fitDatabase(tx, renderer, m.Home) })
	})
}

// fitSettings moves the paths in the backup's settings, if it has any, to this machine's home.
func (s *Staged) fitSettings(oldHome string) error {
	if !slices.Contains(s.names, path.Join(configDir, settingsName)) {
		return nil
	}
	settings, err := config.Rehomed(s.Paths().Config(), oldHome, s.paths.Home)
	if err != nil {
		return err
	}
	return os.WriteFile(s.Paths().Config(), settings, 0o600)
}

// Update changes the staged database.
func (s *Staged) Update(change func(*store.Tx) error) error {
	return withStore(s.Paths().Database(), func(db *store.DB) error { return db.Update(change) })
}

// under lists the archive's files in one of its folders, by their names inside that.
func (s *Staged) under(dir string) (names []string) {
	for _, name := range s.names {
		if rest, ok := strings.CutPrefix(name, dir+"/"); ok {
			names = append(names, rest)
		}
	}
	return names
}

// Replaces lists this machine's files that Install would put aside.
func (s *Staged) Replaces() []string {
	files := []string{s.paths.Database(), s.paths.Database() + "-wal", s.paths.Database() + "-shm"}
	for _, name := range s.under(configDir) {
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
		return "", fmt.Errorf("keep the present state: %w", err)
	}
	for _, name := range s.under(transcriptsDir) {
		from, to := filepath.Join(s.dir, transcriptsDir, name), filepath.Join(Place{ClaudeDir: claudeDir}.projects(), name)
		// A transcript only grows, so a longer one that is here already has all of this one.
		if size(to) < size(from) {
			if err := copyFile(from, to); err != nil {
				return kept, err
			}
		}
	}
	for _, name := range s.under(configDir) {
		if err := copyFile(filepath.Join(s.dir, configDir, name), filepath.Join(s.paths.ConfigDir, name)); err != nil {
			return kept, err
		}
	}
	// The old journal would be played into the new database.
	for _, suffix := range []string{"-wal", "-shm"} {
		if err := os.Remove(s.paths.Database() + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return kept, err
		}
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

// size is -1 for a file that is not there.
func size(file string) int64 {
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
	out, err := renameio.NewPendingFile(to, renameio.WithTempDir(filepath.Dir(to)), renameio.WithStaticPermissions(private(info.Mode())))
	if err != nil {
		return err
	}
	defer func() { _ = out.Cleanup() }()
	if _, err := io.Copy(out, in); err != nil {
		return err
	}
	return out.CloseAtomicallyReplace()
}
