package conduit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// Nothing waits longer than this on a timer, as timers stand still while the machine sleeps.
const longestWait = time.Minute

// child is a conversation's Claude Code process, with what we know of it.
type child struct {
	*claude.Child
	launch
	startedAt time.Time
	idleSince time.Time
	countedAt time.Time // of its last census
	model     string    // as it last reported
	jobs      []claude.Job
	joining   map[string][]store.Input // sent into a running turn, by uuid
	calls     map[string]*toolUse      // by tool use id
	asks      []*ask

	mayHoldMaterial bool // see Caller

	stopping  bool
	cause     cause // why we stopped it
	began     bool  // it has started a turn
	wanted    bool  // a command waits for it
	noSession bool  // it could not resume
	lastError string
}

// launch is what a child was started with, and cannot change while it runs.
type launch struct {
	program      string // its path, size and date, which an upgrade changes
	folder       string
	shared       bool
	instructions string
	tools        string // their names
	// What an errand asks for. The owner's own turns get a child without.
	task     string
	maxTurns int
}

func (c *conversation) wantedLaunch(errand *store.Errand) (launch, error) {
	path, err := claude.Find(c.r.Config.Claude.Program)
	if err != nil {
		return launch{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return launch{}, fmt.Errorf("look at the Claude Code program: %w", err)
	}
	instructions, err := os.ReadFile(c.r.Paths.Instructions())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return launch{}, fmt.Errorf("read your instructions: %w", err)
	}
	if len(instructions) > MaxInstructions {
		return launch{}, fmt.Errorf("the file %s is over %d kB: shorten it", c.r.Paths.Instructions(), MaxInstructions/1000)
	}
	l := launch{
		program: fmt.Sprint(path, info.Size(), info.ModTime()), folder: c.r.Folder(c.row), shared: c.row.Shared,
		instructions: strings.TrimSpace(string(instructions)),
	}
	for _, t := range c.r.offeredTools(c.row.Shared) {
		l.tools += t.Name + " "
	}
	if errand != nil {
		l.task, l.maxTurns = errand.Task, errand.MaxTurns
	}
	return l, nil
}

func (c *conversation) startChild(l launch) error {
	settings := c.r.Config.Claude
	if err := c.r.makeFolder(c.row); err != nil {
		return err
	}
	env := slices.Clip(c.r.ChildEnv)
	if l.task != "" { // work that outlasted the run would escape its limits
		env = append(env, claude.NoBackgroundWork)
	}
	process, err := c.r.launcher.Start(claude.Options{
		Program: settings.Program, Dir: l.folder, Env: env, Resume: c.row.Session, Fork: c.row.Fork,
		Model: cmp.Or(c.row.Model, settings.Model), Mode: c.r.Mode(c.row), AllowBypass: settings.Mode == claude.ModeBypass,
		SystemPrompt: c.r.systemPrompt(c.row, l.instructions), MaxTurns: l.maxTurns, Isolated: l.shared, Tools: c.childTools(),
	})
	if err != nil {
		return err
	}
	now := time.Now()
	c.child = &child{
		Child: process, launch: l, startedAt: now, idleSince: now, countedAt: now,
		joining: map[string][]store.Input{}, calls: map[string]*toolUse{}, mayHoldMaterial: c.row.Session != "",
	}
	c.r.Log.Info("child started", "conversation", c.id, "resumed", c.row.Session != "")
	c.recordChild()
	return nil
}

func (c *conversation) childRecord() store.Child {
	return store.Child{Family: c.child.Family(), To: c.safeAddress(c.address()), Jobs: c.child.jobs}
}

func (c *conversation) recordChild() {
	c.save(func(tx *store.Tx) error { return tx.PutChild(c.childRecord()) })
}

// stopChild ends the child. What it was doing is settled when it has exited.
func (c *conversation) stopChild(why cause) {
	if ch := c.child; ch != nil && !ch.stopping {
		ch.stopping, ch.cause = true, why
		ch.Stop()
	}
}

func (c *conversation) childIsIdle() bool {
	ch := c.child
	return ch != nil && !ch.stopping && c.turn == nil && c.next == nil && len(ch.jobs)+len(ch.asks)+len(ch.joining) == 0
}

