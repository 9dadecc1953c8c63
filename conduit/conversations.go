package conduit

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

var errClosing = errors.New("this came while Conduit was shutting down: try again once it is back")

// Conversations starts a loop for each conversation that has work, and passes functions to it.
type Conversations struct {
	deps      *Deps
	tools     *Toolbox
	output    *Output
	sources   []PromptSource
	launching []LaunchHook
	settler   *settler
	suspender *suspender
	pool      *pool
	launcher  *claude.Launcher // set while the router runs

	draining atomic.Bool     // no new turn starts
	closing  context.Context // ends when the loops must end
	cancel   context.CancelFunc

	mu      sync.Mutex
	live    map[int64]*conversation
	blocked map[int64]bool // these open no turn, as a slow command is at work
	running sync.WaitGroup

	children sync.Map // each conversation's *child, by its id, for stopping it without its loop
}

func newConversations(d *Deps, tools *Toolbox, output *Output) *Conversations {
	cs := &Conversations{
		deps: d, tools: tools, output: output, settler: &settler{Deps: d, output: output},
		live: map[int64]*conversation{}, blocked: map[int64]bool{},
	}
	cs.closing, cs.cancel = context.WithCancel(context.Background())
	cs.pool = newPool(cs.post)
	cs.suspender = &suspender{Deps: d, changed: func() { cs.postAll(wake) }}
	d.Outbox.Observe(outbox.Observer{ChatMoved: func() { cs.postAll((*conversation).reload) }, ChatShared: cs.MarkShared})
	d.Requests.OnLateAnswer(cs.takeLateAnswer)
	return cs
}

// Enqueue puts an input in the inbox.
func (cs *Conversations) Enqueue(tx *store.Tx, in store.Input) error {
	in.State, in.ReceivedAt = store.Queued, time.Now()
	tx.OnCommit(func() { cs.post(in.Conversation, func(c *conversation) { c.arrived(in) }) })
	return tx.AddInput(&in)
}

// wake is posted to a loop only to have it look at its state again.
func wake(*conversation) {}

// post runs f in a conversation's loop, starting that if need be.
func (cs *Conversations) post(id int64, f func(*conversation)) { cs.tryPost(id, f) }

// tryPost is post, and returns false if the loop has ended for a shutdown.
func (cs *Conversations) tryPost(id int64, f func(*conversation)) bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c := cs.live[id]
	if c == nil {
		if cs.closing.Err() != nil {
			return false
		}
		c = &conversation{Deps: cs.deps, all: cs, id: id, woken: make(chan struct{}, 1), stale: true}
		cs.live[id] = c
		cs.running.Go(c.run)
	}
	c.deliver(f)
	return true
}

// postAll runs f in each loop that is running.
func (cs *Conversations) postAll(f func(*conversation)) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range cs.live {
		c.deliver(f)
	}
}

// call is post, and waits for the result.
func (cs *Conversations) call(id int64, f func(*conversation) error) error {
	done := make(chan error, 1)
	if !cs.tryPost(id, func(c *conversation) { done <- f(c) }) {
		return errClosing
	}
	return <-done
}

// spawn runs f in a goroutine that shutting down waits for. Once that has begun, it does nothing.
func (cs *Conversations) spawn(f func()) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.closing.Err() == nil {
		cs.running.Go(f)
	}
}

func (cs *Conversations) setBlocked(id int64, blocked bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if blocked {
		cs.blocked[id] = true
		return
	}
	delete(cs.blocked, id)
	if c := cs.live[id]; c != nil {
		c.deliver(wake)
	}
}

// mayOpenTurn is false during a shutdown, and while a Slow command runs, so that a message cannot
// overtake the /mode that was sent before it.
func (cs *Conversations) mayOpenTurn(id int64) bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return !cs.draining.Load() && !cs.blocked[id]
}

// write commits change, and says whether it did. It waits out a full disk, until the daemon
// stops, so change must alter nothing outside its transaction.
func (cs *Conversations) write(change func(*store.Tx) error) bool {
	return cs.written(cs.deps.DB.UpdateRetrying(cs.closing, change))
}

// written logs the error of a write, and says whether there was none.
func (cs *Conversations) written(err error) bool {
	if err != nil && !store.IsFault(err) { // each fault has been reported already
		cs.deps.Log.Error("write to the database", "error", err)
	}
	return err == nil
}

// drain starts no more turns, and waits for those that compute. One that waits for the owner may never end.
func (cs *Conversations) drain(ctx context.Context) {
	cs.draining.Store(true)
	cs.pool.waitQuiet(ctx)
}

// closeAfter ends the loops soon after ctx has ended. It does not wait for intake to stop,
// since a command may be waiting for a loop, and that for a full disk.
func (cs *Conversations) closeAfter(ctx context.Context) error {
	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.Background(), turnGrace)
	defer cancel()
	cs.drain(grace)
	cs.close()
	return nil
}

func (cs *Conversations) close() {
	cs.mu.Lock() // so that no loop starts once the router waits for them
	defer cs.mu.Unlock()
	cs.cancel()
}
