package outbox

import (
	"errors"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

const maxPost = 8000 // characters

// RecordPost keeps an unprompted message for the next turn in the chat that will show it. Send
// does so by itself, so this is for a message that is about to be reshaped, as into a page.
func (o *Outbox) RecordPost(tx *store.Tx, to store.Address, m Message) error {
	if !m.Unprompted || m.IsEmpty() {
		return nil
	}
	chat, err := tx.ConversationAt(to)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if home, ok := o.Home(); ok && chat.Shared && m.Audience == store.Owner { // The sender will divert it.
		to = home
	}
	text := md.Head(m.body(), maxPost)
	if m.File != nil {
		text = md.Paragraphs(text, md.Format("(With the file %s.)", m.File.Name))
	}
	return tx.AddPost(store.Post{At: to, Audience: m.Audience, Text: o.renderer.Plain(text), PostedAt: time.Now()})
}
