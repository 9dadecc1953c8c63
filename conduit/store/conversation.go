package store

import "time"

// Address is a place where messages are written and shown. Only its channel parses the ids.
type Address struct {
	Channel string `json:"channel"`
	Chat    string `json:"chat"`
	Thread  string `json:"thread,omitempty"`
}

// SameChat says whether two addresses are in one chat, whatever their threads.
func (a Address) SameChat(b Address) bool { return a.Channel == b.Channel && a.Chat == b.Chat }

// Conversation is one line of talk with Claude.
type Conversation struct {
	ID      int64
	Address Address
	Bound   bool // whether messages written at Address reach it
	Title   string
	Shared  bool // whether anyone but the owner can read it
	Session string
	// Answered says that Session has finished a turn, so that its loss is worth telling.
	Answered bool
	// Fork says that Session is somebody else's, and is to be continued as a copy.
	Fork bool
	// ResumeAt, if set, is the message of Session that the copy ends with.
	ResumeAt string
	// FullSession is Session, once the owner has been told that its context is nearly full.
	FullSession string
	// Folder, Model, Effort and Mode are empty for the defaults.
	Folder, Model, Effort, Mode string
	// Worktree, if set, is the one that Claude has entered by itself, and Session goes on in.
	Worktree string
	ActiveAt time.Time
}

const conversationColumns = `id, channel, chat, thread, bound, title, shared, session, answered, fork, resume_at, folder, model, mode, active_at, effort, full_session, worktree`

func (c *Conversation) fields() []any {
	return []any{
		&c.ID, &c.Address.Channel, &c.Address.Chat, &c.Address.Thread, &c.Bound, &c.Title, &c.Shared,
		&c.Session, &c.Answered, &c.Fork, &c.ResumeAt, &c.Folder, &c.Model, &c.Mode, millis{&c.ActiveAt}, &c.Effort, &c.FullSession, &c.Worktree,
	}
}

// Conversation finds one by id.
func (r Reader) Conversation(id int64) (Conversation, error) {
	return one(r, "load a conversation", (*Conversation).fields, `SELECT `+conversationColumns+` FROM conversations WHERE id = ?`, id)
}

// ConversationAt finds the conversation that is bound to an address.
func (r Reader) ConversationAt(a Address) (Conversation, error) {
	return one(r, "find a conversation", (*Conversation).fields,
		`SELECT `+conversationColumns+` FROM conversations WHERE bound AND channel = ? AND chat = ? AND thread = ?`, a.Channel, a.Chat, a.Thread)
}

// Conversations lists them all, the most recently active first.
func (r Reader) Conversations() ([]Conversation, error) {
	return all(r, "list the conversations", (*Conversation).fields, `SELECT `+conversationColumns+` FROM conversations ORDER BY active_at DESC`)
}

// LatestConversation is the bound conversation that was active last.
func (r Reader) LatestConversation() (Conversation, error) {
	return one(r, "find the latest conversation", (*Conversation).fields,
		`SELECT `+conversationColumns+` FROM conversations WHERE bound ORDER BY active_at DESC LIMIT 1`)
}

// AddConversation stores c and sets its id.
func (tx *Tx) AddConversation(c *Conversation) error {
	return tx.insert("add a conversation", "conversations", conversationColumns, c.fields())
}

// ChangeConversation applies change to the stored row, and returns the result.
func (tx *Tx) ChangeConversation(id int64, change func(*Conversation)) (Conversation, error) {
	c, err := tx.Conversation(id)
	if err != nil {
		return c, err
	}
	before := c
	change(&c)
	if c == before {
		return c, nil
	}
	return c, tx.rewrite("save a conversation", "conversations", conversationColumns, c.fields())
}

// MoveChat follows a chat that has been given a new id.
func (tx *Tx) MoveChat(channel, from, to string) error {
	// Message ids do not carry over.
	for _, table := range []string{"inbox", "outbox"} {
		if err := tx.exec("move a chat", `UPDATE `+table+` SET message = '' WHERE channel = ? AND chat = ?`, channel, from); err != nil {
			return err
		}
	}
	// OR IGNORE: where the new chat has a conversation already, that one stays.
	for _, table := range []string{"conversations", "inbox", "turns", "outbox", "posts", "views", "checkpoints", "step_lists"} {
		if err := tx.exec("move a chat", `UPDATE OR IGNORE `+table+` SET chat = ? WHERE channel = ? AND chat = ?`, to, channel, from); err != nil {
			return err
		}
	}
	return tx.exec("move a chat", `DELETE FROM sent WHERE channel = ? AND chat = ?`, channel, from)
}
