package conduit

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/store"
)

var errClosing = errors.New("the daemon is shutting down")

// conversation is the goroutine that owns one conversation and its child. It exists only
// while there is a child or work to do. It never waits for the child or the owner, so
// whatever is posted to it happens at once.
type conversation struct {
	r     *Router
	id    int64
	woken chan struct{}
	mail  []func(*conversation) // guarded by the router's lock

	row   store.Conversation
	queue []store.Input // the queued rows of the inbox
	stale bool          // row and queue must be read again
	last  store.Address // where its latest turn answered

	child *child
	warm  bool  // start a child without waiting for input
	next  *turn // opened by us, and not yet taken up by the child
	turn  *turn // what the child is working on

	preparing int // prompts that features are working on
	hasSlot   bool
	todos     todoList
}

// post runs f in a conversation's goroutine, starting that if need be.
func (r *Router) post(id int64, f func(*conversation)) { r.tryPost(id, f) }

func (r *Router) tryPost(id int64, f func(*conversation)) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.live[id]
	if c == nil {
		if r.closing.Err() != nil {
			return false
		}
		c = &conversation{r: r, id: id, woken: make(chan struct{}, 1), stale: true}
		r.live[id] = c
		r.loops.Go(c.run)
	}
	c.mail = append(c.mail, f)
	signal(c.woken)
	return true
}

func (r *Router) postAll(f func(*conversation)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.live {
		c.mail = append(c.mail, f)
		signal(c.woken)
	}
}

// call is post, and waits for the result.
func (r *Router) call(id int64, f func(*conversation) error) error {
	done := make(chan error, 1)
	if !r.tryPost(id, func(c *conversation) { done <- f(c) }) {
		return errClosing
	}
	return <-done
}

