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
	"conduit/conduit/disk"
	"conduit/conduit/store"
)

// Contents says what went into a backup.
type Contents struct {
	ConfigFiles, Transcripts  int
	WorkspaceFiles, SentFiles int      // a file that was sent to a workspace counts as one of that
	Skipped                   []string // the links there, and what could not be read
	LeftOut                   []string // the variables of [env] that held Claude's credentials
	Google                    bool     // there is a login, which stays behind
	Mail                      bool     // there are mail accounts, which do too
}

// Create writes a backup, while a daemon runs or not. The file appears only once it is whole.
func Create(ctx context.Context, place Place, file string, withWorkspaces bool) (Contents, error) {
	if err := checkCreate(place, file); err != nil {
		return Contents{}, err
	}
	scratch, err := os.MkdirTemp(place.StateDir, ".backup-")
	if err != nil {
		return Contents{}, err
	}
	defer os.RemoveAll(scratch)
	database := filepath.Join(scratch, databaseName)
	found, err := copyDatabase(ctx, place.Database(), database)
	if err != nil {
		return Contents{}, err
	}

	out, err := renameio.NewPendingFile(file, renameio.WithTempDir(filepath.Dir(file)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return Contents{}, err
	}
	defer func() { _ = out.Cleanup() }()
	zipped := gzip.NewWriter(out)
	p := &packer{ctx: ctx, place: place, archive: tar.NewWriter(zipped), target: disk.RealPath(file), draft: disk.RealPath(out.Name())}
	if err := p.packState(database, found.sessions); err != nil {
		return Contents{}, err
	}
	if err := p.packWork(found.sentFiles, withWorkspaces); err != nil {
		return Contents{}, err
	}
	if err := errors.Join(p.archive.Close(), zipped.Close()); err != nil {
		return Contents{}, err
	}
	return p.Contents, out.CloseAtomicallyReplace()
}

func checkCreate(place Place, file string) error {
	if !store.Exists(place.Database()) {
		return fmt.Errorf("there is no database in %s: check CONDUIT_HOME, or run `conduit setup`", place.StateDir)
	}
	if place.ConfigDir == place.Home {
		return errors.New("the config folder is your whole home folder: set CONDUIT_HOME to a folder for Conduit alone")
	}
	if info, err := os.Stat(filepath.Dir(file)); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no folder %s: create it, or choose another", filepath.Dir(file))
	}
	if _, err := os.Lstat(file); err == nil && !isBackup(file) {
		return errors.New("that file exists, and is not an earlier backup: choose another name")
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

// references are the files outside a database that it refers to.
type references struct {
	sessions  map[string]bool
	sentFiles []store.SavedFile
}

func copyDatabase(ctx context.Context, from, to string) (found references, err error) {
	if err := withStore(from, func(db *store.DB) error { return db.Copy(ctx, to) }); err != nil {
		return found, err
	}
	found.sessions = map[string]bool{}
	err = store.Peek(to, func(r store.Reader) error {
		conversations, err := r.Conversations()
		if err != nil {
			return err
		}
		for _, c := range conversations {
			if c.Session != "" {
				found.sessions[c.Session] = true
			}
		}
		found.sentFiles, err = r.SavedFiles()
		return err
	})
	return found, err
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
	ctx           context.Context
	place         Place
	archive       *tar.Writer
	target, draft string // the backup, and the file that is about to become it
	files, bytes  int64
}

func (p *packer) packState(database string, sessions map[string]bool) error {
	p.Google, p.Mail = fileSize(p.place.GoogleLogin()) > 0, fileSize(p.place.MailAccounts()) > 0
	data, err := json.Marshal(manifest{Format: format, Made: time.Now(), Home: p.place.Home, Google: p.Google, Mail: p.Mail})
	if err != nil {
		return err
	}
	if err := p.addBytes(manifestName, data); err != nil {
		return err
	}
	if err := p.addFile(databaseName, database); err != nil {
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
		if !isPortableConfig(name) || file == p.place.ClaudeDir {
			return fs.SkipDir
		}
		return nil
	}
	if !isPortableConfig(name) || !isOwnFile(file) || isBackup(file) {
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
	if err != nil || isClaudeLogin(target) {
		return false
	}
	info, err := os.Stat(target)
	return err == nil && info.Mode().IsRegular()
}

func isClaudeLogin(file string) bool {
	return filepath.Base(file) == ".credentials.json" || filepath.Base(file) == ".claude.json"
}

func (p *packer) addFolder(name string) error {
	return p.add(tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o700, ModTime: time.Now()}, nil)
}

func (p *packer) addBytes(name string, data []byte) error {
	return p.add(tar.Header{Name: name, Size: int64(len(data)), Mode: 0o600, ModTime: time.Now()}, bytes.NewReader(data))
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
	return p.add(tar.Header{Name: name, Size: info.Size(), Mode: int64(privateMode(info.Mode())), ModTime: info.ModTime()}, f)
}

func (p *packer) add(h tar.Header, content io.Reader) error {
	p.files++
	p.bytes += h.Size
	if p.files > mostFiles || p.bytes > mostBytes {
		return errTooLarge
	}
	err := p.archive.WriteHeader(&h)
	if err == nil {
		_, err = io.CopyN(p.archive, cancellable{p.ctx, content}, h.Size)
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("it shrank while it was read: try again")
	}
	if err != nil {
		return fmt.Errorf("add %s: %w", h.Name, err)
	}
	return nil
}
