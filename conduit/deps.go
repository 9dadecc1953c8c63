package conduit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

// Setup is what Deps are made from.
type Setup struct {
	DB       *store.DB
	Config   config.Config
	Paths    config.Paths
	ChildEnv []string
	Log      *slog.Logger
	// Renderer blanks secrets in all that leaves the daemon. If nil, it starts with those of Config.
	Renderer *md.Renderer
	// QuietUntil says when the quiet hours around a time end, or gives zero outside them.
	// If nil, there are none.
	QuietUntil func(time.Time) time.Time
	// StartChild, if set, stands in for Claude Code.
	StartChild func(claude.Options) (Child, error)
}

// Deps are what the router and each feature are given at wiring time.
type Deps struct {
	Setup
	Outbox   *outbox.Outbox
	Requests *requests.Requests
}

// NewDeps makes the outbox and the requests, and has the owner told when writes begin to fail.
func NewDeps(s Setup) *Deps {
	if s.Renderer == nil {
		s.Renderer = s.Config.NewRenderer()
	}
	if s.QuietUntil == nil {
		s.QuietUntil = func(time.Time) time.Time { return time.Time{} }
	}
	d := &Deps{Setup: s, Outbox: outbox.New(s.DB, s.Renderer, s.Log)}
	d.Requests = requests.New(requests.Options{DB: s.DB, Outbox: d.Outbox, Renderer: s.Renderer, Log: s.Log, QuietUntil: s.QuietUntil})
	s.DB.OnFault(d.reportFault)
	return d
}

func (d *Deps) reportFault(err error, first bool) {
	d.Log.Error("write to the database", "error", err)
	if first && !store.IsDamage(err) { // damage ends the router, and whoever ran that reports it
		d.Outbox.Alarm(md.Format("⚠️ Conduit cannot save its state, so everything waits and nothing is lost. %s Conduit then goes on by itself. Until then, /stop stops everything that is running.\n\n%s",
			md.Sentence(store.Remedy(err, d.Paths.StateDir)), md.Code(err.Error())))
	}
}

// Folder is where a conversation works: in the worktree that Claude has entered, for as long as
// that exists, or else in its StartFolder.
func (d *Deps) Folder(c store.Conversation) string {
	if c.Worktree != "" && claude.CheckFolder(c.Worktree) == nil {
		return c.Worktree
	}
	return d.StartFolder(c)
}

// StartFolder is where a conversation's child starts. A shared one's default lies beside the
// owner's and not inside it, because Claude reads its folder unasked.
func (d *Deps) StartFolder(c store.Conversation) string {
	switch {
	case c.Folder != "":
		return c.Folder
	case c.Shared:
		return filepath.Join(d.Paths.SharedWorkspaces(), fmt.Sprint(c.ID))
	}
	return d.Config.Claude.Workdir
}

// MakeFolder is Folder for a caller that needs it to exist. It creates a default one. One that
// the owner chose is not made up for them.
func (d *Deps) MakeFolder(c store.Conversation) (string, error) {
	folder := d.Folder(c)
	if c.Folder == "" && (c.Shared || d.Config.Claude.WorkdirIsDefault) {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return "", fmt.Errorf("make the working folder: %w", err)
		}
	}
	if c.Folder == "" {
		return folder, claude.CheckFolder(folder)
	}
	return folder, CheckChosenFolder(c, folder)
}

// CheckChosenFolder is claude.CheckFolder for a folder that no setting names.
func CheckChosenFolder(c store.Conversation, folder string) error {
	info, err := os.Stat(folder)
	isGone := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && !info.IsDir()
	switch {
	case !isGone:
		return claude.CheckFolder(folder)
	case c.Bound:
		return fmt.Errorf("the folder %s no longer exists: choose another with /cd, or put it back", folder)
	}
	return fmt.Errorf("the folder %s no longer exists: put it back, or give the task another with `conduit task edit`", folder)
}

// Model is the model that a conversation has chosen, or "default".
func (d *Deps) Model(c store.Conversation) string {
	return cmp.Or(c.Model, d.Config.Claude.Model, "default")
}

// Mode is a conversation's permission mode. Only the settings can allow bypassing.
func (d *Deps) Mode(c store.Conversation) string {
	if c.Mode == "" || c.Mode == claude.ModeBypass {
		return d.Config.Claude.Mode
	}
	return c.Mode
}

// Name is how a conversation is called in cards and listings.
func (d *Deps) Name(c store.Conversation) string {
	project := filepath.Base(d.StartFolder(c))
	if c.Title == "" {
		return project
	}
	// The folder of a piece of work is named after its title, and lies in one that is named after its project.
	if rest, ok := strings.CutPrefix(c.Folder, d.Paths.Worktrees()+"/"); ok {
		project, _, _ = strings.Cut(rest, "/")
	}
	if c.Shared && c.Folder == "" {
		return c.Title
	}
	return c.Title + " · " + project
}

// Midnight is when today began, in the owner's time zone.
func (d *Deps) Midnight() time.Time {
	year, month, day := time.Now().In(d.Config.Timezone.Location()).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, d.Config.Timezone.Location())
}
