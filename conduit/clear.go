package conduit

import (
	"errors"
	"math"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// Clear starts a new session in an action's conversation, and answers the action with notice.
// change, if set, is applied to the row in the same transaction.
func (cs *Conversations) Clear(a *Action, notice md.Doc, change func(*store.Conversation)) error {
	return cs.call(a.Conversation.ID, func(c *conversation) error { return c.clearFor(a, notice, change) })
}

// EndSession is Clear for a conversation that is not expected to go on. It says nothing, and
// starts no child ahead of need.
func (cs *Conversations) EndSession(a *Action, change func(*store.Conversation)) error {
	return cs.call(a.Conversation.ID, func(c *conversation) error {
		err := c.clearFor(a, md.Doc{}, change)
		c.warm = false
		return err
	})
}

func (c *conversation) clearFor(a *Action, notice md.Doc, change func(*store.Conversation)) error {
	// A folder or a session that was chosen in private must not be opened in front of others.
	c.refresh()
	if c.row.Audience() != a.Audience() {
		return errors.New("the members of this chat have just changed, so send that again")
	}
	return c.clear(a.From, a.answer(outbox.Message{Text: notice}), func(tx *store.Tx) (err error) {
		if change != nil {
			_, err = tx.ChangeConversation(c.id, change)
		}
		return err
	})
}

// clear ends the session and all that belongs to it. also runs in the same transaction.
func (c *conversation) clear(from store.Address, notice outbox.Message, also func(*store.Tx) error) error {
	if c.child != nil {
		c.child.background = nil // the owner needs no notice that it has ended
	}
	c.stopChild(because("the conversation was cleared"))
	c.todos, c.warm = todoList{}, true
	return c.halt(haltOrder{by: "/clear", from: from, notice: notice, also: func(tx *store.Tx) error {
		_, err := tx.ChangeConversation(c.id, forgetSession)
		return errors.Join(err, c.dropContinuations(tx), also(tx), tx.DeleteNotes(c.id, math.MaxInt64), tx.RemoveConversationRules(c.id),
			c.Requests.WithdrawLapsed(tx, "/clear", func(q store.Request) bool { return q.Conversation == c.id }))
	}})
}

// dropContinuations is for a new session, which would not know what to continue.
func (c *conversation) dropContinuations(tx *store.Tx) error {
	for _, state := range []store.InputState{store.Held, store.Queued} {
		inputs, err := tx.Inputs(c.id, state)
		if err != nil {
			return err
		}
		for _, in := range inputs {
			if !in.Continuation {
				continue
			}
			if err := errors.Join(c.all.settler.dropContinuation(tx, in.Turn), tx.MoveInputs([]store.Input{in}, store.Done, in.Turn)); err != nil {
				return err
			}
		}
	}
	return nil
}

func forgetSession(row *store.Conversation) { row.SetHistory(store.History{}) }
