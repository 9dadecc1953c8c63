package scheduler

import (
	"errors"

	"conduit/conduit"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// A task or a reminder keeps the audience that it was made for, whoever joins or leaves its
// chat later. This file has all that follows from that.

// canSee says whether something may be shown or changed here. A chat that others can read
// has only what was made in front of them.
func canSee(here, made store.MadeIn) bool { return here.Audience() == store.Owner || made == here }

// visibleRun is a run as an audience may see it. One that ran for the owner alone had their
// memory and mail, so a group gets none of its words.
func visibleRun(db store.Reader, run store.TaskRun, to store.Audience) store.TaskRun {
	if to == store.Owner {
		return run
	}
	if c, err := db.Conversation(run.Conversation); err != nil || c.Audience() == store.Owner {
		run.Output, run.Problem, run.Warnings = "", "", nil
	}
	return run
}

// madeIn is the record of something that is made in a chat, for an audience.
func madeIn(chat int64, audience store.Audience) store.MadeIn {
	return store.MadeIn{Conversation: chat, Shared: audience == store.Group}
}

func chatOf(a *conduit.Action) store.MadeIn { return madeIn(a.Conversation.ID, a.Audience()) }

// callersChat goes by the caller's address, since a run has a conversation of its own.
func (s *Scheduler) callersChat(caller conduit.Caller) (store.MadeIn, error) {
	return chatAt(s.DB.Reader, caller.To, caller.Audience())
}

// chatAt gives the owner's chat for an address that has no conversation.
func chatAt(db store.Reader, at store.Address, audience store.Audience) (store.MadeIn, error) {
	chat, err := db.ConversationAt(at)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return madeIn(chat.ID, audience), err
}

// ownChat finds the chat that something was made in. It gives store.ErrNotFound if that chat
// is gone, or now has readers that the thing was not made for.
func ownChat(db store.Reader, made store.MadeIn) (store.Conversation, error) {
	chat, err := db.Conversation(made.Conversation)
	if err == nil && made.Audience() == store.Owner && chat.Audience() == store.Group {
		return store.Conversation{}, store.ErrNotFound
	}
	return chat, err
}

// destination is where a task or a reminder answers: in its own chat, or else in the owner's.
// It is zero if there is no chat at all.
func (s *Scheduler) destination(db store.Reader, made store.MadeIn) (store.Address, error) {
	if chat, err := ownChat(db, made); !errors.Is(err, store.ErrNotFound) {
		return chat.Address, err
	}
	if home, ok := s.Outbox.Home(); ok {
		return home, nil
	}
	// Without Telegram, the owner is wherever they last wrote.
	chat, err := db.LatestConversation()
	if errors.Is(err, store.ErrNotFound) || chat.Audience() == store.Group {
		return store.Address{}, nil
	}
	return chat.Address, err
}

// send queues a message about a task or a reminder, for the audience that it was made for.
func (s *Scheduler) send(tx *store.Tx, made store.MadeIn, m outbox.Message) error {
	to, err := s.destination(tx.Reader, made)
	if err != nil {
		return err
	}
	m.Audience = made.Audience()
	return s.Outbox.Send(tx, to, m)
}

// notify is send for a notice, which is dropped if there is no chat at all.
func (s *Scheduler) notify(tx *store.Tx, made store.MadeIn, m outbox.Message) error {
	if to, err := s.destination(tx.Reader, made); err != nil || to == (store.Address{}) {
		return err
	}
	return s.send(tx, made, m)
}
