package store

import "time"

// Button sends Data back when it is pressed, or else opens URL.
type Button struct {
	Label string `json:"label"`
	Data  string `json:"data,omitempty"`
	URL   string `json:"url,omitempty"`
	App   bool   `json:"app,omitempty"` // open URL inside the chat app, where that can be done
	// Copy is what a press puts on the clipboard. A channel that cannot do so leaves the button out.
	Copy  string      `json:"copy,omitempty"`
	Style ButtonStyle `json:"style,omitempty"`
}

// ButtonStyle is a button's colour, for a channel that has colours. Most buttons have none.
type ButtonStyle string

// Success is green, Danger is red and Primary is blue.
const (
	Success ButtonStyle = "success"
	Danger  ButtonStyle = "danger"
	Primary ButtonStyle = "primary"
)

// File is an attachment.
type File struct {
	Name    string `json:"name"`
	Data    []byte `json:"data"`
	Picture bool   `json:"picture,omitempty"` // show it in the chat, where that can be done
	Voice   bool   `json:"voice,omitempty"`   // play it as a voice message, where that can be done
}

// Kind is what a message is, for a channel that shows them differently.
type Kind string

// A Notice is Conduit's own words, and a Remark is what Claude wrote on its way to an Answer.
const (
	Notice    Kind = ""
	Remark    Kind = "remark"
	Answer    Kind = "answer"
	Failure   Kind = "failure"
	Cancelled Kind = "cancelled"
	Card      Kind = "card"
)

// Part is what a channel can show in one message.
type Part struct {
	Body    string     `json:"body,omitempty"`  // in the channel's own markup
	Plain   string     `json:"plain,omitempty"` // for when the markup is refused
	Buttons [][]Button `json:"buttons,omitempty"`
	File    *File      `json:"file,omitempty"`
	Silent  bool       `json:"silent,omitempty"`
	Kind    Kind       `json:"kind,omitempty"`
	Ends    []string   `json:"ends,omitempty"` // the ids of the owner's messages that this is the end of
	// WantsReply opens the reply box on the message. It cannot have buttons too.
	WantsReply bool   `json:"wants_reply,omitempty"`
	Note       string `json:"note,omitempty"` // plain text about the delivery itself
}

// Outgoing is a row of the outbox.
type Outgoing struct {
	ID int64
	To Address
	// Audience is who may read it. The sender checks that just before delivery.
	Audience Audience
	// Tag names a message that may change: the row replaces whatever was sent under it.
	Tag     string
	Message string // or the id of the message to replace
	Remove  bool
	Part    Part
	Reply   ReplyTarget
	Request string // the request that this is a card of
	Doubt   bool   // an earlier try may have arrived
	// Failure is why it could not be delivered. Such a row is kept, and holds up no other.
	Failure  string
	Aside    bool // a failure that only its own Retry button tries again
	QueuedAt time.Time
}

// ReplyTarget is what a reply to a message reaches.
type ReplyTarget struct {
	Conversation int64
	Route        string // a reply handler and its arguments, tried first
}

const outgoingColumns = `id, channel, chat, thread, audience, tag, message, remove, part, conversation, route, request, doubt, failure, aside, queued_at`

func (o *Outgoing) fields() []any {
	return []any{
		&o.ID, &o.To.Channel, &o.To.Chat, &o.To.Thread, &o.Audience, &o.Tag, &o.Message, &o.Remove, asJSON{&o.Part},
		&o.Reply.Conversation, &o.Reply.Route, &o.Request, &o.Doubt, &o.Failure, &o.Aside, millis{&o.QueuedAt},
	}
}

