package store

import (
	"errors"
	"time"
)

// ReceiptState says how the owner hears of a checkpoint.
type ReceiptState string

// A receipt goes with its turn's answer if it is ready by then, and otherwise apart.
const (
	ReceiptWithAnswer ReceiptState = "with answer"
	ReceiptApart      ReceiptState = "apart"
	ReceiptSent       ReceiptState = "sent"
)

// Changes counts what a turn did to its folder.
type Changes struct {
	Branch  string `json:"branch,omitempty"`
	Files   int    `json:"files"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Commits int    `json:"commits"`
	// Lost counts the paths that no undo brings back, and FirstLost names one.
	Lost      int    `json:"lost,omitempty"`
	FirstLost string `json:"first_lost,omitempty"`
}

// Checkpoint is a folder as it was before and after a turn.
type Checkpoint struct {
	ID           int64
	Conversation int64
	Turn         string // empty while it has only work that ran between turns
	To           Address
	Audience     Audience
	Folder       string
	Title        string // what was asked, in short
	InputUUID    string // the id of the turn's first input in Claude Code's transcript
	// Before and After name snapshots. After is empty while the work goes on.
	Before, After string
	// Late says that the folder could not be recorded when the work ended. After stays empty until it can be.
	Late               bool
	Changes            Changes
	Receipt            ReceiptState
	Undone             bool
	StartedAt, EndedAt time.Time
}

const checkpointColumns = `id, conversation, turn, channel, chat, thread, audience, folder, title, input, before, after, late, changes, receipt, undone, started_at, ended_at`

func (c *Checkpoint) fields() []any {
	return []any{
		&c.ID, &c.Conversation, &c.Turn, &c.To.Channel, &c.To.Chat, &c.To.Thread, &c.Audience, &c.Folder, &c.Title, &c.InputUUID,
		&c.Before, &c.After, &c.Late, asJSON{&c.Changes}, &c.Receipt, &c.Undone, millis{&c.StartedAt}, millis{&c.EndedAt},
	}
}

// AddCheckpoint stores c and sets its id.
func (tx *Tx) AddCheckpoint(c *Checkpoint) error {
	return tx.insert("add a checkpoint", "checkpoints", checkpointColumns, c.fields())
}

// ChangeCheckpoint applies change to the stored row, and returns the result.
func (tx *Tx) ChangeCheckpoint(id int64, change func(*Checkpoint)) (Checkpoint, error) {
	c, err := tx.Checkpoint(id)
	if err != nil {
		return c, err
	}
	change(&c)
	return c, tx.rewrite("save a checkpoint", "checkpoints", checkpointColumns, c.fields())
}

// DeleteCheckpoint deletes one, if it exists.
func (tx *Tx) DeleteCheckpoint(id int64) error {
	return tx.exec("delete a checkpoint", `DELETE FROM checkpoints WHERE id = ?`, id)
}

// Checkpoint finds one by id.
func (r Reader) Checkpoint(id int64) (Checkpoint, error) {
	return one(r, "load a checkpoint", (*Checkpoint).fields, `SELECT `+checkpointColumns+` FROM checkpoints WHERE id = ?`, id)
}

// Checkpoints lists them all, oldest first.
func (r Reader) Checkpoints() ([]Checkpoint, error) {
	return all(r, "list the checkpoints", (*Checkpoint).fields, `SELECT `+checkpointColumns+` FROM checkpoints ORDER BY id`)
}

// LateCheckpoints lists those whose work is over and whose end is yet to be recorded, oldest first.
func (r Reader) LateCheckpoints() ([]Checkpoint, error) {
	return all(r, "list the late checkpoints", (*Checkpoint).fields, `SELECT `+checkpointColumns+` FROM checkpoints WHERE late AND after = '' ORDER BY id`)
}

// MarkOpenCheckpointsLate marks each checkpoint that has no end as Late. It is for start-up, when no work is running.
func (tx *Tx) MarkOpenCheckpointsLate(now time.Time) error {
	return tx.exec("mark the open checkpoints late", `UPDATE checkpoints SET late = 1, ended_at = ? WHERE after = '' AND NOT late`, now.UnixMilli())
}

// CheckpointsWithoutReceipt lists those of a conversation that the owner has not heard of, oldest first.
func (r Reader) CheckpointsWithoutReceipt(conversation int64) ([]Checkpoint, error) {
	return all(r, "list the receipts to send", (*Checkpoint).fields,
		`SELECT `+checkpointColumns+` FROM checkpoints WHERE conversation = ? AND receipt != 'sent' ORDER BY id`, conversation)
}

// StandingCheckpoints lists the ended ones that are not undone, newest first. It has those of a
// conversation, and those of the jobs that answer in its chat.
func (r Reader) StandingCheckpoints(c Conversation) ([]Checkpoint, error) {
	return all(r, "list the checkpoints", (*Checkpoint).fields,
		`SELECT `+checkpointColumns+` FROM checkpoints
		 WHERE after != '' AND NOT undone AND audience >= ? AND (conversation = ? OR channel = ? AND chat = ? AND thread = ?) ORDER BY id DESC`,
		c.Audience(), c.ID, c.Address.Channel, c.Address.Chat, c.Address.Thread)
}

// PruneCheckpoints deletes the checkpoints that ended before cutoff, and the undos that were
// offered before it. What an undo is in the middle of stays.
func (tx *Tx) PruneCheckpoints(cutoff time.Time) error {
	return errors.Join(
		tx.exec("prune the undos", `DELETE FROM undos WHERE offered_at < ? AND state NOT IN ('undoing', 'redoing')`, cutoff.UnixMilli()),
		tx.exec("prune the checkpoints", `DELETE FROM checkpoints WHERE (after != '' OR late) AND ended_at < ?
			AND id NOT IN (SELECT value FROM undos, json_each(undos.checkpoints) WHERE state IN ('undone', 'undoing', 'redoing'))`, cutoff.UnixMilli()))
}

// ForgetCheckpoints deletes every checkpoint and undo. It is for a restored database, which comes without their files.
func (tx *Tx) ForgetCheckpoints() error {
	return errors.Join(tx.exec("forget the undos", `DELETE FROM undos`), tx.exec("forget the checkpoints", `DELETE FROM checkpoints`))
}
