// Package telegram is the Telegram channel. It polls for itself, because the library's
// poller confirms updates before they are stored, and uses the library to send.
package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/outbox"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

// Name is the Channel of this package's addresses.
const Name = "telegram"

// Pace keeps a status within its chat's budget.
func Pace() outbox.Pace {
	return outbox.Pace{StatusAfter: time.Second, StatusEvery: 3 * time.Second, TypingEvery: 4 * time.Second, Budget: budget}
}

// budget is about how many sends and edits Telegram takes in a minute, in all of a chat's topics together.
func budget(chat store.Address) int {
	if isGroup(chat) {
		return 20
	}
	return 60
}

// Options are what a Channel needs besides its router.
type Options struct {
	config.Telegram
	// Commands lists all the chat commands, in the order of the menu. It is called once wiring is over.
	Commands func() []conduit.Command
	Menu     []string      // the names of those that Telegram's menu shows
	Console  io.Writer     // where the pairing link is printed
	PollWait time.Duration // how long Telegram may hold a poll; 30 s if zero
}

// Channel is one bot.
type Channel struct {
	*API
	*conduit.Deps
	router  *conduit.Router
	options Options
	health  pollHealth
	waiting waitingList
	polling sync.Mutex // held during a poll, as Telegram allows one at a time

	onLocation func(context.Context, Fix) error
	onPaired   func(*store.Tx, store.Address) error

	// Receive's goroutine sets these, before any update can be waiting.
	me      *models.User
	pairing Pairing

	background sync.WaitGroup // work that polling does not wait for
}

// New makes the channel, and tells the outbox the owner's chat if it is known.
func New(r *conduit.Router, d *conduit.Deps, o Options) (*Channel, error) {
	api, err := NewAPI(o.Telegram, d.Renderer)
	if err != nil {
		return nil, err
	}
	o.PollWait = cmp.Or(o.PollWait, 30*time.Second)
	c := &Channel{API: api, Deps: d, router: r, options: o}
	if c.pairing, err = LoadPairing(d.DB, o.OwnerID); err != nil {
		return nil, err
	}
	if c.pairing.Owner != 0 {
		d.Outbox.SetHome(Address(c.pairing.Owner))
	}
	if err := c.loadWaiting(); err != nil {
		return nil, err
	}
	r.AddPruner((*store.Tx).PrunePieces)
	c.health.attempted = time.Now()
	return c, nil
}

// Receive polls until ctx ends. It fails only if Telegram refuses the token at the start.
func (c *Channel) Receive(ctx context.Context) error {
	for failures := 1; c.me == nil; failures++ {
		me, err := c.Me(ctx)
		c.health.note(cmp.Or(err, errNotPolled))
		if errors.Is(err, ErrBadToken) {
			return err
		}
		c.me = me
		if err != nil && !c.pause(ctx, "reach Telegram", err, failures) {
			return nil
		}
	}
	if c.pairing.Owner == 0 {
		fmt.Fprintf(c.options.Console, "No owner is paired yet. Open this link on your phone and tap Start:\n  %s\n", c.pairing.Link(c.me.Username))
	}
	defer c.background.Wait()
	c.background.Go(func() { c.registerMenu(ctx) })
	c.background.Go(func() { c.retryWaiting(ctx) })
	c.background.Go(func() { c.watchForStop(ctx) })
	c.poll(ctx)
	return nil
}

func (c *Channel) registerMenu(ctx context.Context) {
	menu := []models.BotCommand{}
	for _, command := range c.options.Commands() {
		if slices.Contains(c.options.Menu, command.Name) {
			menu = append(menu, models.BotCommand{Command: command.Name, Description: command.Help})
		}
	}
	for failures := 1; ; failures++ {
		err := c.call(ctx, func(ctx context.Context) error {
			_, err := c.bot.SetMyCommands(ctx, &bot.SetMyCommandsParams{Commands: menu})
			return err
		})
		if err == nil || !c.pause(ctx, "register the command menu", err, failures) || errors.Is(err, outbox.ErrRefused) {
			return
		}
	}
}

// pause logs a failure and waits before the next try. It says false once ctx has ended.
func (c *Channel) pause(ctx context.Context, action string, err error, failures int) bool {
	if ctx.Err() != nil {
		return false
	}
	delay := outbox.RetryDelay(err, failures)
	if errors.Is(err, errConflict) {
		delay = retry.Backoff(failures, 2*time.Second, time.Minute)
	}
	if failures&(failures-1) == 0 { // a long outage must not fill the log
		c.Log.Warn(action, "error", err, "failures", failures, "retry_in", delay)
	}
	c.health.expectPause(delay)
	return retry.Sleep(ctx, delay)
}
