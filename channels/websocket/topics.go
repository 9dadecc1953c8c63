package websocket

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"al.essio.dev/pkg/shellescape"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// NamedChats stand in the terminal for Telegram's topics.
type NamedChats struct {
	DB            *store.DB
	Conversations *conduit.Conversations

	mu sync.Mutex // held from the choice of a name until its conversation exists
}

// OpenTopic makes a chat under the name, with a number if that is taken. It also returns the way there.
func (n *NamedChats) OpenTopic(_ context.Context, _ store.Address, title, name string) (store.Address, outbox.Message, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for chat, number := name, 2; ; chat, number = fmt.Sprint(name, "-", number), number+1 {
		_, err := n.DB.ConversationAt(Address(chat))
		if err == nil {
			continue
		}
		if errors.Is(err, store.ErrNotFound) {
			_, err = n.Conversations.At(conduit.Origin{From: Address(chat), Title: title})
		}
		way := md.Format("It has a chat of its own: %s", md.Code("conduit chat -n "+shellescape.Quote(chat)))
		return Address(chat), outbox.Message{Text: way}, err
	}
}

// SetTopicClosed does nothing, as a chat is only a name.
func (*NamedChats) SetTopicClosed(context.Context, store.Address, bool) error { return nil }

// DeleteTopic frees the name of a chat that has never been used.
func (n *NamedChats) DeleteTopic(_ context.Context, chat store.Address) error {
	return n.DB.Update(func(tx *store.Tx) error {
		c, err := tx.ConversationAt(chat)
		if err == nil {
			_, err = n.Conversations.Change(tx, c.ID, func(c *store.Conversation) { c.Bound = false })
		}
		return err
	})
}
