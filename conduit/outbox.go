package conduit

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"conduit/conduit/store"
)

type pacedChannel struct {
	Channel
	Pace
}

// Outbox queues messages as rows, and keeps a sender for each chat that has work.
type Outbox struct {
	r        *Router
	channels map[string]pacedChannel

	flushing chan struct{}   // closed to make senders finish what they can and end
	ctx      context.Context // ends when they must give up
	giveUp   context.CancelFunc

	mu      sync.Mutex
	senders map[store.Address]*sender // by chat, with no thread
	running sync.WaitGroup
}

func newOutbox(r *Router) *Outbox {
	o := &Outbox{r: r, channels: map[string]pacedChannel{}, flushing: make(chan struct{}), senders: map[store.Address]*sender{}}
	o.ctx, o.giveUp = context.WithCancel(context.Background())
	return o
}

// Send queues a message, a row for each of its parts.
func (o *Outbox) Send(tx *store.Tx, to store.Address, m Message) error {
	return o.queue(tx, store.Outgoing{To: to}, m)
}

// Tell sends a message to the owner's private chat, if there is one.
func (o *Outbox) Tell(tx *store.Tx, m Message) error {
	home, ok := o.r.Home()
	if !ok {
		return nil
	}
	return o.Send(tx, home, m)
}

// Remove deletes the message under a tag, whether it has been sent yet or not.
func (o *Outbox) Remove(tx *store.Tx, to store.Address, tag string) error {
	return o.add(tx, store.Outgoing{To: to, Tag: tag, Remove: true})
}

// Disarm takes the buttons off the message under a tag, if it has been sent.
func (o *Outbox) Disarm(tx *store.Tx, tag string) error {
	sent, err := tx.SentUnder(tag)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return o.add(tx, store.Outgoing{To: sent.At, Message: sent.Message})
}

// SetButtons replaces the buttons of a message that has been sent, and leaves its text.
func (o *Outbox) SetButtons(tx *store.Tx, at store.Address, message string, buttons [][]store.Button) error {
	return o.add(tx, store.Outgoing{To: at, Message: message, Part: store.Part{Buttons: buttons}})
}

// queue adds rows like the given one. The last has the buttons, and only it makes a sound.
func (o *Outbox) queue(tx *store.Tx, like store.Outgoing, m Message) error {
	var parts []store.Part
	if ch, ok := o.channels[like.To.Channel]; ok {
		parts = ch.Split(m.Text)
	} else if m.Text != "" { // a channel that has been switched off: the sender finds another
		parts = []store.Part{{Plain: m.Text}}
	}
	if m.File != nil {
		parts = append(parts, store.Part{File: m.File})
	}
	private, err := o.r.isPrivate(tx.Reader, like.To, m.Reply.Conversation)
	if err != nil {
		return err
	}
	for i, part := range parts {
		row := like
		part.Private = private
		row.Part, row.Tag, row.Reply = part, m.Tag, m.Reply
		row.Part.Kind = m.Kind
		if i == len(parts)-1 {
			row.Part.Ends = m.Ends
			row.Part.Buttons, row.Part.Silent, row.Part.WantsReply = m.Buttons, m.Silent, m.WantsReply
		} else {
			row.Part.Silent, row.Message = true, ""
			if m.Tag != "" {
				row.Tag = fmt.Sprint(m.Tag, "/", i)
			}
		}
		if err := o.add(tx, row); err != nil {
			return err
		}
	}
	return nil
}

func (o *Outbox) add(tx *store.Tx, row store.Outgoing) error {
	row.QueuedAt = time.Now()
	tx.OnCommit(func() { o.wake(row.To) })
	return tx.AddOutgoing(&row)
}

func (o *Outbox) retryFailed(tx *store.Tx, chat store.Address) error {
	n, err := tx.RetryFailed(chat.Channel, chat.Chat)
	if n > 0 {
		tx.OnCommit(func() { o.wake(chat) })
	}
	return err
}

// replyTarget is empty for a message that is not ours.
func (o *Outbox) replyTarget(at store.Address, message string) (store.ReplyTarget, error) {
	sent, err := o.r.DB.SentMessage(at, message)
	if errors.Is(err, store.ErrNotFound) {
		// The reply may have overtaken the record of what it answers.
		var recorded chan struct{}
		o.with(at, func(s *sender) { recorded = s.recorded })
		if recorded != nil {
			select {
			case <-recorded:
			case <-time.After(2 * time.Second):
			}
		}
		sent, err = o.r.DB.SentMessage(at, message)
	}
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return sent.Reply, err
}

// wake tells a chat's sender that it has rows.
func (o *Outbox) wake(chat store.Address) { o.with(chat, func(s *sender) { s.hasRows = true }) }

// acknowledge marks one of the owner's messages as received. It may be lost.
func (o *Outbox) acknowledge(at store.Address, message string) {
	o.casually(Delivery{Op: Acknowledge, To: at, Message: message})
}

// alarm reaches the owner when the database cannot hold a row.
func (o *Outbox) alarm(markdown string) {
	if home, ok := o.r.Home(); ok {
		o.mu.Lock()
		defer o.mu.Unlock()
		for _, part := range o.channels[home.Channel].Split(markdown) {
			o.start(func() { o.sendUnrecorded(Delivery{To: home, Part: part}) })
		}
	}
}

// sendUnrecorded bypasses the chat's sender, which may itself be waiting for the disk.
func (o *Outbox) sendUnrecorded(d Delivery) {
	for failures := 1; o.r.alarmed.Load(); failures++ {
		_, err := o.channels[d.To.Channel].Send(o.ctx, d)
		if err == nil || errors.Is(err, ErrRefused) || !Sleep(o.r.closing, RetryDelay(err, failures)) {
			return
		}
	}
}

func (o *Outbox) casually(d Delivery) {
	const most = 100
	o.with(d.To, func(s *sender) {
		if len(s.casual) < most {
			s.casual = append(s.casual, d)
		}
	})
}

// with changes a chat's sender under the lock, starting one if need be, and wakes it.
func (o *Outbox) with(chat store.Address, change func(*sender)) {
	chat.Thread = ""
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.senders[chat]
	if s == nil {
		s = &sender{o: o, chat: chat, channel: o.channels[chat.Channel], woken: make(chan struct{}, 1)}
		if !o.start(s.run) {
			return
		}
		o.senders[chat] = s
	}
	change(s)
	signal(s.woken)
}

// start needs the lock. It starts nothing once flush waits: a request that outlives
// intake may still queue a row, and that is left for the next daemon.
func (o *Outbox) start(run func()) bool {
	select {
	case <-o.flushing:
		return false
	default:
		o.running.Go(run)
		return true
	}
}

// flush delivers what it can in the time given. The rest stays for the next daemon.
func (o *Outbox) flush(within time.Duration) {
	defer o.giveUp()
	defer time.AfterFunc(within, o.giveUp).Stop()
	o.mu.Lock()
	close(o.flushing)
	o.mu.Unlock()
	o.running.Wait()
}
