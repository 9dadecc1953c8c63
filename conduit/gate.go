package conduit

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/store"
)

// Gate is the policy for tool calls. Its methods run in a conversation's loop, and must
// not wait. Each is given a request that names the call and who makes it and, for one of
// Conduit's own tools, what that says of the call.
type Gate interface {
	// Screen sees every call first. It can refuse one, or make Claude Code ask about
	// one that it would have run unasked. With Forbid it names who or what decided.
	Screen(q store.Request, v *Vetting) (s claude.Screening, by string, err error)
	// Review sees the calls that Claude Code asks about. It either decides q, or gives
	// it the Kind, Card and Deadline with which it is put to the owner.
	Review(q *store.Request, v *Vetting) error
	// Ended is told the result of a call that a card allowed.
	Ended(request, output string, failed bool) error
}

// toolUse is a call between its screening and its result.
type toolUse struct {
	store.Request        // as the gate saw it
	logged        bool   // Conduit decided it
	card          string // the request that allowed it
	spent         bool   // that approval has let one of Conduit's own tools run
}

// ask is a child's question to the owner.
type ask struct {
	id      string // the child's
	request string // ours
	use     *toolUse
	since   time.Time
	settled *store.Request // the answer, which waits for a slot
}

func (ch *child) waitingSince() time.Time {
	if i := slices.IndexFunc(ch.asks, func(a *ask) bool { return a.settled == nil }); i >= 0 {
		return ch.asks[i].since
	}
	return time.Time{}
}

func (ch *child) hasDecisions() bool {
	return slices.ContainsFunc(ch.asks, func(a *ask) bool { return a.settled != nil })
}

func (c *conversation) newUse(call claude.Call, cwd string) *toolUse {
	use := &toolUse{Request: store.Request{
		Conversation: c.id, Audience: c.row.Audience(), Source: c.r.Name(c.row), To: []store.Address{c.callsGoTo()},
		Call: store.ToolCall{Tool: call.Tool, Input: call.Input, Folder: c.child.folder, Cwd: cwd, Mode: c.r.Mode(c.row), Task: c.child.task},
	}}
	if c.turn != nil {
		use.Turn = c.turn.ID
	}
	c.child.calls[call.ID] = use
	return use
}

// callsGoTo is where a tool call's card goes, and whatever the tool sends.
func (c *conversation) callsGoTo() store.Address {
	if c.turn != nil {
		return c.safeAddress(c.turn.To)
	}
	return c.safeAddress(c.address())
}

// vet gives nil for a tool that is not Conduit's own.
func (c *conversation) vet(call store.ToolCall) (*Vetting, error) {
	tool, ours := c.r.tool(call.Tool)
	if !ours {
		return nil, nil
	}
	vetting, err := tool.vet(c.caller(), call.Input)
	return &vetting, err
}

func (c *conversation) isStopped() bool {
	return slices.ContainsFunc(c.turns(), func(t *turn) bool { return !t.stoppedAt.IsZero() })
}

// toolStarting lets a call go on only once that fact is committed: after a crash it is
// what keeps the turn from being replayed.
func (c *conversation) toolStarting(e claude.ToolStarting) {
	if c.isStopped() {
		c.child.Screen(e.RequestID, claude.Forbid, "The owner stopped this turn.")
		return
	}
	use := c.newUse(e.Call, e.Cwd)
	vetting, err := c.vet(use.Call)
	if err != nil {
		use.logged = true // no decision, only a mistake for Claude to put right
		c.child.Screen(e.RequestID, claude.Forbid, err.Error())
		return
	}
	if vetting == nil {
		c.child.mayHoldMaterial = true
	}
	screening, by, err := c.r.gate.Screen(use.Request, vetting)
	if err != nil {
		c.r.Log.Error("screen a tool call", "error", err)
		screening, by = claude.Forbid, "Conduit, which could not read its rules"
	}
	if screening == claude.Forbid {
		use.State, use.Decision.By = store.Denied, by
		c.log(use)
		c.child.Screen(e.RequestID, screening, Refusal(use.Request))
		return
	}
	if !c.recordStart(use.Call) {
		screening, by = claude.Forbid, unrecorded
	}
	c.child.Screen(e.RequestID, screening, by)
}

const unrecorded = "Conduit could not record this call, so it did not run."

func (c *conversation) recordStart(call store.ToolCall) bool {
	t := c.turn
	if t != nil {
		t.LastTool = strings.TrimSpace(ToolName(call.Tool) + " " + c.r.excerpt(Subject(call.Input), 200))
	}
	return c.r.insist(c.r.closing, func(tx *store.Tx) error {
		if err := c.absorbLateAnswers(tx, call); err != nil || t == nil {
			return err
		}
		return tx.PutTurn(t.Turn)
	})
}

