package conduit

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// Child is what a conversation needs of a Claude Code process. *claude.Child documents the methods.
type Child interface {
	Events() <-chan claude.Event
	Send(claude.Command)
	Ask(context.Context, claude.Query) error
	LastHeard() time.Time
	Census() claude.Family
	Stop()
}

// child is a conversation's Child, with what is known of it.
type child struct {
	Child
	launch
	extras     claude.Extras // as it was started with
	worktree   string        // the one that it has entered by itself, if any
	startedAt  time.Time
	idleSince  time.Time
	family     claude.Family // as of countedAt
	countedAt  time.Time
	model      string // as it last reported
	background []claude.BackgroundTask
	joining    map[string][]store.Input // sent into a running turn, by uuid
	calls      map[string]*toolUse      // by tool use id
	commands   map[string]string        // of tasks in the sandbox, by task id
	shellTasks map[string]shellTask     // by task id
	asks       []*ask

	mayHoldMaterial bool  // see Caller
	tokensRead      int64 // by its last turn, until checkContext has seen that

	isStoppedUnsaved atomic.Bool // see Router.StopUnsaved

	mayDetach  bool          // a turn with tools has ended since its processes were last counted
	usedTools  bool          // since the hooks last ran AfterTools
	paused     bool          // its events wait for those hooks
	hooksEnded chan struct{} // closed once the latest run of hooks has ended
	stopping   bool
	cause      cause // why it is being stopped
	began      bool  // it has started a turn
	wanted     bool  // a command waits for it
	noSession  bool  // it could not resume
	lastError  string
}

func (ch *child) turnClosed(t *turn) {
	ch.idleSince = time.Now()
	ch.mayHoldMaterial = ch.mayHoldMaterial || t.hasMaterial
	ch.mayDetach = ch.mayDetach || t.LastTool != ""
	ch.tokensRead = t.Usage.Input + t.Usage.Cached
	ch.forgetEndedTasks()
	if len(ch.background) == 0 {
		clear(ch.calls)
		clear(ch.commands)
	}
}

func (c *conversation) hasLiveChild() bool { return c.child != nil && !c.child.stopping }

func (c *conversation) childIsIdle() bool {
	return c.hasLiveChild() && len(c.turns)+len(c.child.background)+len(c.child.asks)+len(c.child.joining) == 0
}

// childIsBusy says whether stopping the child would cut work short, other than a turn that it has yet to get.
func (c *conversation) childIsBusy() bool {
	return c.current() != nil || len(c.child.background)+len(c.child.asks) > 0
}

func (c *conversation) childRecord() store.Child {
	record := store.Child{Family: c.child.family, To: c.address()}
	for _, job := range c.child.jobs() {
		record.Background = append(record.Background, claude.BackgroundTask{ID: job.ID, Description: job.Description})
	}
	return record
}

func (c *conversation) recordChild() {
	c.save(func(tx *store.Tx) error { return tx.PutChild(c.childRecord()) })
}

// stopChild ends the child. What it was doing is settled when it has exited.
func (c *conversation) stopChild(why cause) {
	if c.hasLiveChild() {
		c.recountIfDetached()
		c.child.stopping, c.child.cause = true, why
		c.child.Stop()
	}
}

func (c *conversation) stopIdleChild() {
	if c.childIsIdle() {
		c.stopChild(because("the conversation was idle"))
	}
}

func (c *conversation) stopAskingChild() {
	if c.child != nil && !c.child.waitingSince().IsZero() {
		c.stopChild(because("too many conversations were waiting for you at once"))
	}
}

// tendChild starts a child ahead of need, keeps count of a busy one's processes, and
// retires one that is idle or out of date. It says when to look again.
func (c *conversation) tendChild() time.Duration {
	if c.hasLiveChild() {
		c.child.hasEffort = c.child.hasEffort || c.row.Effort != ""
		c.checkContext()
	}
	switch ch := c.child; {
	case ch == nil:
		c.warmUp()
	case ch.stopping:
	case len(ch.calls)+len(ch.background) > 0:
		return c.countProcesses()
	case c.childIsIdle():
		return c.retireIdleChild()
	}
	return longestWait
}

