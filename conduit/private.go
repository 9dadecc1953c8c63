package conduit

import (
	"errors"

	"conduit/conduit/store"
)

// safeAddress is to, unless others have joined that chat since a private conversation that is
// not bound there, such as a task's run, began in it. Then it is the owner's own chat.
func (r *Router) safeAddress(db store.Reader, c store.Conversation, to store.Address) store.Address {
	if c.Shared || c.Bound && c.Address == to {
		return to
	}
	if there, err := db.ConversationAt(to); err == nil && there.Shared {
		to, _ = r.Home()
	}
	return to
}

func (c *conversation) safeAddress(to store.Address) store.Address {
	return c.r.safeAddress(c.r.DB.Reader, c.row, to)
}

// isPrivate says whether a message must be kept from any others who join its chat, or have
// joined: the chat is private now, or the conversation that speaks is. That is zero for none.
func (r *Router) isPrivate(db store.Reader, chat store.Address, conversation int64) (bool, error) {
	if home, _ := r.Home(); chat == home {
		return false, nil
	}
	c, err := db.ConversationAt(chat)
	if c.Shared && conversation != 0 {
		c, err = db.Conversation(conversation)
	}
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return !c.Shared, err
}