// AddOutgoing queues o, and drops any row under the same tag that it makes stale.
func (tx *Tx) AddOutgoing(o *Outgoing) error {
	if o.Tag != "" {
		if err := tx.exec("drop a stale message", `DELETE FROM outbox WHERE tag = ? AND tag != ''`, o.Tag); err != nil {
			return err
		}
	}
	row := o.withoutData()
	err := tx.insert("queue a message", "outbox", outgoingColumns, row.fields())
	o.ID = row.ID
	if err != nil || o.Part.File == nil {
		return err
	}
	return tx.exec("queue a file", `INSERT INTO outbox_files VALUES (?, ?)`, o.ID, o.Part.File.Data)
}

// withoutData is o as its own row holds it.
func (o Outgoing) withoutData() *Outgoing {
	if file := o.Part.File; file != nil {
		o.Part.File = &File{Name: file.Name, Picture: file.Picture, Voice: file.Voice}
	}
	return &o
}

// SaveOutgoing writes o back, but for its file's data, unless it has been dropped meanwhile.
func (tx *Tx) SaveOutgoing(o Outgoing) error {
	return tx.rewrite("save a queued message", "outbox", outgoingColumns, o.withoutData().fields())
}

// DeleteOutgoing takes a row out of the outbox.
func (tx *Tx) DeleteOutgoing(id int64) error {
	return tx.exec("finish a queued message", `DELETE FROM outbox WHERE id = ?`, id)
}

// NextOutgoing is the oldest row that waits for a chat.
func (r Reader) NextOutgoing(channel, chat string) (Outgoing, error) {
	var data []byte
	o, err := one(r, "read the unsent messages", func(o *Outgoing) []any { return append(o.fields(), &data) },
		`SELECT `+outgoingColumns+`, data FROM outbox LEFT JOIN outbox_files USING (id)
		 WHERE channel = ? AND chat = ? AND failure = '' ORDER BY id LIMIT 1`, channel, chat)
	if o.Part.File != nil {
		o.Part.File.Data = data
	}
	return o, err
}

// CardsUndelivered says whether any part of a request's cards is still in the outbox.
func (r Reader) CardsUndelivered(request string) (bool, error) {
	return one(r, "look for a request's cards", scalar[bool], `SELECT EXISTS (SELECT 1 FROM outbox WHERE request = ?)`, request)
}

// ChatQueue counts a chat's rows in the outbox.
type ChatQueue struct {
	Chat    Address `json:"chat"`
	Waiting int     `json:"waiting"`
	Failed  int     `json:"failed"`
	Failure string  `json:"failure,omitempty"`
}

// ChatQueues has an entry for each chat with rows in the outbox.
func (r Reader) ChatQueues() ([]ChatQueue, error) {
	return all(r, "count the unsent messages", func(q *ChatQueue) []any {
		return []any{&q.Chat.Channel, &q.Chat.Chat, &q.Waiting, &q.Failed, &q.Failure}
	},
		`SELECT channel, chat, sum(failure = ''), sum(failure != ''), max(failure) FROM outbox GROUP BY channel, chat`)
}

// DoubtFirstOutgoing marks each chat's next row: a crash may have come between sending and recording it.
func (tx *Tx) DoubtFirstOutgoing() error {
	return tx.exec("mark uncertain messages",
		`UPDATE outbox SET doubt = 1 WHERE id IN (SELECT min(id) FROM outbox WHERE failure = '' GROUP BY channel, chat)`)
}

// RetryAside queues a row that was set aside again, and says whether the chat has it.
func (tx *Tx) RetryAside(channel, chat string, id int64) (bool, error) {
	n, err := tx.count("queue a message again", `UPDATE outbox SET failure = '', aside = 0 WHERE channel = ? AND chat = ? AND id = ? AND aside`, channel, chat, id)
	return n == 1, err
}

// RetryFailed queues a chat's refused rows again, and says how many there were.
func (tx *Tx) RetryFailed(channel, chat string) (int, error) {
	return tx.count("queue failed messages again", `UPDATE outbox SET failure = '' WHERE channel = ? AND chat = ? AND failure != '' AND NOT aside`, channel, chat)
}
