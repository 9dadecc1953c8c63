package conduit

import (
	"context"
	"errors"
	"hash/crc32"
	"strconv"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file has the ways out of a history that the API refuses, where Retry alone would fail for ever.

const (
	goBackButton = "goback"
	afreshButton = "afresh"
)

var errMovedOn = errors.New("the conversation has moved on since then: /undo takes a turn back, and /clear starts afresh")

// historyButtons name the turn that failed, and the session that it failed in.
func historyButtons(turn string, row store.Conversation) [][]outbox.Button {
	return outbox.Row(
		outbox.NewButton("Go back a turn", goBackButton, turn, sessionDigest(row)),
		outbox.NewButton("Start afresh", afreshButton, turn, sessionDigest(row)))
}

// sessionDigest is short enough for a button.
func sessionDigest(row store.Conversation) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(row.Session))), 36)
}

// refusedTurn finds the turn that a tap is about, and its conversation. A button that is left over
// from a history which has been mended or replaced must not cut the present one.
func (cs *Conversations) refusedTurn(a *Action) (store.Turn, store.Conversation, error) {
	db := cs.deps.DB
	t, err := db.Turn(a.Params.Text(0))
	if errors.Is(err, store.ErrNotFound) {
		return t, store.Conversation{}, errMovedOn
	}
	row, rowErr := db.Conversation(t.Conversation)
	hasRecovered, laterErr := db.HasAnswerAfter(t)
	if err = errors.Join(err, rowErr, laterErr); err == nil && (hasRecovered || sessionDigest(row) != a.Params.Text(1)) {
		err = errMovedOn
	}
	return t, row, err
}

// checkUnmoved fails if a turn is open, or if the history is no longer the one in row.
func (c *conversation) checkUnmoved(row store.Conversation) error {
	c.refresh()
	switch {
	case c.row.History() != row.History():
		return errMovedOn
	case len(c.turns) > 0:
		return errors.New("a turn is still running: wait for it to end or send /stop, and then tap that again")
	}
	return nil
}

// goBack has a conversation go on from a copy of its session that ends an answer earlier. It runs
// nothing again by itself, since the held message may be what the API refuses.
func (cs *Conversations) goBack(_ context.Context, a *Action) error {
	t, row, err := cs.refusedTurn(a)
	if err != nil {
		return err
	}
	last, err := claude.PreviousAnswer(claude.TranscriptFolder(cs.deps.Paths.Home, cs.deps.ChildEnv), row.Session, row.ResumeAt)
	if err != nil {
		return err
	}
	var history store.History
	notice := outbox.Message{Text: md.Format("There was no earlier answer to go back to, so this is a fresh session. Your files are unchanged.")}
	if last != "" {
		history = store.History{Session: row.Session, Answered: true, Fork: true, ResumeAt: last}
		notice.Text = md.Format("Claude's history now ends with its previous answer. Your files are unchanged.")
		notice.Buttons = historyButtons(t.ID, row)
	}
	return cs.call(row.ID, func(c *conversation) error {
		if err := c.checkUnmoved(row); err != nil {
			return err
		}
		c.reload()
		err := a.Update(func(tx *store.Tx) error {
			_, err := tx.ChangeConversation(c.id, func(row *store.Conversation) { row.SetHistory(history) })
			note := store.Note{Conversation: c.id, Audience: row.Audience(), Text: "Your latest turns were taken out of this history, because the API refused it. Whatever they changed is still changed."}
			return errors.Join(err, tx.AddNote(note), c.offerHeldAgain(tx, a, t, notice))
		})
		if err == nil {
			c.stopChild(because("the conversation went back a turn"))
		}
		return err
	})
}

// startAfresh is /clear for the conversation whose turn failed, which need not be this chat's own.
func (cs *Conversations) startAfresh(_ context.Context, a *Action) error {
	t, row, err := cs.refusedTurn(a)
	if err != nil {
		return err
	}
	return cs.call(row.ID, func(c *conversation) error {
		if err := c.checkUnmoved(row); err != nil {
			return err
		}
		notice := outbox.Message{Text: md.Format("Started a new session.")}
		return c.clear(a.From, a.answer(notice), func(tx *store.Tx) error { return c.offerHeldAgain(tx, a, t, outbox.Message{}) })
	})
}

// offerHeldAgain leaves a failed turn's work one button to take it up: under notice, or, if that is
// empty, on the message that was tapped.
func (c *conversation) offerHeldAgain(tx *store.Tx, a *Action, t store.Turn, notice outbox.Message) error {
	held, err := tx.TurnInputs(t.ID, store.Held)
	if err != nil {
		return err
	}
	if len(held) > 0 {
		notice.Buttons = append(outbox.Row(resumeButtonOf(t.ID, held[0].Continuation)), notice.Buttons...)
	}
	if notice.IsEmpty() {
		return c.Outbox.SetButtons(tx, a.From, a.Message, a.answer(notice))
	}
	notice.Tag = heldTag(t.ID)
	// Once the tag is forgotten, the notice is a new message and the error stays to be read.
	return errors.Join(c.Outbox.SetButtons(tx, a.From, a.Message, outbox.Message{}), tx.ForgetSent(notice.Tag), c.Outbox.Send(tx, a.From, a.answer(notice)))
}
