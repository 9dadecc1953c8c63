// Package outbox is the one way out. A message is rendered and stored as rows, in the
// transaction of whatever caused it. Each chat's sender then delivers the rows in order,
// and shows progress in between. No delivery reaches a channel but through transmit,
// which checks who can read the chat and blanks secrets.
package outbox

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// Outbox queues messages as rows, and keeps a sender for each chat that has work.
type Outbox struct {
	db        *store.DB
	renderer  *md.Renderer
	log       *slog.Logger
	channels  map[string]pacedChannel
	observers []Observer
	home      atomic.Pointer[store.Address]
	spending  spending

	open    context.Context // ends when senders must finish what they can
	close   context.CancelFunc
	sending context.Context // ends when they must give up
	giveUp  context.CancelFunc

	mu      sync.Mutex
	senders map[store.Address]*sender // by chat, with no thread
	running sync.WaitGroup
}

type pacedChannel struct {
	Channel
	Pace
}

// Observer hears what the senders find out. Any of its functions may be nil.
type Observer struct {
	// ChatMoved runs once a chat has been followed to its new id.
	ChatMoved func()
	// ChatShared runs when others turn out to read a chat in which something private was to be said.
	ChatShared func(chat store.Address) error
	// CardLost runs in the transaction that gives up on a card of a request.
	CardLost func(tx *store.Tx, request string) error
}

// New makes an Outbox with no channels.
func New(db *store.DB, renderer *md.Renderer, log *slog.Logger) *Outbox {
	o := &Outbox{db: db, renderer: renderer, log: log, channels: map[string]pacedChannel{}, senders: map[store.Address]*sender{}}
	o.open, o.close = context.WithCancel(context.Background())
	o.sending, o.giveUp = context.WithCancel(context.Background())
	return o
}

// AddChannel is for wiring. The name is the Channel of its addresses.
func (o *Outbox) AddChannel(name string, ch Channel, pace Pace) {
	o.channels[name] = pacedChannel{ch, pace}
}

// Observe is for wiring.
func (o *Outbox) Observe(observer Observer) { o.observers = append(o.observers, observer) }

// Home is the owner's private chat, once a channel knows it.
func (o *Outbox) Home() (store.Address, bool) {
	if home := o.home.Load(); home != nil {
		return *home, true
	}
	return store.Address{}, false
}

// SetHome names the owner's private chat. It may be called at any time.
func (o *Outbox) SetHome(a store.Address) { o.home.Store(&a) }

// Resume starts delivering the rows that the last daemon left.
func (o *Outbox) Resume() error {
	queues, err := o.db.ChatQueues()
	for _, q := range queues {
		o.wake(q.Chat)
	}
	return err
}

// Flush delivers what it can in the time given, and ends the senders. The rest stays for the next daemon.
func (o *Outbox) Flush(within time.Duration) {
	defer o.giveUp()
	defer time.AfterFunc(within, o.giveUp).Stop()
	o.mu.Lock()
	o.close()
	o.mu.Unlock()
	o.running.Wait()
}

// MoveChat follows a chat to its new id, with its conversations and all that waits for it.
func (o *Outbox) MoveChat(from store.Address, chat string) error {
	if err := o.db.Update(func(tx *store.Tx) error { return tx.MoveChat(from.Channel, from.Chat, chat) }); err != nil {
		return err
	}
	o.wake(store.Address{Channel: from.Channel, Chat: chat})
	for _, observer := range o.observers {
		if observer.ChatMoved != nil {
			observer.ChatMoved()
		}
	}
	return nil
}

// RetryRefused queues again what a chat has refused.
func (o *Outbox) RetryRefused(tx *store.Tx, chat store.Address) error {
	n, err := tx.RetryFailed(chat.Channel, chat.Chat)
	if n > 0 {
		tx.OnCommit(func() { o.wake(chat) })
	}
	return err
}

// Sent finds the record of a message that the owner points to. It fails with store.ErrNotFound
// for a message that is not ours.
func (o *Outbox) Sent(at store.Address, message string) (store.Sent, error) {
	sent, err := o.db.SentMessage(at, message)
	if errors.Is(err, store.ErrNotFound) {
		o.waitForRecord(at) // the owner may have been quicker than the record
		return o.db.SentMessage(at, message)
	}
	return sent, err
}

// IsShownAt says whether the message under a tag has been delivered to an address.
func (o *Outbox) IsShownAt(at store.Address, tag string) (bool, error) {
	sent, err := o.db.SentUnder(tag)
	if errors.Is(err, store.ErrNotFound) {
		o.waitForRecord(at) // The owner's answer may have overtaken the record of the message.
		sent, err = o.db.SentUnder(tag)
	}
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return sent.At == at, err
}

// ReplyTarget is what a reply to a message reaches. It is empty for a message that is not ours.
func (o *Outbox) ReplyTarget(at store.Address, message string) (store.ReplyTarget, error) {
	sent, err := o.Sent(at, message)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return sent.Reply, err
}

// waitForRecord waits briefly for the delivery that is under way in a chat to be recorded.
func (o *Outbox) waitForRecord(chat store.Address) {
	var recorded chan struct{}
	o.withSender(chat, func(s *sender) { recorded = s.recorded })
	if recorded == nil {
		return
	}
	select {
	case <-recorded:
	case <-time.After(2 * time.Second):
	}
}

// Acknowledge marks one of the owner's messages as received. It may be lost.
func (o *Outbox) Acknowledge(at store.Address, message string) {
	const most = 100
	o.withSender(at, func(s *sender) {
		if len(s.acknowledgements) < most {
			s.acknowledgements = append(s.acknowledgements, Delivery{Op: Acknowledge, To: at, Message: message})
		}
	})
}

func (o *Outbox) add(tx *store.Tx, row store.Outgoing) error {
	row.QueuedAt = time.Now()
	tx.OnCommit(func() { o.wake(row.To) })
	return tx.AddOutgoing(&row)
}

// wake tells a chat's sender that it has rows.
func (o *Outbox) wake(chat store.Address) {
	o.withSender(chat, func(s *sender) { s.hasRows = true })
}

// withSender changes a chat's sender under the lock, starting one if need be, and wakes it.
func (o *Outbox) withSender(chat store.Address, change func(*sender)) {
	chat.Thread = ""
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.senders[chat]
	if s == nil {
		s = &sender{Outbox: o, chat: chat, channel: o.channels[chat.Channel], woken: make(chan struct{}, 1)}
		if !o.start(s.run) {
			return
		}
		o.senders[chat] = s
	}
	change(s)
	select {
	case s.woken <- struct{}{}:
	default: // it is due to wake already
	}
}

// start needs the lock. It starts nothing once Flush waits. A request that outlives intake
// may still queue a row, and that is left for the next daemon.
func (o *Outbox) start(run func()) bool {
	if o.open.Err() != nil {
		return false
	}
	o.running.Go(run)
	return true
}
