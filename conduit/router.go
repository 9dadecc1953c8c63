// Package conduit is the core. The Router takes the owner's input into the inbox, and each
// conversation's loop runs its turns on a Claude Code child. What they say leaves through
// package outbox, and what they ask waits in package requests. Features plug into the
// Router, which knows none of them.
package conduit

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"conduit/conduit/claude"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

const (
	turnGrace  = 5 * time.Second // for running turns to end, when the daemon is told to stop
	flushGrace = 5 * time.Second // for the outbox after that
)

// ErrRestart is returned by Run when the owner has asked for a restart.
var ErrRestart = errors.New("restart asked for")

// Router routes what the owner sends to a handler or to a conversation.
type Router struct {
	Conversations *Conversations
	Tools         *Toolbox
	Output        *Output

	deps      *Deps
	commands  []Command
	buttons   map[string]Button
	replies   []Reply
	questions []QuestionSource
	services  []func(context.Context) error
	pruners   []func(*store.Tx, time.Time) error
	stoppers  []func(conversation int64) int
	slow      *slowRunner
	restart   chan struct{}
}

// New makes a Router that handles only the buttons of the core's own messages.
func New(d *Deps) *Router {
	r := &Router{Tools: &Toolbox{deps: d}, Output: &Output{deps: d}, deps: d, buttons: map[string]Button{}, restart: make(chan struct{}, 1)}
	cs := newConversations(d, r.Tools, r.Output)
	r.Conversations, r.slow = cs, newSlowRunner(d, cs)
	r.AddButton(Button{Name: stopButton, InShared: true, Run: cs.onTurn((*conversation).stop)})
	r.AddButton(Button{Name: sendNowButton, InShared: true, Run: cs.onTurn((*conversation).sendNow)})
	r.AddButton(Button{Name: resumeButton, InShared: true, Run: cs.resume})
	r.AddButton(Button{Name: liftButton, InShared: true, Run: cs.suspender.liftOnTap})
	r.AddButton(Button{Name: escapeLimitButton, InShared: true, Run: r.Slow(escapeLimitButton, cs.leaveLimitedModel)})
	r.AddButton(Button{Name: escapeRefusalButton, InShared: true, Run: r.Slow(escapeRefusalButton, cs.retryWithModel)})
	r.AddButton(Button{Name: goBackButton, InShared: true, Run: r.Slow(goBackButton, cs.goBack)})
	r.AddButton(Button{Name: afreshButton, InShared: true, Run: cs.startAfresh})
	r.AddButton(Button{Name: outbox.ResendButton, InShared: true, Run: resend})
	r.AddReply(Reply{Name: requests.ReplyRoute, InShared: true, WordsOnly: true, Run: replyToCard})
	r.AddReply(Reply{Name: NoReply, InShared: true, Run: r.answerOnlyQuestion})
	r.AddPromptSource(PromptSource{InShared: true, Prepare: d.addLostOriginals})
	r.AddPruner((*store.Tx).Prune)
	r.AddPruner(d.Requests.WithdrawOld) // after Prune, which would forget the cards before they are redrawn
	return r
}

// Run puts right what the last daemon left, serves until ctx ends, and shuts down in
// order: intake, turns, children, outbox. It also ends, with that error, once the database is found damaged.
func (r *Router) Run(ctx context.Context) error {
	cs := r.Conversations
	launcher, err := claude.NewLauncher(r.deps.Paths.Children())
	if err != nil {
		return err
	}
	cs.launcher = launcher
	defer cs.launcher.Close()
	defer r.shutDown()
	for _, resume := range []func() error{cs.recover, r.slow.resume, r.deps.Outbox.Resume, cs.wakeBacklogs, cs.WarmLatest} {
		if err := resume(); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, serve := range append(r.services, r.deps.DB.AwaitDamage, r.deps.Requests.WatchDeadlines, r.pruneHourly, cs.keepTranscripts, r.awaitRestart, cs.closeAfter) {
		group.Go(func() error { return serve(ctx) })
	}
	return group.Wait()
}

func (r *Router) shutDown() {
	r.Conversations.close() // in case recovery has failed
	r.Conversations.running.Wait()
	r.deps.Outbox.Flush(flushGrace)
	err := r.deps.DB.Update(func(tx *store.Tx) error {
		return changeLastRun(tx, func(run *lastRun) { run.Clean = true })
	})
	if err != nil {
		r.deps.Log.Error("record the shutdown", "error", err)
	}
}

// Restart has Run return ErrRestart once the running turns have ended. The next daemon
// reports back at from.
func (r *Router) Restart(tx *store.Tx, from store.Address) error {
	tx.OnCommit(func() {
		r.Conversations.draining.Store(true)
		signal(r.restart)
	})
	return changeLastRun(tx, func(run *lastRun) { run.Asked = &from })
}

// awaitRestart leaves intake running while turns end, so that /stop can hurry one up.
func (r *Router) awaitRestart(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-r.restart:
	}
	r.Conversations.drain(ctx)
	if ctx.Err() != nil {
		return nil
	}
	return ErrRestart
}

func (r *Router) pruneHourly(ctx context.Context) error {
	for {
		cutoff := time.Now().Add(-r.deps.Config.Storage.KeepFinished)
		for _, prune := range r.pruners {
			if err := r.deps.DB.Update(func(tx *store.Tx) error { return prune(tx, cutoff) }); err != nil {
				r.deps.Log.Error("prune", "error", err)
			}
		}
		if err := r.deps.DB.TruncateLog(); err != nil {
			r.deps.Log.Error("prune", "error", err)
		}
		if !retry.Sleep(ctx, time.Hour) {
			return nil
		}
	}
}

// signal wakes whoever waits on ch, which has room for one.
func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
