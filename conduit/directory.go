package conduit

import (
	"errors"
	"fmt"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file finds the conversation behind an address, and keeps its row true to its chat.

// At finds the conversation that something from o reaches, or makes it.
func (cs *Conversations) At(o Origin) (store.Conversation, error) {
	db := cs.deps.DB
	if o.Conversation != 0 {
		return db.Conversation(o.Conversation)
	}
	shared := o.Audience == store.Group
	if shared {
		if err := cs.MarkShared(o.From); err != nil {
			return store.Conversation{}, err
		}
	}
	row, err := db.ConversationAt(o.From)
	if errors.Is(err, store.ErrNotFound) {
		row, err = cs.add(store.Conversation{Address: o.From, Bound: true, Title: o.Title, Shared: shared, ActiveAt: time.Now()})
	}
	renamed, othersLeft := o.Title != "" && o.Title != row.Title, row.Shared && !shared
	if err != nil || !renamed && !othersLeft {
		return row, err
	}
	err = db.Update(func(tx *store.Tx) (err error) {
		row, err = cs.Change(tx, row.ID, func(c *store.Conversation) {
			if renamed {
				c.Title = o.Title
			}
			if othersLeft {
				c.Shared = false
			}
		})
		return err
	})
	return row, err
}

// add stores a conversation, unless another has been bound to its address meanwhile.
func (cs *Conversations) add(wanted store.Conversation) (row store.Conversation, err error) {
	err = cs.deps.DB.Update(func(tx *store.Tx) (err error) {
		row, err = tx.ConversationAt(wanted.Address)
		if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		row = wanted
		return tx.AddConversation(&row)
	})
	return row, err
}

// Change edits a conversation's row. Its loop takes the change up before its next turn.
func (cs *Conversations) Change(tx *store.Tx, id int64, change func(*store.Conversation)) (store.Conversation, error) {
	tx.OnCommit(func() { cs.post(id, (*conversation).reload) })
	return tx.ChangeConversation(id, change)
}

// MarkShared records that others can read a chat, in all its topics, as work may be going on in any.
func (cs *Conversations) MarkShared(chat store.Address) error {
	rows, err := cs.deps.DB.Conversations()
	for _, row := range rows {
		if err == nil && row.Bound && !row.Shared && row.Address.SameChat(chat) {
			err = cs.call(row.ID, (*conversation).share)
		}
	}
	if err != nil {
		return fmt.Errorf("make a chat shared: %w", err)
	}
	return nil
}

// share marks the conversation as shared. It starts a new session, since the session may hold what is private.
func (c *conversation) share() error {
	c.refresh()
	if c.row.Shared { // intake and the chat's sender have both found out
		return nil
	}
	notice := outbox.Message{Text: md.Format("Others can now read this chat, so it starts a fresh session in a folder of its own."), Audience: store.Group}
	return c.clear(c.row.Address, notice, func(tx *store.Tx) error {
		_, err := tx.ChangeConversation(c.id, func(row *store.Conversation) { row.Shared, row.Folder = true, "" })
		return errors.Join(err, c.dropPrivateInputs(tx))
	})
}

// dropPrivateInputs keeps what was written in private from a session that others can read.
func (c *conversation) dropPrivateInputs(tx *store.Tx) error {
	const quoted = 10
	held, heldErr := tx.Inputs(c.id, store.Held)
	queued, queuedErr := tx.Inputs(c.id, store.Queued)
	err := errors.Join(heldErr, queuedErr)
	var quotes []md.Doc
	for _, in := range append(held, queued...) {
		err = errors.Join(err, c.all.settler.dropInput(tx, in))
		if in.Job == nil {
			quotes = append(quotes, md.Quote(md.Line(in.Text, 200).Or(md.Format("(a file or a forward)"))))
		}
	}
	if err != nil || len(quotes) == 0 {
		return err
	}
	text := md.Format("Others can now read %s, so %s that you had sent there in private will not run. Send again what you still want:",
		md.Bold(c.Name(c.row)), md.Count(len(quotes), "message"))
	return c.Outbox.Tell(tx, outbox.Message{Text: md.Paragraphs(text, md.Paragraphs(quotes[:min(len(quotes), quoted)]...))})
}
