package store

import (
	"encoding/json"
	"time"
)

// UndoState is how far an undo has got.
type UndoState string

// While one is Undoing or Redoing, its Plan is being applied, and a start after a crash goes on with that.
const (
	UndoOffered UndoState = "offered"
	Undoing     UndoState = "undoing"
	Undone      UndoState = "undone"
	Redoing     UndoState = "redoing"
	UndoClosed  UndoState = "closed" // it was cancelled or redone
)

// History names the history that a conversation's next child resumes.
type History struct {
	Session  string `json:"session,omitempty"`
	Answered bool   `json:"answered,omitempty"`
	Fork     bool   `json:"fork,omitempty"`
	ResumeAt string `json:"resume_at,omitempty"`
}

// History is the part of the row that names its history.
func (c Conversation) History() History {
	return History{Session: c.Session, Answered: c.Answered, Fork: c.Fork, ResumeAt: c.ResumeAt}
}

// SetHistory has the conversation go on from h. The zero value starts a new session.
func (c *Conversation) SetHistory(h History) {
	c.Session, c.Answered, c.Fork, c.ResumeAt = h.Session, h.Answered, h.Fork, h.ResumeAt
	c.Worktree = "" // The next child says if that history goes on in one.
}

// Rewind is a change of a conversation's history.
type Rewind struct {
	From History `json:"from"`
	To   History `json:"to"`
}

// Undo is an offer to take some turns back.
type Undo struct {
	ID          string
	To          Address // where its card is
	Audience    Audience
	Checkpoints []int64 // of one conversation and folder, oldest first
	Folder      string
	State       UndoState
	Plan        json.RawMessage // while it is being applied
	// Before and After name the snapshots around the undo itself, which a redo takes back.
	Before, After string
	Rewind        *Rewind // set if it takes the turns out of the history too
	OfferedAt     time.Time
}

const undoColumns = `id, address, audience, checkpoints, folder, state, plan, before, after, rewind, offered_at`

func (u *Undo) fields() []any {
	return []any{
		&u.ID, asJSON{&u.To}, &u.Audience, asJSON{&u.Checkpoints}, &u.Folder, &u.State, asJSON{&u.Plan},
		&u.Before, &u.After, asJSON{&u.Rewind}, millis{&u.OfferedAt},
	}
}

// PutUndo stores u, new or not.
func (tx *Tx) PutUndo(u Undo) error { return tx.put("save an undo", "undos", undoColumns, u.fields()) }

// Undo finds one by id.
func (r Reader) Undo(id string) (Undo, error) {
	return one(r, "load an undo", (*Undo).fields, `SELECT `+undoColumns+` FROM undos WHERE id = ?`, id)
}

// Undos lists those that are being applied or can be redone.
func (r Reader) Undos() ([]Undo, error) {
	return all(r, "list the undos", (*Undo).fields, `SELECT `+undoColumns+` FROM undos WHERE state IN ('undoing', 'undone', 'redoing') ORDER BY offered_at`)
}
