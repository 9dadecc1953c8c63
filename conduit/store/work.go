package store

import (
	"time"

	"conduit/conduit/git"
)

// WorkState says how far a piece of work has got.
type WorkState string

// The states that end in "ing" are stored before a step begins, so that it can be taken up after a crash.
const (
	WorkStarting  WorkState = "starting"
	WorkOpen      WorkState = "open"
	WorkClosing   WorkState = "closing"
	WorkClosed    WorkState = "closed"
	WorkReopening WorkState = "reopening"
)

// WorkOutcome says how a piece of work has ended.
type WorkOutcome string

// The outcomes.
const (
	Merged    WorkOutcome = "merged"
	Published WorkOutcome = "published"
	Discarded WorkOutcome = "discarded"
)

// Work is a task with a worktree and a branch of its own, or a topic, or both.
type Work struct {
	ID        string    `json:"-"`
	State     WorkState `json:"-"`
	ChangedAt time.Time `json:"-"`

	Request      string  `json:"request"` // identifies the command or the tap that started it
	Title        string  `json:"title"`
	Conversation int64   `json:"conversation,omitempty"`
	Topic        Address `json:"topic,omitzero"` // zero if its conversation was there before

	// The rest is zero outside a repository.
	Origin   git.Tree `json:"origin,omitzero"`   // the checkout that it came from
	Worktree git.Tree `json:"worktree,omitzero"` // its GitDir is empty until it is made
	Prefix   string   `json:"prefix,omitempty"`  // the conversation's folder, from the top of either
	Branch   string   `json:"branch,omitempty"`
	// IsBranchBorrowed says that the work ended on a Branch that /work did not make, and so never deletes.
	IsBranchBorrowed bool   `json:"is_branch_borrowed,omitempty"`
	Base             string `json:"base,omitempty"`  // the branch that it came from; empty for a detached HEAD
	Start            string `json:"start,omitempty"` // the commit that it came from

	// Card names the message whose buttons count, and Shown has the digests of what they may act on.
	Card  string   `json:"card,omitempty"`
	Shown []string `json:"shown,omitempty"`

	Merging *FastForward `json:"merging,omitempty"` // set while a checkout may be half updated
	Outcome WorkOutcome  `json:"outcome,omitempty"`
	Link    string       `json:"link,omitempty"`   // of its pull request
	History History      `json:"history,omitzero"` // its conversation's, when it was closed
}

// FastForward is the move of a checkout from one commit to a later one.
type FastForward struct {
	Checkout  git.Tree  `json:"checkout"`
	From      string    `json:"from"`
	To        string    `json:"to"`
	StartedAt time.Time `json:"started_at"`
}

const workColumns = `id, state, details, changed_at`

func (w *Work) fields() []any { return []any{&w.ID, &w.State, asJSON{w}, millis{&w.ChangedAt}} }

// Work finds one by id.
func (r Reader) Work(id string) (Work, error) {
	return one(r, "load a piece of work", (*Work).fields, `SELECT `+workColumns+` FROM works WHERE id = ?`, id)
}

// Works lists them all, the most recently changed first.
func (r Reader) Works() ([]Work, error) {
	return all(r, "list the work", (*Work).fields, `SELECT `+workColumns+` FROM works ORDER BY changed_at DESC`)
}

// PutWork stores w, as changed just now.
func (tx *Tx) PutWork(w Work) error {
	w.ChangedAt = time.Now()
	return tx.put("save a piece of work", "works", workColumns, w.fields())
}

// DeleteWork deletes one, if it exists.
func (tx *Tx) DeleteWork(id string) error {
	return tx.exec("delete a piece of work", `DELETE FROM works WHERE id = ?`, id)
}
