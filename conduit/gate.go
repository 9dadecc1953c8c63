package conduit

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

// What Claude is told of a call that the gate never got to decide.
const (
	refusedAsStopped    = "The owner stopped this turn."
	refusedAsUnrecorded = "Conduit could not record this call, so it did not run. You may try it again shortly."
)

// Gate is the policy for tool calls. Its methods run in a conversation's loop, and must
// not wait. Each is given a request that names the call and who makes it and, for one of
// Conduit's own tools, what that says of the call.
type Gate interface {
	// Screen sees every call first. It can refuse one, or make Claude Code ask about
	// one that it would have run unasked. With Forbid it names who or what decided. Its error may be Advice.
	Screen(q store.Request, check *CheckResult) (s claude.Screening, by string, err error)
	// Review sees the calls that Claude Code asks about. It either decides q, or gives
	// it the Kind, Card and Deadline with which it is put to the owner.
	Review(q *store.Request, check *CheckResult) error
	// Recheck sees a call that a card allowed, just before it goes on. If the card is outdated, the call is reviewed again.
	Recheck(request string, call store.ToolCall) (isOutdated bool)
	// Ended is told the result of a call that a card allowed.
	Ended(request, output string, failed bool) error
	// ReasonToWithhold says why a call's output must not be shown, or returns "". It alone is called outside the loop.
	ReasonToWithhold(q store.Request, output string) string
}

// Advice refuses a call that Claude may make in another way, and says how.
type Advice string

func (a Advice) Error() string { return string(a) }

// toolUse is a call between its screening and its result.
type toolUse struct {
	store.Request        // as the gate saw it
	logged        bool   // Conduit decided it
	card          string // the request that allowed it
	isOutside     bool   // it is a command that has been let out of the sandbox
	spent         bool   // that approval has let one of Conduit's own tools run
}

// ask is a child's question to the owner.
type ask struct {
	id      string // the child's name for it
	request string // Conduit's name for it
	use     *toolUse
	since   time.Time
	settled *store.Request // the answer, which waits for a slot
}

// oldestAsk is the first question that the owner has not answered, or nil.
func (ch *child) oldestAsk() *ask {
	if i := slices.IndexFunc(ch.asks, func(a *ask) bool { return a.settled == nil }); i >= 0 {
		return ch.asks[i]
	}
	return nil
}

func (ch *child) waitingSince() time.Time {
	if a := ch.oldestAsk(); a != nil {
		return a.since
	}
	return time.Time{}
}

func (ch *child) hasDecisions() bool {
	return slices.ContainsFunc(ch.asks, func(a *ask) bool { return a.settled != nil })
}

func (c *conversation) newUse(call claude.Call, cwd string) *toolUse {
	use := &toolUse{Request: c.requestFor(call, cwd)}
	c.child.calls[call.ID] = use
	return use
}

// requestFor is a call of the child's, as the gate sees it.
func (c *conversation) requestFor(call claude.Call, cwd string) store.Request {
	caller := c.caller()
	q := store.Request{
		Conversation: c.id, Audience: c.child.audience, Source: caller.Source, To: []store.Address{caller.To},
		Call: store.ToolCall{
			Tool: call.Tool, Input: call.Input, Folder: caller.Folder, Cwd: cwd, Mode: c.Mode(c.row), Job: caller.Job,
			HasSandbox: c.child.extras.Sandbox != nil,
		},
	}
	if t := c.current(); t != nil {
		q.Turn = t.ID
	}
	return q
}

// toolStarting answers the callback that comes before every call.
func (c *conversation) toolStarting(e claude.ToolStarting) {
	screening, reason := c.screen(e)
	answer := claude.Screen{RequestID: e.RequestID, Screening: screening, Reason: reason}
	if screening == claude.Forbid {
		c.child.Send(answer)
		return
	}
	c.letCallGoOn(c.child.calls[e.ID].Call, false, answer, claude.Screen{RequestID: e.RequestID, Screening: claude.Forbid, Reason: refusedAsStopped})
}

