package memory

import (
	"context"
	"errors"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file tells the owner of each change to the facts, with a button that undoes it.

const undoButton = "unsave"

// change is what one step did to the memory. Either fact may be zero.
type change struct{ saved, forgot store.Fact }

func (m *memory) announce(tx *store.Tx, c conduit.Caller, done change) error {
	if done == (change{}) || c.To == (store.Address{}) { // a terminal session, with no chat paired
		return nil
	}
	notice := done.notice()
	if c.Conversation.ID == 0 || c.Job != "" { // the chat does not show who is at work
		notice.Text = md.Paragraphs(notice.Text, md.Format("By %s", md.Line(md.Visible(c.Source), 80)))
	}
	notice.Reply.Conversation = c.Conversation.ID
	return m.Outbox.Send(tx, c.To, notice)
}

func (c change) notice() outbox.Message {
	return outbox.Message{
		Text:    md.Paragraphs(quote("🧠 Saved", c.saved), quote("🗑 Forgot", c.forgot)),
		Buttons: outbox.Row(outbox.NewButton("↩️ Undo", undoButton, "", c.saved.ID, c.forgot.ID)), Silent: true,
	}
}

func quote(verb string, f store.Fact) md.Doc {
	if f.ID == 0 {
		return md.Doc{}
	}
	return md.Format("%s fact %d\n%s", verb, f.ID, md.Quote(md.Visible(f.Text)))
}

// pressUndo sets each fact's state, where toggling it would let a second tap undo the first.
func (m *memory) pressUndo(_ context.Context, a *conduit.Action) error {
	saved, forgot := a.Params.ID(1), a.Params.ID(2) // buttons that are already in chats have an empty first parameter
	return a.Update(func(tx *store.Tx) error {
		var lines []md.Doc
		if forgot != 0 {
			f, err := tx.Fact(forgot)
			if errors.Is(err, store.ErrNotFound) {
				return errors.New("it is too late to undo that: a forgotten fact is deleted for good after a day")
			}
			if err == nil {
				err = tx.RestoreFact(f)
			}
			if err != nil {
				return err
			}
			lines = append(lines, quote("↩️ Restored", f))
		}
		if saved != 0 {
			lines = append(lines, md.Format("↩️ Undone: fact %d is forgotten.", saved))
		}
		a.Revise(outbox.Message{Text: md.Paragraphs(lines...)})
		return tx.ForgetFact(saved)
	})
}
