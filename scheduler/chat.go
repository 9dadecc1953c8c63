package scheduler

import (
	"errors"

	"conduit/conduit"
	"conduit/conduit/store"
)

// sees says whether something may be shown or changed here. A chat that others can read
// has only what was made in front of them.
func sees(here, made store.MadeIn) bool { return !here.Shared || made == here }

func chatOf(a *conduit.Action) store.MadeIn {
	return store.MadeIn{Conversation: a.Conversation.ID, Shared: a.Conversation.Shared}
}

// chatAt is the owner's chat for an address that has no conversation.
func chatAt(db store.Reader, at store.Address) (store.MadeIn, error) {
	chat, err := db.ConversationAt(at)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return store.MadeIn{Conversation: chat.ID, Shared: chat.Shared}, err
}

func (s *Scheduler) callersChat(caller conduit.Caller) (store.MadeIn, error) {
	here, err := chatAt(s.router.DB.Reader, caller.To)
	here.Shared = here.Shared || caller.Conversation.Shared
	return here, err
}

// destination is the chat to answer in, as it is now. What was made in private goes to the
// owner's chat once others have joined its own. The address is zero if there is no chat at all.
func (s *Scheduler) destination(db store.Reader, made store.MadeIn) (store.Conversation, error) {
	chat, err := db.Conversation(made.Conversation)
	if err == nil && (made.Shared || !chat.Shared) || err != nil && !errors.Is(err, store.ErrNotFound) {
		return chat, err
	}
	if home, ok := s.router.Home(); ok {
		return store.Conversation{Address: home}, nil
	}
	// Without Telegram, the owner is wherever they last wrote.
	if chat, err = db.LatestConversation(); errors.Is(err, store.ErrNotFound) || chat.Shared {
		return store.Conversation{}, nil
	}
	return chat, err
}
