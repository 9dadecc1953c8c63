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

// couldBeJoined is true of a chat that is private now, and need not stay so.
func (r *Router) couldBeJoined(db store.Reader, chat store.Address) (bool, error) {
	if home, _ := r.Home(); chat == home {
		return false, nil
	}
	there, err := db.ConversationAt(chat)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return !there.Shared, err
}