func (c *conversation) run() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	closing := c.r.closing.Done()
	for {
		var events <-chan claude.Event
		if c.child != nil {
			events = c.child.Events()
		}
		select {
		case <-c.woken:
			c.readMail()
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

func (c *conversation) readMail() {
	c.r.mu.Lock()
	mail := c.mail
	c.mail = nil
	c.r.mu.Unlock()
	for _, f := range mail {
		if c.row.ID == 0 {
			c.refresh()
		}
		f(c)
	}
}

func (c *conversation) retire() bool {
	hasWork := c.stale || len(c.queue) > 0
	if c.child != nil || c.next != nil || c.preparing > 0 || hasWork && c.r.closing.Err() == nil {
		return false
	}
	c.r.mu.Lock()
	defer c.r.mu.Unlock()
	if len(c.mail) > 0 {
		return false
	}
	delete(c.r.live, c.id)
	return true
}

func (c *conversation) reload() { c.stale = true }

func (c *conversation) refresh() {
	if !c.stale {
		return
	}
	row, err := c.r.DB.Conversation(c.id)
	if errors.Is(err, store.ErrNotFound) { // only a stale button can name it
		c.stale = false
		return
	}
	queue, queueErr := c.r.DB.Inputs(c.id, store.Queued)
	if err = errors.Join(err, queueErr); err != nil {
		c.r.Log.Error("read a conversation", "conversation", c.id, "error", err)
		return
	}
	c.row, c.queue, c.stale = row, continuationsFirst(queue), false
}

// continuationsFirst gives a turn's continuation the place of the inputs that it stands for.
// Behind what the owner has written since, it would overrule that.
func continuationsFirst(queue []store.Input) []store.Input {
	var first, rest []store.Input
	for _, in := range queue {
		if in.Continuation && in.Turn != "" {
			first = append(first, in)
		} else {
			rest = append(rest, in)
		}
	}
	return append(first, rest...)
}

// arrived notes a new input. One that has to wait is acknowledged.
func (c *conversation) arrived(in store.Input) {
	c.stale = true
	waits := c.turn != nil || c.next != nil || c.r.draining.Load() || c.r.slow.busy(c.id) || time.Now().Before(c.r.hold.until())
	if waits && in.Message != "" {
		c.r.Outbox.acknowledge(in.From, in.Message)
		c.r.hold.retryLogin()
	}
}

// advance does whatever the conversation's state now allows, and says when to look again.
func (c *conversation) advance() time.Duration {
	c.refresh()
	unreadable := c.stale
	if c.r.closing.Err() != nil {
		c.abandon(cause{"Conduit was stopped", false})
	}
	wait := min(c.openNext(), c.watch(), c.limitTime(), c.tendChild())
	c.hasSlot = c.r.pool.report(c.id, c.standing())
	if c.hasSlot {
		c.sendNext()
		c.passOnDecisions()
		c.hasSlot = c.r.pool.report(c.id, c.standing())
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

func (c *conversation) standing() standing {
	ch := c.child
	s := standing{wantsSlot: c.next != nil || c.turn != nil, hasChild: ch != nil && !ch.stopping}
	if turns := c.turns(); len(turns) > 0 {
		s.task = turns[0].errand().Task != ""
	}
	if s.hasChild {
		s.askedAt = ch.waitingSince()
		if !s.askedAt.IsZero() {
			s.wantsSlot = c.turn == nil && c.next != nil
		}
		s.wantsSlot = s.wantsSlot || ch.hasDecisions()
		if c.childIsIdle() {
			s.idleSince = ch.idleSince
		}
	}
	return s
}

// turns lists the open turns, the running one first.
func (c *conversation) turns() []*turn {
	return slices.DeleteFunc([]*turn{c.turn, c.next}, func(t *turn) bool { return t == nil })
}

// address is where to say what no input asked for.
func (c *conversation) address() store.Address { return cmp.Or(c.last, c.row.Address) }

// save insists on a write, and has the loop read back whatever it changed.
func (c *conversation) save(change func(*store.Tx) error) bool {
	c.stale = true
	return c.r.insist(c.r.closing, change)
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
func (c *conversation) relay(to store.Address, m Message) {
	m.Text, m.Reply.Conversation = strings.TrimSpace(c.r.Hide(m.Text)), c.id
	c.save(func(tx *store.Tx) error { return c.r.SendWords(tx, c.safeAddress(to), m) })
}

func (c *conversation) say(to store.Address, m Message) {
	m.Reply.Conversation = c.id
	c.save(func(tx *store.Tx) error { return c.r.Outbox.Send(tx, to, m) })
}

// Folder is where a conversation works. A shared one's default is its own, beside the
// owner's and not inside it: Claude reads its folder unasked.
func (r *Router) Folder(c store.Conversation) string {
	switch {
	case c.Folder != "":
		return c.Folder
	case c.Shared:
		return filepath.Join(r.Paths.Home, "conduit-shared", fmt.Sprint(c.ID))
	}
	return r.Config.Claude.Workdir
}

// makeFolder creates a default folder. One that the owner chose is not made up for them.
func (r *Router) makeFolder(c store.Conversation) error {
	if c.Folder == "" && (c.Shared || r.Config.Claude.WorkdirIsDefault) {
		if err := os.MkdirAll(r.Folder(c), 0o700); err != nil {
			return fmt.Errorf("make the working folder: %w", err)
		}
	}
	return claude.CheckFolder(r.Folder(c))
}

// Model is the model that a conversation has chosen, or "default".
func (r *Router) Model(c store.Conversation) string {
	return cmp.Or(c.Model, r.Config.Claude.Model, "default")
}

// Mode is a conversation's permission mode. Only the settings can allow bypassing.
func (r *Router) Mode(c store.Conversation) string {
	if c.Mode == "" || c.Mode == claude.ModeBypass {
		return r.Config.Claude.Mode
	}
	return c.Mode
}

// Name is how a conversation is called in cards and listings.
func (r *Router) Name(c store.Conversation) string {
	project := filepath.Base(r.Folder(c))
	if c.Title == "" {
		return project
	}
	if c.Shared && c.Folder == "" {
		return c.Title
	}
	return c.Title + " · " + project
}