func (c *conversation) permissionAsked(e claude.PermissionAsked) {
	if c.isStopped() {
		c.child.Deny(e.RequestID, "The owner stopped this turn.")
		return
	}
	use, seen := c.child.calls[e.ID]
	if !seen {
		use = c.newUse(e.Call, "")
	}
	screened := use.Call
	use.Call.Tool, use.Call.Input = e.Tool, e.Input // another hook may have rewritten it
	if (!seen || !sameCall(screened, use.Call)) && !c.recordStart(use.Call) {
		c.child.Deny(e.RequestID, unrecorded)
		return
	}
	vetting, err := c.vet(use.Call)
	if err != nil {
		c.child.Deny(e.RequestID, err.Error())
		return
	}
	if vetting != nil {
		use.Call.Seal = vetting.Seal
	}
	if grant, ok := c.takeGrant(use.Call); ok {
		use.State, use.Decision, use.card, use.Call.Seal = store.Allowed, grant.Decision, grant.Request, grant.Call.Seal
		use.Decision.By = "your earlier tap on Allow and continue"
	} else if err = c.r.gate.Review(&use.Request, vetting); err == nil && use.State == "" {
		if err = c.ask(e.RequestID, use); err == nil {
			return
		}
	}
	if err != nil {
		c.r.Log.Error("ask about a tool call", "error", err)
		use.State, use.Decision = store.Denied, store.Decision{By: "Conduit, which could not ask the owner"}
	}
	c.log(use)
	c.tellChild(e.RequestID, use, use.Request)
}

func (c *conversation) ask(id string, use *toolUse) (err error) {
	a, r := &ask{id: id, use: use, since: time.Now()}, c.r
	a.request, err = r.Requests.Open(use.Request, func(q store.Request) {
		r.post(q.Conversation, func(*conversation) { a.settled = &q })
	})
	if err == nil {
		use.logged, c.child.asks = true, append(c.child.asks, a)
	}
	return err
}

func (c *conversation) log(use *toolUse) {
	use.logged = true
	c.r.insist(c.r.closing, func(tx *store.Tx) error { return LogDecision(tx, use.Request) })
}

func (c *conversation) passOnDecisions() {
	ch := c.child
	if ch == nil || ch.stopping {
		return
	}
	ch.asks = slices.DeleteFunc(ch.asks, func(a *ask) bool {
		if a.settled == nil {
			return false
		}
		if a.settled.State == store.Allowed {
			a.use.card = a.request
		}
		if c.turn != nil {
			c.turn.calmUntil = time.Now()
		}
		c.tellChild(a.id, a.use, *a.settled)
		return true
	})
}

func (c *conversation) tellChild(id string, use *toolUse, q store.Request) {
	if q.State == store.Allowed {
		if len(q.Decision.Input) > 0 {
			use.Call.Input = q.Decision.Input
		}
		c.child.Allow(id, q.Decision.Input, q.Decision.Mode)
	} else {
		c.child.Deny(id, Refusal(q))
	}
}

// Refusal tells Claude why a call did not run.
func Refusal(q store.Request) string {
	switch {
	case q.State == store.Withdrawn:
		return "The owner did not answer, so this did not run. Do not try another way."
	case q.State == store.Lapsed:
		return "The owner did not answer in time, so this did not run. They can still approve it later. Do not try another way: say briefly what is waiting, and end your turn."
	case q.Decision.Words != "":
		return "The owner did not approve this, and wrote: " + q.Decision.Words
	case q.Decision.By == ByOwner:
		return "The owner denied this. Do not try to do the same another way."
	}
	return "This was denied by " + cmp.Or(q.Decision.By, "Conduit") + ". Do not try to do the same another way."
}

// ByOwner is Decision.By for a tap or a reply.
const ByOwner = "you"

func (c *conversation) askWithdrawn(id string) {
	c.withdrawAsks("Claude", func(a *ask) bool { return a.id == id })
}

func (c *conversation) withdrawAsks(by string, match func(*ask) bool) {
	c.child.asks = slices.DeleteFunc(c.child.asks, func(a *ask) bool {
		if match(a) {
			c.save(func(tx *store.Tx) error { return c.r.Requests.End(tx, a.request, store.Withdrawn, by) })
		}
		return match(a)
	})
}

func (c *conversation) toolEnded(e claude.ToolEnded) {
	use := c.child.calls[e.ID]
	delete(c.child.calls, e.ID)
	switch {
	case use == nil:
	case use.card != "":
		if err := c.r.gate.Ended(use.card, e.Output, e.Failed); err != nil {
			c.r.Log.Error("add a result to its card", "error", err)
		}
	case !use.logged && e.Permission != "":
		use.State, use.Decision.By = store.Denied, "Claude Code's own settings"
		if e.Permission == "accept" {
			use.State = store.Allowed
		}
		c.log(use)
	}
}
