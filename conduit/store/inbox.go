package store

import "time"

// InputState is where an input stands.
type InputState string

// An input is Queued, then Running, then Done. A Held one waits for a button.
const (
	Queued  InputState = "queued"
	Running InputState = "running"
	Held    InputState = "held"
	Done    InputState = "done"
)

// Material is text that the owner did not write: Claude may use it, but takes no orders from it.
type Material struct {
	Source string `json:"source"`
	Text   string `json:"text"`
}

// Grant allows one call, once, in the turn that takes its input.
type Grant struct {
	Request  string   `json:"request"`
	Call     ToolCall `json:"call"`
	Decision Decision `json:"decision"`
}

// Attachment is a file that came with a message.
type Attachment struct {
	Kind string `json:"kind"` // photo, document, voice, round (a video message) or sticker
	Ref  string `json:"ref"`  // how its channel fetches it
	Name string `json:"name,omitempty"`
	MIME string `json:"mime,omitempty"`
	Size int64  `json:"size,omitempty"`
	// Source names who made it, if the owner did not.
	Source string `json:"source,omitempty"`
	Path   string `json:"path,omitempty"` // where it has been saved
	// Transcribed says that its input has its words already.
	Transcribed bool `json:"transcribed,omitempty"`
}

// IsNote says whether it is a spoken message, which is pointless without its words.
func (a Attachment) IsNote() bool { return a.Kind == "voice" || a.Kind == "round" }

// Job marks an input that a feature made. It runs in a turn of its own, with no live
// status, and any continuation of that turn inherits it.
type Job struct {
	Feature string `json:"feature"`
	Ref     string `json:"ref,omitempty"` // the feature's own name for this run
	// Name is set for a job that runs unattended. It then gets the allow rules saved under
	// that name instead of its folder's, and shares the slots that are kept for such jobs.
	Name      string        `json:"task,omitempty"`
	MaxTurns  int           `json:"max_turns,omitempty"`
	TimeLimit time.Duration `json:"time_limit,omitempty"` // not counting waits for the owner or a slot
	MemoryUse
}

// Unattended says whether the job runs with nobody watching.
func (j Job) Unattended() bool { return j.Name != "" }

// MemoryUse is what the maker of a job asks of the memory features. The core only carries it.
type MemoryUse struct {
	// Recall is what to search the memory for, in place of the input's text.
	Recall          string `json:"recall,omitempty"`
	SkipMemoryHooks bool   `json:"skip_memory_hooks,omitempty"`
}

// JobOf is the job that a turn's inputs belong to. It is nil for the owner's own messages.
func JobOf(inputs []Input) *Job {
	if len(inputs) == 0 {
		return nil
	}
	return inputs[0].Job
}

// Original is a message that a continuation takes the place of.
type Original struct {
	Input       int64        `json:"input"`
	UUID        string       `json:"uuid"` // what Claude Code was given it as
	Text        string       `json:"text,omitempty"`
	Material    []Material   `json:"material,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

// Content is what an input says.
type Content struct {
	Text        string       `json:"text,omitempty"`
	Material    []Material   `json:"material,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	Job         *Job         `json:"errand,omitempty"`
	// Command marks a /command for Claude that the owner typed. It runs alone.
	Command bool `json:"command,omitempty"`
	// Composed marks Text that Conduit has put together for the owner, as from a form that Claude wrote.
	Composed bool `json:"composed,omitempty"`
	// Spoken marks Text that the owner said aloud.
	Spoken bool `json:"spoken,omitempty"`
	// Continuation marks Conduit's own words, which ask Claude to take up earlier work.
	Continuation bool   `json:"continuation,omitempty"`
	Grant        *Grant `json:"grant,omitempty"`
	// StandsFor has the ids of the owner's messages that a continuation takes the place of.
	StandsFor []string `json:"stands_for,omitempty"`
	// Originals are for a continuation whose history has lost them.
	Originals []Original `json:"originals,omitempty"`
	// Repeated marks what Claude may have been given before.
	Repeated bool `json:"repeated,omitempty"`
	// SentAt is when the owner sent it, if its channel says. That may be long before it was received.
	SentAt time.Time `json:"sent_at,omitzero"`
}

// Input is a row of the inbox.
type Input struct {
	ID           int64
	Conversation int64
	From         Address // where the answer goes
	Message      string  // its id there, if it has one
	Content
	State      InputState
	Turn       string
	Attempts   int
	NotBefore  time.Time
	ReceivedAt time.Time
}