func (c *conversation) stopIdleChild() {
	if c.childIsIdle() {
		c.stopChild(cause{"it was idle", false})
	}
}

func (c *conversation) stopAskingChild() {
	if c.child != nil && !c.child.waitingSince().IsZero() {
		c.stopChild(cause{"too many conversations were waiting at once", false})
	}
}

// tendChild starts a child ahead of need, keeps count of a busy one's processes, and
// retires one that is idle or out of date.
func (c *conversation) tendChild() time.Duration {
	const censusEvery = 3 * time.Second
	ch := c.child
	switch {
	case ch == nil:
		if c.warm && c.next == nil && c.row.ID != 0 && !c.r.draining.Load() {
			c.warmUp()
		}
		c.warm = false
	case ch.stopping:
	case len(ch.calls)+len(ch.jobs) > 0:
		if time.Since(ch.countedAt) >= censusEvery {
			ch.countedAt = time.Now()
			if before := ch.Family(); !slices.Equal(before.Members, ch.Census().Members) {
				c.recordChild()
			}
		}
		return censusEvery
	case c.childIsIdle():
		latest, left := c.r.pool.isLatest(c.id), c.r.Config.Claude.IdleAfter-time.Since(ch.idleSince)
		if wanted, err := c.wantedLaunch(nil); err == nil && wanted != ch.launch || !latest && left <= 0 {
			c.warm = latest
			c.stopIdleChild()
		}
		if left > 0 {
			return min(left, longestWait)
		}
		return min(c.r.Config.Claude.IdleAfter, longestWait)
	}
	return longestWait
}

// warmUp keeps a failure to itself: the next message meets it again, and reports it.
func (c *conversation) warmUp() {
	l, err := c.wantedLaunch(nil)
	if err == nil {
		err = c.startChild(l)
	}
	if err != nil {
		c.r.Log.Warn("start a child ahead of need", "conversation", c.id, "error", err)
	}
}

// exited settles all that a child leaves: its cards, its turns and its background work.
func (c *conversation) exited(e claude.Exited) {
	ch, why := c.child, c.child.cause
	if !ch.stopping {
		why = cause{"Claude Code ended unexpectedly (" + c.r.excerpt(cmp.Or(ch.lastError, e.Stderr, fmt.Sprint(e.Err)), 300) + ")", true}
		c.r.Log.Warn("child ended", "conversation", c.id, "error", e.Err, "stderr", e.Stderr)
		c.warm = c.r.pool.isLatest(c.id) && time.Since(ch.startedAt) > longestWait
	}
	// A child that was only started ahead of need leaves the loss for the owner's next message to find.
	if ch.noSession && !ch.stopping && (c.next != nil || ch.wanted) {
		why.blame = false
		c.loseSession(c.address())
	}
	record := c.childRecord()
	c.save(func(tx *store.Tx) error {
		for _, a := range ch.asks {
			if err := c.r.Requests.End(tx, a.request, store.Lapsed, "an interruption"); err != nil {
				return err
			}
		}
		return c.r.forgetChild(tx, record, why.words)
	})
	c.child = nil
	for _, t := range c.turns() {
		if t.sent {
			c.interrupt(t, why)
		}
	}
}

func (c *conversation) loseSession(to store.Address) {
	// A first turn that was cut short leaves no transcript, and there was nothing to lose.
	tell := c.row.Answered
	c.save(func(tx *store.Tx) error {
		_, err := tx.ChangeConversation(c.id, func(row *store.Conversation) { row.Session, row.Answered, row.Fork = "", false, false })
		if err != nil || !tell {
			return err
		}
		return c.r.Outbox.Send(tx, to, Message{Silent: true,
			Text: "Claude Code no longer has this conversation's history (it prunes old transcripts), so this is a fresh session."})
	})
}

// forgetChild drops a child's record, and says which background work died with it.
func (r *Router) forgetChild(tx *store.Tx, ch store.Child, why string) error {
	if len(ch.Jobs) > 0 {
		text := "⚠️ Background work was cut short, as " + md.Text(why) + ":"
		for _, job := range ch.Jobs {
			text += "\n- " + md.Code(r.excerpt(job.Description, 100))
		}
		if err := r.Outbox.Send(tx, ch.To, Message{Text: text}); err != nil {
			return err
		}
	}
	return tx.DeleteChild(ch)
}
