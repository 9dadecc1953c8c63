package telegram

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-telegram/bot/models"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// Who can read a group decides where the owner's message runs, and with what. While Telegram
// does not say, the group's updates wait here, and polling goes on for the other chats.

const (
	waitingVar = "telegram.waiting"
	maxWaiting = 200         // in one chat
	longWait   = time.Minute // after which the owner is told
)

// waitingUpdate is one of the owner's updates, or the pieces of one message.
type waitingUpdate struct {
	ID      string          `json:"id"`
	Chat    store.Address   `json:"chat"` // it follows the group to a new id
	Title   string          `json:"title"`
	Updates []models.Update `json:"updates"`
	Since   time.Time       `json:"since"`
	Told    bool            `json:"told,omitempty"` // the owner knows that its chat waits
}

// waitingList is a copy of what is stored under waitingVar, with when to try each chat again.
type waitingList struct {
	changed chan struct{}

	mu      sync.Mutex
	updates []waitingUpdate // oldest first, each until it has been dispatched
	retries map[store.Address]nextTry
}

type nextTry struct {
	at       time.Time
	failures int
}

func inChat(chat store.Address) func(waitingUpdate) bool {
	return func(w waitingUpdate) bool { return w.Chat == chat }
}

// loadWaiting takes up what the last daemon left, unless the bot has had another owner since.
func (c *Channel) loadWaiting() error {
	var left []waitingUpdate
	err := c.DB.Var(waitingVar, &left)
	left = slices.DeleteFunc(left, func(w waitingUpdate) bool { return c.ownersMessage(w.Updates[0]) == nil })
	c.waiting = waitingList{changed: make(chan struct{}, 1), updates: left, retries: map[store.Address]nextTry{}}
	return err
}

func (c *Channel) isWaiting(chat store.Address) bool {
	c.waiting.mu.Lock()
	defer c.waiting.mu.Unlock()
	return slices.ContainsFunc(c.waiting.updates, inChat(chat))
}

// changeWaiting stores the list that change returns, together with any notice for the owner.
func (c *Channel) changeWaiting(change func([]waitingUpdate) ([]waitingUpdate, md.Doc)) error {
	c.waiting.mu.Lock()
	defer c.waiting.mu.Unlock()
	all, notice := change(slices.Clone(c.waiting.updates))
	err := c.DB.Update(func(tx *store.Tx) error {
		if err := tx.SetVar(waitingVar, all); err != nil {
			return err
		}
		return c.Outbox.Tell(tx, outbox.Message{Text: notice}) // an empty message has no parts
	})
	if err != nil {
		return err
	}
	c.waiting.updates = all
	select {
	case c.waiting.changed <- struct{}{}:
	default: // retryWaiting is due to wake already
	}
	return nil
}

// startWaiting keeps the first update whose chat's audience could not be found out.
func (c *Channel) startWaiting(chat models.Chat, updates []models.Update, why error) error {
	c.scheduleRetry(Address(chat.ID), why)
	return c.addWaiting(chat, updates)
}

// addWaiting puts an update behind the others of its chat.
func (c *Channel) addWaiting(chat models.Chat, updates []models.Update) error {
	blanked, err := c.withoutSecrets(updates)
	w := waitingUpdate{ID: store.NewID(), Chat: Address(chat.ID), Title: c.Renderer.Redact(chat.Title), Updates: blanked, Since: time.Now()}
	return c.changeWaiting(func(all []waitingUpdate) ([]waitingUpdate, md.Doc) {
		ahead := 0
		for _, other := range all {
			if other.Chat == w.Chat {
				ahead++
				w.Told = other.Told
			}
		}
		if ahead >= maxWaiting {
			err = fmt.Errorf("%d others are waiting there already", maxWaiting)
		}
		if err != nil {
			return all, md.Format("⚠️ What you just sent in %s was not run. Telegram has not said who can read that group, and it cannot wait: %s. Send it again later, or send it here.", md.Bold(w.Title), err)
		}
		return append(all, w), md.Doc{}
	})
}

// moveChat follows a group that has become a supergroup.
func (c *Channel) moveChat(from, to store.Address) error {
	if err := c.Outbox.MoveChat(from, to.Chat); err != nil {
		return err
	}
	return c.changeWaiting(func(all []waitingUpdate) ([]waitingUpdate, md.Doc) {
		for i := range all {
			if all[i].Chat == from {
				all[i].Chat = to
			}
		}
		return all, md.Doc{}
	})
}