// warmUp starts a child ahead of need, if one is wanted. It only logs a failure, since the next
// message meets that again and reports it.
func (c *conversation) warmUp() {
	wanted := c.warm && len(c.turns) == 0 && c.row.ID != 0 && !c.all.draining.Load()
	c.warm = false
	if !wanted {
		return
	}
	if err := c.startOwnersChild(); err != nil {
		c.Log.Warn("start a child ahead of need", "conversation", c.id, "error", err)
	}
}

// countProcesses keeps the record of a busy child's processes fresh, and says when to look again.
func (c *conversation) countProcesses() time.Duration {
	const every = 3 * time.Second
	if time.Since(c.child.countedAt) >= every {
		c.recount()
	}
	return every
}

// recount counts the child's processes afresh.
func (c *conversation) recount() {
	ch := c.child
	if !c.hasLiveChild() {
		return
	}
	before := ch.family
	ch.family, ch.countedAt, ch.mayDetach = ch.Census(), time.Now(), false
	if !slices.Equal(before.Members, ch.family.Members) || !slices.Equal(before.Detached, ch.family.Detached) {
		c.recordChild()
	}
}

// recountIfDetached keeps the list of detached processes true, so that the owner hears of just
// those that end with the child.
func (c *conversation) recountIfDetached() {
	if ch := c.child; ch.mayDetach || len(ch.calls)+len(ch.family.Detached) > 0 {
		c.recount()
	}
}

// retireIdleChild stops a child whose settings are out of date, or that has been idle for too long
// outside the latest conversation. It says when to look again.
func (c *conversation) retireIdleChild() time.Duration {
	// These checks read many files, and can wait until the turn's answer is on its way.
	const pause = 20 * time.Millisecond
	if wait := pause - time.Since(c.child.idleSince); wait > 0 {
		return wait
	}
	c.recountIfDetached()
	c.catchUp()
	isLatest := c.all.pool.isLatest(c.id)
	left := c.Config.Claude.IdleAfter - time.Since(c.child.idleSince)
	wanted, _, err := c.wantedLaunch(store.Job{})
	isOutdated := err == nil && wanted != c.child.launch
	if c.hasLiveChild() && (isOutdated || !isLatest && left <= 0) {
		c.warm = isLatest
		c.stopIdleChild()
	}
	if left > 0 {
		return min(left, longestWait)
	}
	return min(c.Config.Claude.IdleAfter, longestWait)
}

// exited settles all that a child leaves: its cards, its turns and its background work.
func (c *conversation) exited(e claude.Exited) {
	c.all.children.Delete(c.id)
	if c.child.isStoppedUnsaved.Load() {
		c.settleUnsavedStop()
	}
	ch, why := c.child, c.child.cause
	if !ch.stopping {
		complaint := md.Line(cmp.Or(ch.lastError, e.Reason()), 300)
		why = becauseOfFailure(md.Format("Claude Code ended unexpectedly (%s)", complaint))
		c.Log.Warn("child ended", "conversation", c.id, "error", e.Err, "stderr", e.Stderr)
		c.warm = c.all.pool.isLatest(c.id) && time.Since(ch.startedAt) > longestWait
	}
	// A child that was only started ahead of need leaves the loss for the owner's next message to find.
	if ch.noSession && !ch.stopping && (c.pending() != nil || ch.wanted) {
		why.countsAsAttempt = false
		c.loseSession()
	}
	record := c.childRecord()
	c.save(func(tx *store.Tx) error {
		for _, a := range ch.asks {
			if err := c.Requests.End(tx, a.request, store.Lapsed, "an interruption"); err != nil {
				return err
			}
		}
		return c.all.settler.forgetChild(tx, record, ch.audience, why)
	})
	c.child = nil
	for _, t := range c.turns {
		if t.phase.isWithChild() {
			c.interrupt(t, why)
		}
	}
}

// loseSession starts a new session in place of one that Claude Code could not resume.
func (c *conversation) loseSession() {
	notice := outbox.Message{Audience: c.row.Audience(), Silent: true}
	if c.row.Answered { // a first turn that was cut short leaves no transcript, so nothing was lost
		notice.Text = md.Format("Claude Code no longer has this conversation's history (it deletes old ones), so this is a fresh session.")
	}
	c.save(func(tx *store.Tx) error {
		if _, err := tx.ChangeConversation(c.id, forgetSession); err != nil {
			return err
		}
		return c.Outbox.Send(tx, c.address(), notice)
	})
}
