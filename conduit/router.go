// Package conduit is the core: it takes the owner's input into the inbox, runs each
// conversation's turns on a Claude Code child, holds requests for the owner's decision,
// and delivers the outbox. Features plug into the Router; it knows none of them.
package conduit

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"conduit/conduit/claude"
	"conduit/conduit/config"
	"conduit/conduit/store"
)

const (
	turnGrace  = 5 * time.Second // for running turns to end, when the daemon is told to stop
	flushGrace = 5 * time.Second // for the outbox after that
)

// Setup is what a Router is made from.
type Setup struct {
	DB       *store.DB
	Config   config.Config
	Paths    config.Paths
	ChildEnv []string
	Log      *slog.Logger
	// Redactor hides secrets in all that leaves the daemon. If nil, it starts with those of Config.
	Redactor *config.Redactor
	// CheckRestart says why the daemon would not come up again with its present settings.
	CheckRestart func(context.Context) error
}

// Router joins channels, conversations and features. Its Add and Set methods are for
// wiring, before Run.
type Router struct {
	Setup
	seams
	Outbox   *Outbox
	Requests *Requests

	launcher *claude.Launcher
	pool     *pool
	hold     *hold
	slow     *slowLane
	home     atomic.Pointer[store.Address]
	lastTap  atomic.Pointer[time.Time]
	alarmed  atomic.Bool // the owner has been told that writes fail

	restart  chan struct{}
	draining atomic.Bool     // no new turn starts
	closing  context.Context // ends when conversations must end
	close    context.CancelFunc

	mu    sync.Mutex
	live  map[int64]*conversation
	loops sync.WaitGroup
}

// New makes a Router with Conduit's own commands.
func New(s Setup) *Router {
	if s.Redactor == nil {
		s.Redactor = config.NewRedactor(s.Config.Secrets()...)
	}
	r := &Router{
		Setup:   s,
		seams:   seams{buttons: map[string]Handler{}, replies: map[string]Handler{}},
		restart: make(chan struct{}, 1),
		live:    map[int64]*conversation{},
	}
	r.closing, r.close = context.WithCancel(context.Background())
	r.Outbox = newOutbox(r)
	r.Requests = newRequests(r)
	r.pool = newPool(r.post)
	r.hold = &hold{r: r}
	r.slow = &slowLane{r: r, handlers: map[string]Handler{}, queues: map[int64][]slowAction{}}
	r.addOwnCommands()
	r.AddPruner((*store.Tx).Prune)
	return r
}

// Commands lists the chat commands, for a channel's menu.
func (r *Router) Commands() []Command { return r.commands }

// Home is the owner's private chat, once a channel knows it.
func (r *Router) Home() (store.Address, bool) {
	if home := r.home.Load(); home != nil {
		return *home, true
	}
	return store.Address{}, false
}

// SetHome names the owner's private chat. It may be called at any time.
func (r *Router) SetHome(a store.Address) { r.home.Store(&a) }

// Hold is the present spell, if any, in which Claude cannot be used.
func (r *Router) Hold() Hold { return r.hold.get() }

// ErrRestart is returned by Run when the owner has asked for a restart.
var ErrRestart = errors.New("restart asked for")

// Run puts right what the last daemon left, serves until ctx ends, and shuts down in
// order: intake, turns, children, outbox.
func (r *Router) Run(ctx context.Context) error {
	r.launcher = claude.NewLauncher()
	defer r.launcher.Close()
	defer r.shutDown()
	if err := r.recover(); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, serve := range append(r.services, r.Requests.watchDeadlines, r.keepHouse, r.awaitRestart, r.endTurns) {
		group.Go(func() error { return serve(ctx) })
	}
	return group.Wait()
}

// endTurns does not wait for intake to stop: a command may be waiting on a conversation,
// and that on a full disk.
func (r *Router) endTurns(ctx context.Context) error {
	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.Background(), turnGrace)
	defer cancel()
	r.drain(grace)
	r.closeLoops()
	return nil
}

func (r *Router) closeLoops() {
	r.mu.Lock() // so that post starts no loop once we wait
	defer r.mu.Unlock()
	r.close()
}

func (r *Router) shutDown() {
	r.closeLoops() // in case recovery has failed
	r.loops.Wait()
	r.Outbox.flush(flushGrace)
	if err := r.DB.Update(r.noteCleanExit); err != nil {
		r.Log.Error("record the shutdown", "error", err)
	}
}

// drain starts no more turns, and waits for those that compute. One that waits for the owner may never end.
func (r *Router) drain(ctx context.Context) {
	r.draining.Store(true)
	r.pool.waitQuiet(ctx)
}

// keepHouse prunes finished rows, hourly.
func (r *Router) keepHouse(ctx context.Context) error {
	for {
		cutoff := time.Now().Add(-r.Config.Storage.KeepFinished)
		for _, prune := range r.pruners {
			if err := r.DB.Update(func(tx *store.Tx) error { return prune(tx, cutoff) }); err != nil {
				r.Log.Error("prune", "error", err)
			}
		}
		if !Sleep(ctx, time.Hour) {
			return nil
		}
	}
}

// Sleep waits for d, and says false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Backoff doubles first with each failure after the first, up to limit.
func Backoff(failures int, first, limit time.Duration) time.Duration {
	return min(first<<min(max(failures-1, 0), 20), limit)
}

// signal wakes whoever waits on ch, which has room for one.
func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
