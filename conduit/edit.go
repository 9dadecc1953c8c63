package conduit

import (
	"errors"
	"slices"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// Edit takes a message as it reads after the owner has edited it, with any quote among its Material.
// If its input still waits, that is replaced. Otherwise the owner is told that it is too late.
//
// The first key must stand for the message together with what it shows, and the original must
// have carried such a key too: a known one means that nothing visible has changed.
func (r *Router) Edit(in Inbound) error {
	db := r.deps.DB
	known, err := db.Received(in.Keys[0])
	if err != nil {
		return err
	}
	here, err := db.ConversationAt(in.From)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	a := &Action{Conversation: here, From: in.From, deps: r.deps, keys: in.Keys}
	waiting, err := db.WaitingInput(in.From, in.Message)
	if err == nil {
		err = r.Conversations.call(waiting.Conversation, func(c *conversation) error { return c.replaceInput(a, in, known) })
	}
	switch {
	case !errors.Is(err, store.ErrNotFound):
		return err
	case known:
		return nil
	}
	a.Say(outbox.Message{Text: md.Format("✏️ Conduit had already acted on that message, so your edit changes nothing. Send it as a new message.")})
	return a.Update(nil)
}

// replaceInput looks for the input again, now that no turn can take it meanwhile. It fails
// with store.ErrNotFound if one has.
func (c *conversation) replaceInput(a *Action, edit Inbound, known bool) error {
	in, err := c.DB.WaitingInput(edit.From, edit.Message)
	if err != nil {
		return err
	}
	c.refresh()
	joining := in.State == store.Queued && !slices.ContainsFunc(c.waiting(), func(w store.Input) bool { return w.ID == in.ID })
	if joining || in.Continuation {
		return store.ErrNotFound
	}
	// Known words may be an edit undone. With attachments the input cannot tell, as prompt sources add to its text.
	if known && (in.Text == edit.Text || len(edit.Attachments) > 0) {
		return nil
	}
	in.Text, in.Material, in.Attachments, in.Command = edit.Text, edit.Material, edit.Attachments, false
	if commandPattern().MatchString(in.Text) {
		a.Say(outbox.Message{Text: md.Format("✏️ An edit never runs as a command, so Claude gets this as plain text. To run it, send it as a new message.")})
	}
	c.stale = true
	return a.Update(func(tx *store.Tx) error { return tx.SetInputContent(in.ID, in.Content) })
}
