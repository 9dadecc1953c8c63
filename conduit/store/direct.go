package store

import (
	"errors"
	"time"

	"conduit/conduit/claude"
)

// DirectState says how far a DirectCommand has got.
type DirectState string

// The first three are those of a /sh, and the last is that of a /btw.
const (
	DirectOffered    DirectState = "offered" // the owner has yet to say which reading of it is meant
	DirectRunning    DirectState = "running"
	DirectBackground DirectState = "background" // its result has been sent, but processes that it started live on
	DirectAsking     DirectState = "asking"
)

// DirectCommand is a /sh or a /btw that is not over yet.
type DirectCommand struct {
	ID           string
	State        DirectState
	Conversation int64
	From         Address
	Message      string // the id of the owner's message, if the result is to be its end
	Folder       string
	Text         string // the command line, or the question
	Family       claude.Family
	ReceivedAt   time.Time
}

const directColumns = `id, state, conversation, address, message, folder, text, family, received_at`

func (c *DirectCommand) fields() []any {
	return []any{&c.ID, &c.State, &c.Conversation, asJSON{&c.From}, &c.Message, &c.Folder, &c.Text, asJSON{&c.Family}, millis{&c.ReceivedAt}}
}

// PutDirectCommand records c.
func (tx *Tx) PutDirectCommand(c DirectCommand) error {
	return tx.put("record a command", "direct_commands", directColumns, c.fields())
}

// DeleteDirectCommand forgets one that is over.
func (tx *Tx) DeleteDirectCommand(id string) error {
	return tx.exec("forget a command", `DELETE FROM direct_commands WHERE id = ?`, id)
}

// OfferedDirectCommand finds one that waits for the owner's choice.
func (r Reader) OfferedDirectCommand(id string) (DirectCommand, error) {
	return one(r, "load a command", (*DirectCommand).fields, `SELECT `+directColumns+` FROM direct_commands WHERE id = ? AND state = ?`, id, DirectOffered)
}

// StartedDirectCommands lists all the others, oldest first.
func (r Reader) StartedDirectCommands() ([]DirectCommand, error) {
	return all(r, "list the running commands", (*DirectCommand).fields,
		`SELECT `+directColumns+` FROM direct_commands WHERE state != ? ORDER BY received_at`, DirectOffered)
}

// OfferPath records the path that buttons name by id.
func (tx *Tx) OfferPath(id, path string) error {
	return tx.put("record a path", "offered_paths", "id, path, offered_at", []any{id, path, time.Now().UnixMilli()})
}

// OfferedPath finds one by id.
func (r Reader) OfferedPath(id string) (string, error) {
	return one(r, "load a path", scalar[string], `SELECT path FROM offered_paths WHERE id = ?`, id)
}

// PruneDirectOffers forgets the commands and the paths that were offered before cutoff.
func (tx *Tx) PruneDirectOffers(cutoff time.Time) error {
	return errors.Join(
		tx.exec("prune the offered commands", `DELETE FROM direct_commands WHERE state = ? AND received_at < ?`, DirectOffered, cutoff.UnixMilli()),
		tx.exec("prune the offered paths", `DELETE FROM offered_paths WHERE offered_at < ?`, cutoff.UnixMilli()))
}
