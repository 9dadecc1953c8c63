package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"conduit/conduit/config"
	"conduit/conduit/store"
)

// Contents says what went into a backup.
type Contents struct {
	ConfigFiles, Transcripts int
	LeftOut                  []string // the variables of [env] that held Claude's credentials
	Google                   bool     // there is a login, which stays behind
	Mail                     bool     // there are mail accounts, which do too
}

// Create writes a backup, while a daemon runs or not. The file appears only once it is whole.
func Create(ctx context.Context, place Place, file string) (Contents, error) {
	if err := checkCreate(place, file); err != nil {
		return Contents{}, err
	}
	scratch, err := os.MkdirTemp(place.StateDir, ".backup-")
	if err != nil {
		return Contents{}, err
	}
	defer os.RemoveAll(scratch)
	snapshot := filepath.Join(scratch, databaseName)
	sessions, err := takeSnapshot(place.Database(), snapshot)
	if err != nil {
		return Contents{}, err
	}

	out, err := renameio.NewPendingFile(file, renameio.WithTempDir(filepath.Dir(file)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return Contents{}, err
	}
	defer func() { _ = out.Cleanup() }()
	zipped := gzip.NewWriter(out)
	p := &packer{ctx: ctx, place: place, archive: tar.NewWriter(zipped)}
	if err := p.pack(snapshot, sessions); err != nil {
		return Contents{}, err
	}
	if err := errors.Join(p.archive.Close(), zipped.Close()); err != nil {
		return Contents{}, err
	}
	return p.Contents, out.CloseAtomicallyReplace()
}

func checkCreate(place Place, file string) error {
	if _, err := os.Stat(place.Database()); err != nil {
		return fmt.Errorf("there is no state in %s: check CONDUIT_HOME, or run `conduit setup`", place.StateDir)
	}
	if place.ConfigDir == place.Home {
		return errors.New("the config folder is your whole home folder: set CONDUIT_HOME to a folder for Conduit alone")
	}
	if info, err := os.Stat(filepath.Dir(file)); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no folder %s: create it, or choose another", filepath.Dir(file))
	}
	if _, err := os.Lstat(file); err == nil && !isBackup(file) {
		return errors.New("it exists, and is not an earlier backup: choose another name")
	}
	return nil
}

func isBackup(file string) bool {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	unzipped, err := gzip.NewReader(f)
	if err == nil {
		_, err = readManifest(tar.NewReader(unzipped))
	}
	return err == nil
}

// takeSnapshot also returns the sessions that the snapshot's conversations refer to.
func takeSnapshot(database, snapshot string) (map[string]bool, error) {
	if err := withStore(database, func(db *store.DB) error { return db.Snapshot(snapshot) }); err != nil {
		return nil, err
	}
	sessions := map[string]bool{}
	return sessions, withStore(snapshot, func(db *store.DB) error {
		conversations, err := db.Conversations()
		for _, c := range conversations {
			if c.Session != "" {
				sessions[c.Session] = true
			}
		}
		return errors.Join(err, db.Verify())
	})
}

func withStore(file string, use func(*store.DB) error) error {
	db, err := store.Open(file)
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}

type packer struct {
	Contents
	ctx          context.Context
	place        Place
	archive      *tar.Writer
	files, bytes int64
}

func (p *packer) pack(snapshot string, sessions map[string]bool) error {
	p.Google, p.Mail = size(p.place.GoogleLogin()) > 0, size(p.place.MailAccounts()) > 0
	data, err := json.Marshal(manifest{Format: format, Made: time.Now(), Home: p.place.Home, Google: p.Google, Mail: p.Mail})
	if err != nil {
		return err
	}
	if err := p.addBytes(manifestName, data); err != nil {
		return err
	}
	if err := p.addFile(databaseName, snapshot); err != nil {
		return err
	}
	if err := fs.WalkDir(os.DirFS(p.place.ConfigDir), ".", p.visitConfig); err != nil {
		return fmt.Errorf("read %s: %w", p.place.ConfigDir, err)
	}
	return fs.WalkDir(os.DirFS(p.place.projects()), ".", func(name string, entry fs.DirEntry, err error) error {
		// Links are not followed here: a tool may have made one to anything.
		if err == nil && entry.Type().IsRegular() && sessions[sessionOf(name)] {
			err = p.addFile(path.Join(transcriptsDir, name), filepath.Join(p.place.projects(), name))
			if err == nil && strings.Count(name, "/") == 1 {
				p.Transcripts++
			}
		}
		if errors.Is(err, fs.ErrNotExist) { // Claude Code has pruned it, or has never run
			return nil
		}
		return err
	})
}

func (p *packer) visitConfig(name string, entry fs.DirEntry, err error) error {
	if err != nil || name == "." {
		return err
	}
	file := filepath.Join(p.place.ConfigDir, name)
	if entry.IsDir() {
		if !travels(name) || file == p.place.ClaudeDir {
			return fs.SkipDir
		}
		return nil
	}
	if !travels(name) || !isOwnFile(file) || isBackup(file) {
		return nil
	}
	p.ConfigFiles++
	if name != settingsName {
		return p.addFile(path.Join(configDir, name), file)
	}
	var data []byte
	if data, p.LeftOut, err = config.WithoutLogin(file); err != nil {
		return err
	}
	return p.addBytes(path.Join(configDir, name), data)
}

// isOwnFile follows a link, as into a dotfiles folder, unless it leads to Claude's login.
func isOwnFile(file string) bool {
	target, err := filepath.EvalSymlinks(file)
	if name := filepath.Base(target); err != nil || name == ".credentials.json" || name == ".claude.json" {
		return false
	}
	info, err := os.Stat(target)
	return err == nil && info.Mode().IsRegular()
}

func (p *packer) addBytes(name string, data []byte) error {
	return p.add(name, bytes.NewReader(data), int64(len(data)), 0)
}

// addFile takes a file that is still growing as far as it had come.
func (p *packer) addFile(name, file string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return p.add(name, f, info.Size(), info.Mode())
}

func (p *packer) add(name string, content io.Reader, size int64, mode fs.FileMode) error {
	p.files, p.bytes = p.files+1, p.bytes+size
	if p.files > mostFiles || p.bytes > mostBytes {
		return errTooLarge
	}
	err := p.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: int64(private(mode)), ModTime: time.Now()})
	if err == nil {
		_, err = io.CopyN(p.archive, cancellable{p.ctx, content}, size)
	}
	if err != nil {
		return fmt.Errorf("add %s: %w", name, err)
	}
	return nil
}
