package conduit

import (
	"context"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

// This file runs the turn hooks that go around tool calls. The settler runs the others.

const (
	hookLimit = 45 * time.Second // under the minute for which Claude Code waits on the callback before a call
	hookGrace = 3 * time.Second  // how long they may go on once the daemon is stopping
)

// turnHooks lists those that may see this conversation's child at work.
func (c *conversation) turnHooks() (hooks []TurnHook) {
	for _, hook := range c.all.settler.hooks {
		if availableTo(c.child.audience, hook.InShared) {
			hooks = append(hooks, hook)
		}
	}
	return hooks
}

func (c *conversation) work() Work {
	caller := c.caller()
	w := Work{Conversation: caller.Conversation, To: caller.To, Folder: caller.Folder, Job: caller.Job}
	if t := c.current(); t != nil {
		w.Turn, w.StartedAt, w.Inputs = t.ID, t.StartedAt, t.inputs
		if len(t.uuids) > 0 {
			w.InputUUID = t.uuids[0]
		}
	}
	return w
}

// runOffLoop runs slow outside the loop, which stays alive for it, and then done in the loop.
func (c *conversation) runOffLoop(slow, done func()) {
	c.offLoop++
	c.all.running.Go(func() {
		slow()
		c.all.post(c.id, func(c *conversation) {
			c.offLoop--
			done()
		})
	})
}

// runHooks calls run for each hook, as inOrder does.
func (c *conversation) runHooks(run func(context.Context, TurnHook), done func()) {
	hooks := c.turnHooks()
	c.inOrder(func(ctx context.Context) {
		for _, hook := range hooks {
			_ = catchPanic(c.Log, func() error { // a panic is logged, and the work goes on without that hook
				run(ctx, hook)
				return nil
			})
		}
	}, done)
}

// inOrder calls run outside the loop, once the child's earlier runs have ended, and then calls done in the loop.
func (c *conversation) inOrder(run func(context.Context), done func()) {
	earlier, ended := c.child.hooksEnded, make(chan struct{})
	c.child.hooksEnded = ended
	c.runOffLoop(func() {
		defer close(ended)
		ctx, cancel := context.WithTimeout(context.Background(), hookLimit)
		defer cancel()
		defer context.AfterFunc(c.all.closing, func() {
			retry.Sleep(ctx, hookGrace)
			cancel()
		})()
		if earlier != nil {
			<-earlier
		}
		run(ctx)
	}, done)
}

// letCallGoOn sends the child proceed once the hooks have seen a call. If the turn is stopped
// meanwhile, it sends refuse.
func (c *conversation) letCallGoOn(call store.ToolCall, approved bool, proceed, refuse claude.Command) {
	ch, t, work := c.child, c.current(), c.work()
	ch.usedTools = true
	c.runHooks(func(ctx context.Context, hook TurnHook) {
		switch leaves := claude.ChangesWorktree(call.Tool); {
		case leaves && hook.AfterTools != nil: // The work in this folder ends here, while the folder still exists.
			hook.AfterTools(ctx, work)
		case !leaves && hook.BeforeTool != nil:
			hook.BeforeTool(ctx, work, call, approved)
		}
	}, func() {
		switch {
		case ch.stopping: // it gets no answers, and so can start no tool
		case c.isStopped(), t != nil && t.Outcome == store.Stopped:
			ch.Send(refuse)
		default:
			ch.Send(proceed)
		}
	})
}

// waitForAfterTools puts off a result or an exit until the hooks have seen what the tools did, and says
// whether it has. The child's later events wait too, but the loop goes on serving the owner.
func (c *conversation) waitForAfterTools(event claude.Event) bool {
	ch := c.child
	result, isResult := event.(claude.Result)
	_, isExit := event.(claude.Exited)
	if !ch.usedTools || !isExit && (!isResult || ch.stopping) {
		return false
	}
	work := c.work()
	ch.usedTools, ch.paused = false, true
	c.runHooks(func(ctx context.Context, hook TurnHook) {
		if hook.AfterTools != nil {
			hook.AfterTools(ctx, work)
		}
	}, func() {
		ch.paused = false
		switch {
		case isExit:
			c.handle(event)
		case !ch.stopping || !c.isStopped(): // a shutdown that has begun meanwhile must not cost the answer
			c.resulted(result)
		}
	})
	return true
}

// showEvent lets the hooks follow the child.
func (c *conversation) showEvent(event claude.Event) {
	switch event.(type) {
	case claude.ToolCalled, claude.ToolStarting, claude.ToolEnded, claude.TaskStarted, claude.TaskEnded, claude.Exited:
	default:
		return
	}
	for _, hook := range c.turnHooks() {
		if hook.ToolEvent != nil {
			_ = catchPanic(c.Log, func() error { // a panic is logged
				hook.ToolEvent(c.work(), event)
				return nil
			})
		}
	}
}
