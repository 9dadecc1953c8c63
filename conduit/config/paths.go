package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// longestSocket leaves room for the NUL that ends a socket's path.
const longestSocket = len(syscall.RawSockaddrUnix{}.Path) - 1

// Paths says where Conduit keeps its files. Each name in the state folder has a method here: see IsStateName.
type Paths struct {
	Home      string // the user's home folder, not CONDUIT_HOME
	ConfigDir string
	StateDir  string
}

// FindPaths follows CONDUIT_HOME, or else the XDG folders. It creates nothing.
func FindPaths(getenv func(string) string) (Paths, error) {
	home := getenv("HOME")
	if !filepath.IsAbs(home) {
		return Paths{}, errors.New("HOME is not set to a full path: set it to your home folder")
	}
	xdg := func(variable, fallback string) string {
		// The XDG specification says to ignore a relative path.
		if dir := ExpandHome(unquote(getenv(variable)), home); filepath.IsAbs(dir) {
			return filepath.Join(dir, "conduit")
		}
		return filepath.Join(home, fallback, "conduit")
	}
	p := Paths{
		Home:      filepath.Clean(home),
		ConfigDir: xdg("XDG_CONFIG_HOME", ".config"),
		StateDir:  xdg("XDG_STATE_HOME", ".local/state"),
	}
	if dir := unquote(getenv("CONDUIT_HOME")); dir != "" {
		dir, err := filepath.Abs(ExpandHome(dir, home))
		if err != nil {
			return Paths{}, fmt.Errorf("find CONDUIT_HOME: %w", err)
		}
		p.ConfigDir, p.StateDir = dir, dir
	}
	if excess := len(p.Socket()) - longestSocket; excess > 0 {
		return Paths{}, fmt.Errorf("the path of %s is too long to hold a socket: set CONDUIT_HOME to a folder whose path has at most %d bytes",
			p.StateDir, len(p.StateDir)-excess)
	}
	return p, nil
}

// Config is the settings file.
func (p Paths) Config() string { return filepath.Join(p.ConfigDir, "config.toml") }

// Instructions is the file of the owner's standing orders.
func (p Paths) Instructions() string { return filepath.Join(p.ConfigDir, "instructions.md") }

// Database is the SQLite file.
func (p Paths) Database() string { return filepath.Join(p.StateDir, "conduit.db") }

// Checkpoints is the folder of the git stores that hold what turns have changed.
func (p Paths) Checkpoints() string { return filepath.Join(p.StateDir, "checkpoints") }

// Children is the folder of the settings that the running Claude Code processes were started with.
func (p Paths) Children() string { return filepath.Join(p.StateDir, "children") }

// Sandboxes is the folder of what Conduit keeps for the sandbox of each project.
func (p Paths) Sandboxes() string { return filepath.Join(p.StateDir, "sandbox") }

// Worktrees is the folder of those that /work makes. It is apart from the state, which no sandbox may see.
func (p Paths) Worktrees() string { return filepath.Join(p.Home, "conduit-work") }

// ChatJournals is the folder of the terminal chat's input history, and of what it has not sent yet.
func (p Paths) ChatJournals() string { return filepath.Join(p.StateDir, "chat") }

// RunLog is the log of a daemon that runs behind the terminal chat.
func (p Paths) RunLog() string { return filepath.Join(p.StateDir, "run.log") }

// EmptyFolder is where Claude Code answers a question that belongs to no project.
func (p Paths) EmptyFolder() string { return filepath.Join(p.StateDir, "empty") }

// Workspace is the default folder of conversations, unless the owner chooses another.
func (p Paths) Workspace() string { return filepath.Join(p.Home, defaultWorkdir) }

// SharedWorkspaces holds the default folder of each conversation that others can read.
func (p Paths) SharedWorkspaces() string { return filepath.Join(p.Home, "conduit-shared") }

// Socket is the Unix socket for local clients.
func (p Paths) Socket() string { return filepath.Join(p.StateDir, "conduit.sock") }

// Lock is the file that the running daemon holds.
func (p Paths) Lock() string { return filepath.Join(p.StateDir, "conduit.lock") }

// Create makes both folders, and closes them to other users if they exist
// already: whoever can reach the socket commands the daemon.
func (p Paths) Create() error {
	for _, dir := range []string{p.ConfigDir, p.StateDir} {
		if err := p.createPrivate(dir); err != nil {
			return fmt.Errorf("create Conduit's folder: %w", err)
		}
	}
	return nil
}

func (p Paths) createPrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	switch {
	case err != nil:
		return err
	case info.Mode().Perm()&0o077 == 0:
		return nil
	case dir == p.Home || dir == "/" || info.Mode()&fs.ModeSticky != 0:
		// Closing such a folder would break other programs.
		return fmt.Errorf("%s is open to other users: set CONDUIT_HOME to a folder for Conduit alone", dir)
	}
	return os.Chmod(dir, 0o700)
}