// retryWaiting works through the list until ctx ends.
func (c *Channel) retryWaiting(ctx context.Context) {
	for ctx.Err() == nil {
		if err := c.tellOfLongWait(); err != nil {
			c.Log.Warn("tell the owner that a group waits", "error", err)
		}
		w, at, ok := c.nextWaiting()
		var due <-chan time.Time
		if ok {
			due = time.After(time.Until(at))
		}
		select {
		case <-ctx.Done():
		case <-c.waiting.changed:
		case <-due:
			c.scheduleRetry(w.Chat, c.retry(ctx, w))
		}
	}
}

// nextWaiting is the oldest update of the chat that is due first.
func (c *Channel) nextWaiting() (w waitingUpdate, at time.Time, ok bool) {
	c.waiting.mu.Lock()
	defer c.waiting.mu.Unlock()
	if len(c.waiting.updates) == 0 {
		return w, at, false
	}
	retries := c.waiting.retries
	w = slices.MinFunc(c.waiting.updates, func(a, b waitingUpdate) int { return retries[a.Chat].at.Compare(retries[b.Chat].at) })
	return w, retries[w.Chat].at, true
}

// retry asks Telegram again. After a crash an update may be dispatched twice, as a polled one may.
func (c *Channel) retry(ctx context.Context, w waitingUpdate) error {
	audience, err := c.Audience(ctx, w.Chat)
	if moved, ok := errors.AsType[*outbox.MovedError](err); ok {
		return c.moveChat(w.Chat, store.Address{Channel: Name, Chat: moved.Chat})
	}
	if errors.Is(err, outbox.ErrRefused) {
		c.Log.Warn("give up on a group's updates", "chat", w.Chat.Chat, "error", err)
		return c.changeWaiting(func(all []waitingUpdate) ([]waitingUpdate, md.Doc) {
			return slices.DeleteFunc(all, inChat(w.Chat)),
				md.Format("⚠️ What you sent in %s was not run, because Telegram refuses to say who can read that group. Check that the bot is still a member, and send it again.", md.Bold(w.Title))
		})
	}
	if err != nil {
		return err
	}
	if err := c.dispatch(ctx, w.Updates, w.Chat, audience); err != nil {
		return err
	}
	return c.changeWaiting(func(all []waitingUpdate) ([]waitingUpdate, md.Doc) {
		return slices.DeleteFunc(all, func(other waitingUpdate) bool { return other.ID == w.ID }), md.Doc{}
	})
}

// scheduleRetry leaves a chat alone for a while after a failure, and not at all after a success.
func (c *Channel) scheduleRetry(chat store.Address, failure error) {
	c.waiting.mu.Lock()
	defer c.waiting.mu.Unlock()
	if failure == nil {
		delete(c.waiting.retries, chat)
		return
	}
	failures := c.waiting.retries[chat].failures + 1
	delay := outbox.RetryDelay(failure, failures)
	c.waiting.retries[chat] = nextTry{time.Now().Add(delay), failures}
	if failures&(failures-1) == 0 { // a long outage must not fill the log
		c.Log.Warn("take a group's update", "chat", chat.Chat, "error", failure, "failures", failures, "retry_in", delay)
	}
}

// tellOfLongWait tells the owner once for a group, as soon as it is plain that its wait will be long.
func (c *Channel) tellOfLongWait() error {
	w, ok := c.firstOverdue()
	if !ok {
		return nil
	}
	return c.changeWaiting(func(all []waitingUpdate) ([]waitingUpdate, md.Doc) {
		for i := range all {
			all[i].Told = all[i].Told || all[i].Chat == w.Chat
		}
		return all, md.Format("⏳ What you sent in %s is waiting, because Telegram has not said who can read that group. It goes on by itself once Telegram does.", md.Bold(w.Title))
	})
}

func (c *Channel) firstOverdue() (waitingUpdate, bool) {
	c.waiting.mu.Lock()
	defer c.waiting.mu.Unlock()
	for _, w := range c.waiting.updates {
		if !w.Told && c.waiting.retries[w.Chat].at.Sub(w.Since) > longWait {
			return w, true
		}
	}
	return waitingUpdate{}, false
}