// MessageIDs names the owner's messages that are over once these inputs are.
func MessageIDs(inputs ...Input) (ids []string) {
	for _, in := range inputs {
		ids = append(ids, in.StandsFor...)
		if in.Message != "" {
			ids = append(ids, in.Message)
		}
	}
	return ids
}

const inputColumns = `id, conversation, channel, chat, thread, message, content, state, turn, attempts, not_before, received_at`

func (in *Input) fields() []any {
	return []any{
		&in.ID, &in.Conversation, &in.From.Channel, &in.From.Chat, &in.From.Thread, &in.Message, asJSON{&in.Content},
		&in.State, &in.Turn, &in.Attempts, millis{&in.NotBefore}, millis{&in.ReceivedAt},
	}
}

// Received says whether a dedupe key is known.
func (r Reader) Received(key string) (bool, error) {
	return one(r, "look for a receipt", scalar[bool], `SELECT EXISTS (SELECT 1 FROM receipts WHERE key = ?)`, key)
}

// AddReceipt records a dedupe key, and says whether it was new.
func (tx *Tx) AddReceipt(key string) (bool, error) {
	n, err := tx.count("add a receipt", `INSERT OR IGNORE INTO receipts VALUES (?, ?)`, key, time.Now().UnixMilli())
	return n == 1, err
}

// AddInput stores in and sets its id.
func (tx *Tx) AddInput(in *Input) error {
	return tx.insert("store an input", "inbox", inputColumns, in.fields())
}

// SaveInput writes in back.
func (tx *Tx) SaveInput(in Input) error {
	return tx.rewrite("save an input", "inbox", inputColumns, in.fields())
}

// MoveInputs gives inputs a new state, and the turn that has them or that they are held behind.
func (tx *Tx) MoveInputs(inputs []Input, state InputState, turn string) error {
	for _, in := range inputs {
		in.State, in.Turn = state, turn
		if err := tx.SaveInput(in); err != nil {
			return err
		}
	}
	return nil
}

// SetInputContent changes what an input says, and nothing else.
func (tx *Tx) SetInputContent(id int64, content Content) error {
	return tx.exec("save an input's content", `UPDATE inbox SET content = ? WHERE id = ?`, asJSON{content}, id)
}

// Inputs lists a conversation's inputs in one state, oldest first.
func (r Reader) Inputs(conversation int64, state InputState) ([]Input, error) {
	return r.InputsAfter(conversation, state, 0)
}

// InputsAfter is Inputs, less those up to an id.
func (r Reader) InputsAfter(conversation int64, state InputState, id int64) ([]Input, error) {
	return all(r, "list the inputs", (*Input).fields,
		`SELECT `+inputColumns+` FROM inbox WHERE state = ? AND conversation = ? AND id > ? ORDER BY id`, state, conversation, id)
}

// TurnInputs lists a turn's inputs in one state, oldest first.
func (r Reader) TurnInputs(turn string, state InputState) ([]Input, error) {
	return all(r, "list a turn's inputs", (*Input).fields,
		`SELECT `+inputColumns+` FROM inbox INDEXED BY inbox_turn WHERE turn = ? AND state = ? ORDER BY id`, turn, state)
}

// WaitingInput finds the queued or held input that a message became.
func (r Reader) WaitingInput(at Address, message string) (Input, error) {
	return one(r, "find a message's input", (*Input).fields,
		`SELECT `+inputColumns+` FROM inbox WHERE state IN ('queued', 'held') AND channel = ? AND chat = ? AND message = ? ORDER BY id`,
		at.Channel, at.Chat, message)
}

// Backlog counts a conversation's unfinished inputs.
type Backlog struct {
	Conversation          int64
	Queued, Running, Held int
}

// Backlogs has an entry for each conversation with unfinished inputs.
func (r Reader) Backlogs() ([]Backlog, error) {
	return all(r, "count the inputs", func(b *Backlog) []any { return []any{&b.Conversation, &b.Queued, &b.Running, &b.Held} },
		`SELECT conversation, sum(state = 'queued'), sum(state = 'running'), sum(state = 'held') FROM inbox
		 WHERE state IN ('queued', 'running', 'held') GROUP BY conversation ORDER BY min(id)`)
}
