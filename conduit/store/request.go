package store

import (
	"encoding/json"
	"time"
)

// RequestState is where a request stands.
type RequestState string

// A Pending request has a caller waiting. A Lapsed one no longer has, but can still be
// answered. The others are final.
const (
	Pending   RequestState = "pending"
	Lapsed    RequestState = "lapsed"
	Allowed   RequestState = "allowed"
	Denied    RequestState = "denied"
	Withdrawn RequestState = "withdrawn"
)

// Open says whether the request can still be answered.
func (s RequestState) Open() bool { return s == Pending || s == Lapsed }

// ToolCall is what an agent wants to do, and where.
type ToolCall struct {
	Tool   string          `json:"tool"`
	Input  json.RawMessage `json:"input,omitempty"`
	Folder string          `json:"folder,omitempty"` // the project
	Cwd    string          `json:"cwd,omitempty"`    // where its shell stands
	Mode   string          `json:"mode,omitempty"`   // the permission mode
	Job    string          `json:"task,omitempty"`   // the name of the unattended job that makes the call
	// HasSandbox means that the caller's commands run in Conduit's sandbox, unless they are let out.
	HasSandbox bool `json:"sandbox,omitempty"`
	// Commands are those that were running in the sandbox when it asked for a host, or that a skill will run.
	Commands []string `json:"commands,omitempty"`
	// Fingerprint identifies what was found when the call was checked, such as the file that it would change.
	Fingerprint string `json:"seal,omitempty"`
	// Terminal is set if no child of Conduit's makes the call.
	Terminal *TerminalCaller `json:"desk,omitempty"`
}

// Decision says how a request left the Pending state.
type Decision struct {
	By    string          `json:"by,omitempty"`    // who or what decided, as a phrase
	Words string          `json:"words,omitempty"` // what the owner typed
	Input json.RawMessage `json:"input,omitempty"` // replaces the call's input
	Mode  string          `json:"mode,omitempty"`  // the permission mode to go on in
	// InSandbox keeps an allowed command inside. One that the owner allows has full rights.
	InSandbox bool `json:"in_sandbox,omitempty"`
	Late      bool `json:"late,omitempty"` // it came after the request had lapsed
}

// Request is anything that waits for the owner's decision.
type Request struct {
	ID           string
	Conversation int64 // zero when the caller is not one of Conduit's children
	Turn         string
	Kind         string    // which presenter draws it
	Source       string    // who asks, for people to read
	To           []Address // where its cards are
	Audience     Audience  // who can read its caller's conversation, and so may read its cards
	Call         ToolCall
	Card         json.RawMessage // the presenter's own state
	State        RequestState
	Decision     Decision
	Deadline     time.Time // zero to wait for ever
	AllowLate    bool      // whether the deadline allows it instead of letting it lapse
	CreatedAt    time.Time
}

const requestColumns = `id, conversation, turn, kind, source, addresses, audience, call, card, state, decision, deadline, allow_late, created_at`

func (q *Request) fields() []any {
	return []any{
		&q.ID, &q.Conversation, &q.Turn, &q.Kind, &q.Source, asJSON{&q.To}, &q.Audience, asJSON{&q.Call}, asJSON{&q.Card},
		&q.State, asJSON{&q.Decision}, millis{&q.Deadline}, &q.AllowLate, millis{&q.CreatedAt},
	}
}

// PutRequest stores q.
func (tx *Tx) PutRequest(q Request) error {
	return tx.put("save a request", "requests", requestColumns, q.fields())
}

// Request finds one by id.
func (r Reader) Request(id string) (Request, error) {
	return one(r, "load a request", (*Request).fields, `SELECT `+requestColumns+` FROM requests WHERE id = ?`, id)
}

// Requests lists those in one state, oldest first.
func (r Reader) Requests(state RequestState) ([]Request, error) {
	return all(r, "list the requests", (*Request).fields, `SELECT `+requestColumns+` FROM requests WHERE state = ? ORDER BY created_at`, state)
}
