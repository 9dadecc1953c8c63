// Package telegram is the Telegram channel. It polls for itself, because the library's
// poller confirms updates before they are stored, and uses the library to send.
package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/store"
)

// Name is the Channel of this package's addresses.
const Name = "telegram"

// Pace keeps within a chat's budget of about 20 messages and edits a minute.
func Pace() conduit.Pace {
	return conduit.Pace{StatusAfter: time.Second, StatusEvery: 3 * time.Second, TypingEvery: 4 * time.Second}
}

// Options are what a Channel needs besides its router.
type Options struct {
	config.Telegram
	Console  io.Writer     // where the pairing link is printed
	PollWait time.Duration // how long Telegram may hold a poll; 30 s if zero
}

// Channel is one bot.
type Channel struct {
	*API
	router  *conduit.Router
	log     *slog.Logger
	options Options
	pulse   pulse

	onLocation func(context.Context, Fix) error

	// Only Receive's goroutine touches these once it runs.
	me      *models.User
	pairing Pairing
	errands sync.WaitGroup // calls that polling does not wait for
}

// New makes the channel, and tells the router the owner's chat if it is known.
func New(r *conduit.Router, o Options) (*Channel, error) {
	api, err := NewAPI(o.Telegram, r.Redactor)
	if err != nil {
		return nil, err
	}
	o.PollWait = cmp.Or(o.PollWait, 30*time.Second)
	c := &Channel{API: api, router: r, log: r.Log, options: o}
	if c.pairing, err = LoadPairing(r.DB, o.OwnerID); err != nil {
		return nil, err
	}
	if c.pairing.Owner != 0 {
		r.SetHome(Address(c.pairing.Owner))
	}
	r.AddPruner((*store.Tx).PrunePieces)
	r.AddHelp(TopicsHelp)
	c.pulse.attempted = time.Now()
	return c, nil
}

// Receive polls until ctx ends. It fails only if Telegram refuses the token at the start.
func (c *Channel) Receive(ctx context.Context) error {
	for failures := 1; c.me == nil; failures++ {
		me, err := c.Me(ctx)
		c.pulse.note(cmp.Or(err, errNotPolled))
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
	defer c.errands.Wait()
	c.errands.Go(func() { c.registerMenu(ctx) })
	c.poll(ctx)
	return nil
}

func (c *Channel) registerMenu(ctx context.Context) {
	var menu []models.BotCommand
	for _, command := range c.router.Commands() {
		if !command.Unlisted {
			menu = append(menu, models.BotCommand{Command: command.Name, Description: command.Help})
		}
	}
	for failures := 1; ; failures++ {
		err := c.call(ctx, func(ctx context.Context) error {
			_, err := c.bot.SetMyCommands(ctx, &bot.SetMyCommandsParams{Commands: menu})
			return err
		})
		if err == nil || !c.pause(ctx, "register the command menu", err, failures) || errors.Is(err, conduit.ErrRefused) {
			return
		}
	}
}

// pause logs a failure and waits before the next try. It says false once ctx has ended.
func (c *Channel) pause(ctx context.Context, action string, err error, failures int) bool {
	if ctx.Err() != nil {
		return false
	}
	delay := conduit.RetryDelay(err, failures)
	if errors.Is(err, errConflict) {
		delay = conduit.Backoff(failures, 2*time.Second, time.Minute)
	}
	if failures&(failures-1) == 0 { // a long outage must not fill the log
		c.log.Warn(action, "error", err, "failures", failures, "retry_in", delay)
	}
	c.pulse.rest(delay)
	return conduit.Sleep(ctx, delay)
}
