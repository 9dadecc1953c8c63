package store

import "time"

// TerminalCaller describes a caller that is not one of Conduit's children: a terminal session or a script.
type TerminalCaller struct {
	Host    string `json:"host,omitempty"`    // set if it is on another machine
	Home    string `json:"home,omitempty"`    // the home folder there
	Session int64  `json:"session,omitempty"` // the TerminalSession that replies can reach
	Agent   string `json:"agent,omitempty"`   // the subagent that asks
	// HasDialog says that the same question is on its screen, so that it can be handed back.
	HasDialog   bool   `json:"has_dialog,omitempty"`
	Recent      []Said `json:"recent,omitempty"`
	ShowsRecent bool   `json:"shows_recent,omitempty"`
}

// Said is one message of a terminal session.
type Said struct {
	Role string `json:"role"` // user or assistant
	Text string `json:"text"`
}

// TerminalState is where a terminal session stands.
type TerminalState string

// An idle session is at its prompt, where no hook runs until somebody types.
const (
	TerminalWorking TerminalState = "working"
	TerminalIdle    TerminalState = "idle"
	TerminalEnded   TerminalState = "ended"
)

// TerminalSession is a Claude Code session that the owner started themselves.
type TerminalSession struct {
	ID     int64         `json:"-"`
	Host   string        `json:"host,omitempty"` // empty for this machine
	Name   string        `json:"session"`        // Claude Code's id for it
	Folder string        `json:"folder"`
	Mode   string        `json:"mode,omitempty"` // empty to follow its project
	State  TerminalState `json:"state"`
	SeenAt time.Time     `json:"seen_at"`
	Doing  TerminalWork  `json:"-"`
}

// TerminalWork is what the board shows of a terminal session. Its texts are short, and their secrets are blanked.
type TerminalWork struct {
	Asked  string    `json:"asked,omitempty"`
	Result string    `json:"result,omitempty"`
	Dialog string    `json:"dialog,omitempty"` // what its terminal is asking, if anything
	Agent  string    `json:"agent,omitempty"`  // the subagent whose dialog that is
	Since  time.Time `json:"since,omitzero"`   // when its state or its dialog last changed
}

const terminalSessionColumns = `id, host, name, folder, mode, state, seen_at, doing`

func (s *TerminalSession) fields() []any {
	return []any{&s.ID, &s.Host, &s.Name, &s.Folder, &s.Mode, &s.State, millis{&s.SeenAt}, asJSON{&s.Doing}}
}

// PutTerminalSession stores s, and sets its id if it is new.
func (tx *Tx) PutTerminalSession(s *TerminalSession) error {
	if s.ID == 0 {
		return tx.insert("add a terminal session", "terminal_sessions", terminalSessionColumns, s.fields())
	}
	return tx.rewrite("save a terminal session", "terminal_sessions", terminalSessionColumns, s.fields())
}

// TerminalSession finds one by id.
func (r Reader) TerminalSession(id int64) (TerminalSession, error) {
	return one(r, "load a terminal session", (*TerminalSession).fields, `SELECT `+terminalSessionColumns+` FROM terminal_sessions WHERE id = ?`, id)
}

// TerminalSessionNamed finds one by its machine and Claude Code's id.
func (r Reader) TerminalSessionNamed(host, name string) (TerminalSession, error) {
	return one(r, "find a terminal session", (*TerminalSession).fields,
		`SELECT `+terminalSessionColumns+` FROM terminal_sessions WHERE host = ? AND name = ?`, host, name)
}

// TerminalSessions lists those that have not ended, latest first.
func (r Reader) TerminalSessions() ([]TerminalSession, error) {
	return all(r, "list the terminal sessions", (*TerminalSession).fields,
		`SELECT `+terminalSessionColumns+` FROM terminal_sessions WHERE state != 'ended' ORDER BY seen_at DESC, id DESC`)
}

// ClearTerminalModes has every session follow its project again.
func (tx *Tx) ClearTerminalModes() error {
	return tx.exec("clear the terminal sessions' modes", `UPDATE terminal_sessions SET mode = '' WHERE mode != ''`)
}

// PruneTerminalSessions deletes those last heard from before cutoff, unless a message waits for them.
func (tx *Tx) PruneTerminalSessions(cutoff time.Time) error {
	return tx.exec("prune the terminal sessions",
		`DELETE FROM terminal_sessions WHERE seen_at < ? AND id NOT IN (SELECT session FROM terminal_messages)`, cutoff.UnixMilli())
}

// TerminalMessage is what the owner has written to a terminal session, until a hook takes it.
type TerminalMessage struct {
	ID      int64
	Session int64
	Agent   string // the subagent that it is for, if any
	Text    string
	From    Address
	Message string // its id there
}

const terminalMessageColumns = `id, session, agent, text, address, message`

func (m *TerminalMessage) fields() []any {
	return []any{&m.ID, &m.Session, &m.Agent, &m.Text, asJSON{&m.From}, &m.Message}
}

// AddTerminalMessage stores m and sets its id.
func (tx *Tx) AddTerminalMessage(m *TerminalMessage) error {
	return tx.insert("store a message for a terminal session", "terminal_messages", terminalMessageColumns, m.fields())
}

// TerminalMessages lists them all, oldest first.
func (r Reader) TerminalMessages() ([]TerminalMessage, error) {
	return all(r, "list the messages for terminal sessions", (*TerminalMessage).fields, `SELECT `+terminalMessageColumns+` FROM terminal_messages ORDER BY id`)
}

// RemoveTerminalMessage deletes one.
func (tx *Tx) RemoveTerminalMessage(id int64) error {
	return tx.exec("remove a message for a terminal session", `DELETE FROM terminal_messages WHERE id = ?`, id)
}