// screen lets a call go on only once that fact is committed. After a crash, it is what keeps
// the turn from being replayed.
func (c *conversation) screen(e claude.ToolStarting) (claude.Screening, string) {
	if c.isStopped() {
		return claude.Forbid, refusedAsStopped
	}
	use := c.newUse(e.Call, e.Cwd)
	check, err := c.all.tools.check(c.caller(), use.Call)
	if err == nil && e.Tool == claude.SkillTool {
		use.Call.Commands, err = c.screenSkill(claude.SkillCallOf(e))
	}
	if err != nil {
		use.logged = true // this is no decision, only a mistake for Claude to put right
		return claude.Forbid, err.Error()
	}
	// A tool search reads nothing but descriptions of tools, which Claude could have had from the start.
	if check == nil && e.Tool != claude.ToolSearch {
		c.child.mayHoldMaterial = true
	}
	screening, by, err := c.all.tools.gate.Screen(use.Request, check)
	if advice, ok := errors.AsType[Advice](err); ok {
		use.logged = true
		return claude.Forbid, advice.Error()
	}
	if err != nil {
		c.Log.Error("screen a tool call", "error", err)
		screening, by = claude.Forbid, "Conduit, which could not read its rules"
	}
	if screening == claude.Forbid {
		use.State, use.Decision.By = store.Denied, by
		c.logDecision(use)
		return claude.Forbid, Refusal(use.Request)
	}
	if !c.recordStart(use.Call) {
		return claude.Forbid, refusedAsUnrecorded
	}
	return screening, by
}

func (c *conversation) recordStart(call store.ToolCall) bool {
	t := c.current()
	if t != nil {
		t.LastTool = c.Renderer.Plain(md.Join(" ", md.Text(claude.ToolName(call.Tool)), md.Line(claude.Subject(call.Input), 200)))
	}
	return c.all.write(func(tx *store.Tx) error {
		if err := c.absorbLateAnswers(tx, call); err != nil || t == nil {
			return err
		}
		return tx.PutTurn(t.Turn)
	})
}

// permissionAsked has a call decided by an earlier approval or by the gate, or else puts it to the owner.
func (c *conversation) permissionAsked(e claude.PermissionAsked) {
	deny := func(message string) { c.child.Send(claude.Deny{RequestID: e.RequestID, Message: message}) }
	if c.isStopped() {
		deny(refusedAsStopped)
		return
	}
	use, seen := c.child.calls[e.ID]
	if !seen {
		use = c.newUse(e.Call, "")
	}
	if e.Tool == claude.HostTool {
		use.Call.Commands = c.child.runningCommands()
		delete(c.child.calls, e.ID) // no result comes for it
	}
	screened := use.Call
	use.Call.Tool, use.Call.Input = e.Tool, e.Input // another hook may have rewritten it
	if (!seen || !sameCall(screened, use.Call)) && !c.recordStart(use.Call) {
		deny(refusedAsUnrecorded)
		return
	}
	c.decide(e.RequestID, use)
}

// decide answers the child's question id at once, or opens a request for it.
func (c *conversation) decide(id string, use *toolUse) {
	check, err := c.all.tools.check(c.caller(), use.Call)
	if err != nil {
		c.child.Send(claude.Deny{RequestID: id, Message: err.Error()})
		return
	}
	err = c.review(use, check)
	if err == nil && use.State == "" {
		if err = c.askOwner(id, use, (*conversation).holdAnswer); err == nil {
			return
		}
	}
	if err != nil {
		c.Log.Error("ask about a tool call", "error", err)
		use.logged = true // nobody has decided it
		c.child.Send(claude.Deny{RequestID: id, Message: refusedAsUnrecorded})
		return
	}
	c.logDecision(use)
	c.tellChild(id, use, use.Request)
}

// review leaves the call's State empty if the owner must decide it.
func (c *conversation) review(use *toolUse, check *CheckResult) error {
	if c.hasRefusedHost(use.Call) {
		use.State, use.Decision.By = store.Denied, "your earlier tap on Deny"
		return nil
	}
	if grant, ok := c.takeGrant(use.Call); ok && !c.all.tools.gate.Recheck(grant.Request, grant.Call) {
		use.State, use.Decision, use.card = store.Allowed, grant.Decision, grant.Request
		use.Decision.By = "your earlier tap on Allow and continue"
		use.Call.Fingerprint, use.Call.Commands = grant.Call.Fingerprint, grant.Call.Commands
		return nil
	}
	if check != nil {
		use.Call.Fingerprint = check.Fingerprint
	}
	return c.all.tools.gate.Review(&use.Request, check)
}

