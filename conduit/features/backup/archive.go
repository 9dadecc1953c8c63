// Package backup moves Conduit's state between machines, as a gzipped tar file:
//
//	manifest.json                       first, so that a newer format is refused at once
//	conduit.db
//	config/…                            the config folder
//	transcripts/PROJECT/SESSION.jsonl   and SESSION/…, as in Claude Code's projects folder
//	home/conduit-workspace/…            and home/conduit-shared/…, with their folders
//	sent/PATH                           each file that was sent to another folder, under its full path
//
// It also restores the database alone, from one of the store's snapshots.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"conduit/conduit/config"
	"conduit/conduit/lazy"
)

const (
	format = 2 // the first had no home and no sent

	manifestName   = "manifest.json"
	databaseName   = "conduit.db"
	configDir      = "config"
	transcriptsDir = "transcripts"
	homeDir        = "home"
	sentDir        = "sent"
	settingsName   = "config.toml"

	mostBytes = 32 << 30
	mostFiles = 1_000_000
)

type manifest struct {
	Format int       `json:"format"`
	Made   time.Time `json:"made"`
	Home   string    `json:"home"`
	Google bool      `json:"google,omitempty"` // there was a login, which stayed behind
	Mail   bool      `json:"mail,omitempty"`   // and so did the mail accounts
}

// Place is where a machine keeps what a backup holds.
type Place struct {
	config.Paths
	ClaudeDir string // Claude Code's own folder, of which only transcripts are touched
}

func (p Place) projects() string { return filepath.Join(p.ClaudeDir, "projects") }

var transcriptPattern = lazy.Regexp(`^[\w-]+/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:\.jsonl$|/.)`)

// sessionOf gives the session that a path in the projects folder belongs to, if any.
func sessionOf(name string) string {
	if match := transcriptPattern().FindStringSubmatch(name); match != nil {
		return match[1]
	}
	return ""
}

// isPortableConfig says whether a path in the config folder belongs in a backup. Hidden files, such
// as Claude's credentials, do not; nor do those of the state folder, which CONDUIT_HOME puts there.
// An editor's copy of the settings would have the credentials that the settings lose.
// Some file systems ignore case.
func isPortableConfig(name string) bool {
	name = strings.ToLower(name)
	top, _, _ := strings.Cut(name, "/")
	isCopy := top != settingsName && strings.Contains(top, settingsName)
	return !config.IsStateName(top) && !isCopy && !strings.Contains("/"+name, "/.")
}

// isAllowedEntry says whether a backup may hold an entry of this name.
func isAllowedEntry(name string) bool {
	dir, rest, _ := strings.Cut(name, "/")
	switch {
	case !fs.ValidPath(name):
		return false
	case dir == configDir:
		return rest != "" && isPortableConfig(rest)
	case dir == transcriptsDir:
		return sessionOf(rest) != ""
	case dir == homeDir:
		return inWorkspace(rest)
	case dir == sentDir:
		return sentFilePattern().MatchString(rest)
	}
	return name == databaseName
}

// hasBecomeState says whether a backed-up file of the config folder has a name that a later release
// uses for its own state. Such a file is not restored, but the rest of that backup is.
func hasBecomeState(name string) bool {
	rest, inConfig := strings.CutPrefix(strings.ToLower(name), configDir+"/")
	top, _, _ := strings.Cut(rest, "/")
	return inConfig && config.IsStateName(top) && !strings.HasPrefix(top, databaseName)
}

func isWorkspaceFolder(h *tar.Header) bool {
	return h.Typeflag == tar.TypeDir && strings.HasPrefix(h.Name, homeDir+"/")
}

var errNotABackup = errors.New("it is not a Conduit backup: give a file that `conduit backup` made")

func damaged(err error) error {
	return fmt.Errorf("it is damaged (%w): copy it again, or use another backup", err)
}

// unpack reads a whole archive into an empty folder, and lists its files.
func unpack(ctx context.Context, from io.Reader, dir string) (m manifest, names []string, err error) {
	unzipped, err := gzip.NewReader(from)
	if err != nil {
		return m, nil, errNotABackup
	}
	archive := tar.NewReader(cancellable{ctx, unzipped})
	if m, err = readManifest(archive); err != nil {
		return m, nil, err
	}
	room, count := int64(mostBytes), 0
	for {
		h, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			// The checksum comes last, after any padding.
			if _, err := io.CopyN(io.Discard, unzipped, 1<<20); !errors.Is(err, io.EOF) {
				return m, nil, damaged(errors.Join(errors.New("its end is wrong"), err))
			}
			return m, names, nil
		case err != nil:
			return m, nil, damaged(err)
		case h.Typeflag != tar.TypeReg && !isWorkspaceFolder(h) || !isAllowedEntry(strings.TrimSuffix(h.Name, "/")) && !hasBecomeState(h.Name):
			return m, nil, fmt.Errorf("it holds %.100q, which no Conduit backup does: do not trust it", h.Name)
		case h.Size > room || count == mostFiles:
			return m, nil, errTooLarge
		}
		room -= h.Size
		count++
		if hasBecomeState(h.Name) {
			continue
		}
		if err := extract(archive, h, filepath.Join(dir, h.Name)); err != nil {
			return m, nil, err
		}
		names = append(names, h.Name)
	}
}

var errTooLarge = fmt.Errorf("it is past a backup's limit of %d GiB and %d files", mostBytes>>30, mostFiles)

func readManifest(archive *tar.Reader) (m manifest, err error) {
	h, err := archive.Next()
	if err != nil || h.Name != manifestName || json.NewDecoder(io.LimitReader(archive, 1<<16)).Decode(&m) != nil {
		return m, errNotABackup
	}
	if m.Format > format {
		return m, fmt.Errorf("it was made by a newer Conduit (format %d; this one knows up to %d): upgrade Conduit", m.Format, format)
	}
	if m.Format < 1 || !filepath.IsAbs(m.Home) {
		return m, errNotABackup
	}
	return m, nil
}

func extract(from io.Reader, h *tar.Header, path string) error {
	if h.Typeflag == tar.TypeDir {
		return os.MkdirAll(path, 0o700)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, privateMode(h.FileInfo().Mode()))
	if errors.Is(err, fs.ErrExist) {
		return damaged(errors.New("it holds one file twice"))
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	if _, ofDisk := errors.AsType[*fs.PathError](err); err != nil && !ofDisk {
		err = damaged(err)
	}
	return errors.Join(err, file.Close(), os.Chtimes(path, h.ModTime, h.ModTime))
}

// privateMode keeps of a mode only whether the owner may run the file.
func privateMode(mode fs.FileMode) fs.FileMode { return 0o600 | mode&0o100 }

// cancellable lets Ctrl-C end a long copy.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}
