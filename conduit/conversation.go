package conduit

import (
	"cmp"
	"errors"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// Nothing waits longer than this on a timer, as timers stand still while the machine sleeps.
const longestWait = time.Minute

// conversation is the loop that owns one conversation and its child. It exists only while
// there is a child or work to do. It never waits for the child or the owner, so whatever is
// posted to it happens at once.
type conversation struct {
	*Deps
	all    *Conversations
	id     int64
	woken  chan struct{}
	posted []func(*conversation) // guarded by the lock of all

	row    store.Conversation
	queue  []store.Input // the queued rows of the inbox
	newest int64         // the highest id that has been read into queue
	stale  bool          // row and queue must be read again
	last   store.Address // where its latest turn answered

	child *child
	warm  bool // start a child without waiting for input
	// turns are those that are open: at most one that the child is working on, which comes
	// first, and one that it has not taken up yet.
	turns []*turn

	offLoop int // goroutines that will post a result back; see runOffLoop
	hasSlot bool
	todos   todoList
}

func (c *conversation) run() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	closing := c.all.closing.Done()
	for {
		var events <-chan claude.Event
		if c.child != nil && !c.child.paused {
			events = c.child.Events()
		}
		select {
		case <-c.woken:
			c.runPosted()
		case event := <-events:
			c.handle(event)
		case <-timer.C:
		case <-closing:
			closing = nil
		}
		wait := c.advance()
		if c.retire() {
			return
		}
		timer.Reset(wait)
	}
}

// advance does whatever the conversation's state now allows, and says when to look again.
func (c *conversation) advance() time.Duration {
	c.refresh()
	unreadable := c.stale
	if c.isClosing() {
		c.abandon(because("Conduit was stopped"))
	}
	wait := c.openTurn()
	wait = min(wait, c.watchSilence())
	wait = min(wait, c.watchTimeLimit())
	wait = min(wait, c.tendChild())
	wait = min(wait, c.pollOutput())
	c.reportDemand()
	if c.hasSlot {
		wait = min(wait, c.sendTurn())
		c.passOnDecisions()
		c.reportDemand()
	}
	c.showProgress()
	switch {
	case unreadable:
		return min(wait, 5*time.Second)
	case c.stale: // this pass has written, which may allow more
		return min(wait, 50*time.Millisecond)
	}
	return wait
}

// deliver needs the lock of all.
func (c *conversation) deliver(f func(*conversation)) {
	c.posted = append(c.posted, f)
	signal(c.woken)
}

func (c *conversation) runPosted() {
	c.all.mu.Lock()
	posted := c.posted
	c.posted = nil
	c.all.mu.Unlock()
	for _, f := range posted {
		if c.row.ID == 0 {
			c.refresh()
		}
		f(c)
	}
}

// retire takes the loop off the list, if it has nothing to do.
func (c *conversation) retire() bool {
	hasWork := (c.stale || len(c.queue) > 0) && !c.isClosing()
	if c.child != nil || len(c.turns) > 0 || c.offLoop > 0 || hasWork {
		return false
	}
	c.all.mu.Lock()
	defer c.all.mu.Unlock()
	if len(c.posted) > 0 {
		return false
	}
	delete(c.all.live, c.id)
	return true
}

func (c *conversation) isClosing() bool { return c.all.closing.Err() != nil }

func (c *conversation) reload() { c.stale = true }

func (c *conversation) refresh() {
	if !c.stale {
		return
	}
	row, err := c.DB.Conversation(c.id)
	if errors.Is(err, store.ErrNotFound) { // only a stale button can name it
		c.stale = false
		return
	}
	queue, queueErr := c.DB.Inputs(c.id, store.Queued)
	if err = errors.Join(err, queueErr); err != nil {
		c.Log.Error("read a conversation", "conversation", c.id, "error", err)
		return
	}
	c.row, c.queue, c.newest, c.stale = row, continuationsFirst(queue), 0, false
	if len(queue) > 0 {
		c.newest = queue[len(queue)-1].ID
	}
}

// arrived notes a new input. One that has to wait is acknowledged.
func (c *conversation) arrived(in store.Input) {
	suspension := c.all.SuspensionOf(c.row)
	waits := len(c.turns) > 0 || !c.all.mayOpenTurn(c.id) || suspension.InForce()
	if !waits || in.Message == "" {
		c.reload()
		return
	}
	c.extendQueue()
	c.Outbox.Acknowledge(in.From, in.Message)
	if suspension.Kind == claude.FailedLogin { // an owner who writes may just have logged in
		c.all.write(c.all.suspender.probeLogin)
	}
}

func (c *conversation) reportDemand() {
	s := demand{wantsSlot: len(c.turns) > 0, hasChild: c.hasLiveChild()}
	if len(c.turns) > 0 {
		s.unattended = c.turns[0].job().Unattended()
	}
	if s.hasChild {
		s.askedAt = c.child.waitingSince()
		if !s.askedAt.IsZero() {
			s.wantsSlot = c.current() == nil && c.pending() != nil
		}
		s.wantsSlot = s.wantsSlot || c.child.hasDecisions()
		if c.childIsIdle() {
			s.idleSince = c.child.idleSince
		}
	}
	c.hasSlot = c.all.pool.report(c.id, s)
}

// address is where to say what no input asked for.
func (c *conversation) address() store.Address { return cmp.Or(c.last, c.row.Address) }

// save commits change, and has the loop read back whatever it changed.
func (c *conversation) save(change func(*store.Tx) error) bool {
	c.stale = true
	return c.all.write(change)
}

// edit changes the conversation's row.
func (c *conversation) edit(change func(*store.Conversation)) {
	change(&c.row)
	c.save(func(tx *store.Tx) error {
		_, err := tx.ChangeConversation(c.id, change)
		return err
	})
}

// relay sends something that Claude wrote outside an answer.
func (c *conversation) relay(to store.Address, text string, m outbox.Message) {
	m.Text, m.Audience, m.Reply.Conversation = c.all.output.Doc(text), c.child.audience, c.id
	c.save(func(tx *store.Tx) error { return c.all.output.Send(tx, to, m) })
}