// askOwner opens a request for the child's question id. answered runs in the loop, however that ends.
func (c *conversation) askOwner(id string, use *toolUse, answered func(*conversation, *ask, store.Request)) (err error) {
	a := &ask{id: id, use: use, since: time.Now()}
	a.request, err = c.Requests.Open(use.Request, func(q store.Request) {
		c.all.post(q.Conversation, func(c *conversation) { answered(c, a, q) })
	})
	if err != nil {
		return err
	}
	use.logged = true
	c.child.asks = append(c.child.asks, a)
	return nil
}

// holdAnswer keeps the owner's answer until the child has a slot to go on in.
func (*conversation) holdAnswer(a *ask, q store.Request) { a.settled = &q }

// closeAsk forgets a question whose answer the child is about to get.
func (c *conversation) closeAsk(a *ask) {
	c.child.asks = slices.DeleteFunc(c.child.asks, func(other *ask) bool { return other == a })
	if t := c.current(); t != nil {
		t.calmUntil = time.Now()
	}
}

func (c *conversation) logDecision(use *toolUse) {
	use.logged = true
	c.all.write(func(tx *store.Tx) error { return c.Requests.LogDecision(tx, use.Request) })
}

// passOnDecisions gives the child the owner's answers, now that it has a slot to go on in.
func (c *conversation) passOnDecisions() {
	if !c.hasLiveChild() {
		return
	}
	for _, a := range slices.Clone(c.child.asks) {
		if a.settled == nil {
			continue
		}
		c.closeAsk(a)
		if a.settled.State == store.Allowed && c.all.tools.gate.Recheck(a.request, a.use.Call) {
			c.decide(a.id, a.use)
			continue
		}
		if a.settled.State == store.Allowed {
			a.use.card = a.request
		}
		c.rememberRefusedHost(*a.settled)
		c.tellChild(a.id, a.use, *a.settled)
	}
}

func (c *conversation) tellChild(id string, use *toolUse, q store.Request) {
	if q.State != store.Allowed {
		c.child.Send(claude.Deny{RequestID: id, Message: Refusal(q)})
		return
	}
	allow := claude.Allow{RequestID: id, Input: q.Decision.Input, Mode: q.Decision.Mode}
	if len(allow.Input) > 0 {
		use.Call.Input = allow.Input
	}
	if use.Call.HasSandbox && use.Call.Tool == "Bash" {
		use.isOutside = !q.Decision.InSandbox
		allow.Input = claude.OnSide(use.Call.Input, use.isOutside)
	}
	if use.card == "" || use.Call.Tool == claude.HostTool { // the hooks have seen the command that wants the host
		c.child.Send(allow)
		return
	}
	c.letCallGoOn(use.Call, true, allow, claude.Deny{RequestID: id, Message: refusedAsStopped})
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
	case q.Decision.By == requests.ByOwner:
		return "The owner denied this. Do not try to do the same another way."
	}
	return "This was denied by " + cmp.Or(q.Decision.By, "Conduit") + ". Do not try to do the same another way."
}

func (c *conversation) askWithdrawn(id string) {
	c.withdrawAsks("Claude", func(a *ask) bool { return a.id == id })
}

func (c *conversation) withdrawAsks(by string, match func(*ask) bool) {
	c.child.asks = slices.DeleteFunc(c.child.asks, func(a *ask) bool {
		if !match(a) {
			return false
		}
		c.save(func(tx *store.Tx) error { return c.Requests.End(tx, a.request, store.Withdrawn, by) })
		return true
	})
}

func (c *conversation) toolEnded(e claude.ToolEnded) {
	use := c.child.calls[e.ID]
	delete(c.child.calls, e.ID)
	switch {
	case use == nil:
	case use.card != "":
		if err := c.all.tools.gate.Ended(use.card, e.Output, e.Failed); err != nil {
			c.Log.Error("add a result to its card", "error", err)
		}
	case !use.logged && e.Permission != "":
		use.State, use.Decision.By = store.Denied, "Claude Code's own settings"
		if e.Permission == "accept" {
			use.State = store.Allowed
		}
		c.logDecision(use)
	}
}
