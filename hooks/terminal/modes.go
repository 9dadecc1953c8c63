package terminal

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit/store"
)

// Mode says where a terminal session's requests go.
type Mode string

// Inherit is no mode of its own: a session then follows its project, and a project the global mode.
const (
	Inherit  Mode = ""
	Local    Mode = "local"
	Remote   Mode = "remote"
	ReadOnly Mode = "readonly"
)

// ParseMode takes a mode's name, or the word that switches to it.
func ParseMode(word string) (Mode, error) {
	switch strings.ToLower(strings.NewReplacer("-", "", "_", "", " ", "").Replace(word)) {
	case "on", "remote":
		return Remote, nil
	case "off", "local":
		return Local, nil
	case "readonly":
		return ReadOnly, nil
	case "inherit", "unset":
		return Inherit, nil
	}
	return "", fmt.Errorf("%q is not a mode: use on, off, readonly or inherit", word)
}

// Toggled is what a bare afk switches to.
func (m Mode) Toggled() Mode {
	if m == Local {
		return Remote
	}
	return Local
}

// Describe names a mode and says what it does.
func (m Mode) Describe() string {
	switch m {
	case Remote:
		return "remote (requests and follow-ups go to Telegram)"
	case ReadOnly:
		return "read-only (notices go to Telegram, and nothing waits)"
	}
	return "local (the terminal prompts as usual)"
}

// KeyboardHint is said with every switch to remote mode.
const KeyboardHint = "A session that has finished now waits for your reply, and holds what you type. " +
	"To get the keyboard back, press Esc in Claude Code, or switch off: `conduit afk off` in another terminal, or /afk off in Telegram."

const modesVar = "afk_modes"

// Modes holds the global mode and the projects' own. A session's own is in its row.
type Modes struct {
	Global   Mode      `json:"mode"`
	Projects []Project `json:"projects"`
}

// Project is a folder, with all that is inside it, that has a mode of its own.
type Project struct {
	Host   string `json:"host,omitempty"`
	Folder string `json:"folder"`
	Mode   Mode   `json:"mode"`
}

func (p Project) String() string {
	if p.Host != "" {
		return p.Host + ":" + p.Folder
	}
	return p.Folder
}

// LoadModes reads them. It needs no daemon.
func LoadModes(db store.Reader) (Modes, error) {
	modes := Modes{Global: Local, Projects: []Project{}}
	err := db.Var(modesVar, &modes)
	return modes, err
}

// In is the mode of the innermost project that holds a folder, or else the global one.
func (m Modes) In(host, folder string) Mode {
	best := Project{Mode: m.Global}
	for _, p := range m.Projects {
		if p.Host == host && len(p.Folder) > len(best.Folder) && strings.HasPrefix(folder+"/", strings.TrimSuffix(p.Folder, "/")+"/") {
			best = p
		}
	}
	return best.Mode
}

func (m Modes) of(session store.TerminalSession) Mode {
	return cmp.Or(Mode(session.Mode), m.In(session.Host, session.Folder))
}

func modeOf(db store.Reader, session store.TerminalSession) (Mode, error) {
	modes, err := LoadModes(db)
	return modes.of(session), err
}

// Switch is a change of mode: for Session if that is set, else for Folder if that is, else global.
type Switch struct {
	Mode         Mode
	Session      int64
	Host, Folder string
	Everywhere   bool // a global switch that also removes every project's and session's own mode
}

// Apply stores the change. A running daemon must then be told, with ModesChanged.
func (sw Switch) Apply(tx *store.Tx) error {
	if sw.Session != 0 {
		session, err := tx.TerminalSession(sw.Session)
		if err != nil {
			return err
		}
		session.Mode = string(sw.Mode)
		return tx.PutTerminalSession(&session)
	}
	modes, err := LoadModes(tx.Reader)
	if err != nil {
		return err
	}
	switch {
	case sw.Folder != "":
		modes.Projects = slices.DeleteFunc(modes.Projects, func(p Project) bool { return p.Host == sw.Host && p.Folder == sw.Folder })
		if sw.Mode != Inherit {
			modes.Projects = append(modes.Projects, Project{sw.Host, sw.Folder, sw.Mode})
		}
		if len(modes.Projects) > 1000 {
			return errors.New("1,000 projects have a mode of their own already: clear them with `conduit afk off --all`")
		}
	case sw.Mode == Inherit:
		return errors.New("only a project or a session can inherit its mode")
	default:
		modes.Global = sw.Mode
	}
	if sw.Everywhere {
		modes.Projects = []Project{}
		if err := tx.ClearTerminalModes(); err != nil {
			return err
		}
	}
	return tx.SetVar(modesVar, modes)
}

// Aim points the switch at the one known project or running session that name stands for:
// a folder's path or last part, or the start of a session's id.
func (sw *Switch) Aim(db store.Reader, name string) error {
	modes, err1 := LoadModes(db)
	sessions, err2 := db.TerminalSessions()
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	var found []Switch
	offer := func(matches bool, target Switch) {
		target.Mode = sw.Mode
		if matches && !slices.Contains(found, target) {
			found = append(found, target)
		}
	}
	projects := modes.Projects
	for _, session := range sessions {
		projects = append(projects, Project{Host: session.Host, Folder: session.Folder})
		offer(len(name) >= 4 && strings.HasPrefix(strings.ToLower(session.Name), strings.ToLower(name)), Switch{Session: session.ID})
	}
	for _, p := range projects {
		offer(p.Folder != "" && (p.String() == name || strings.EqualFold(filepath.Base(p.Folder), name)), Switch{Host: p.Host, Folder: p.Folder})
	}
	switch len(found) {
	case 0:
		return fmt.Errorf("no project or running session is called %q", name)
	case 1:
		*sw = found[0]
		return nil
	}
	return fmt.Errorf("%q could be several projects or sessions: give a full path, or more of the id", name)
}
