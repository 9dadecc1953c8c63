package conduit

import (
	"context"
	"maps"
	"slices"
	"strings"

	"conduit/conduit/claude"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

// This file has what the loop does only for a child that has a sandbox.

// commandFinishing lets the hooks look at what a command did, and add to its result.
func (c *conversation) commandFinishing(e claude.CommandFinishing) {
	ch, work := c.child, c.work()
	wasInside := ch.calls[e.ID] == nil || !ch.calls[e.ID].isOutside
	var notes []string
	c.runHooks(func(ctx context.Context, hook TurnHook) {
		if hook.AfterCommand != nil {
			notes = append(notes, hook.AfterCommand(ctx, work, wasInside))
		}
	}, func() {
		if !ch.stopping {
			ch.Send(claude.AddToResult{CommandFinishing: e, Note: strings.TrimSpace(strings.Join(notes, "\n"))})
		}
	})
}

// runningCommands lists what may have asked for a host, since Claude Code does not say.
func (ch *child) runningCommands() (commands []string) {
	isAsking := func(use *toolUse) bool {
		return slices.ContainsFunc(ch.asks, func(a *ask) bool { return a.use == use })
	}
	for _, id := range slices.Sorted(maps.Keys(ch.calls)) {
		if use := ch.calls[id]; claude.RunsCommand(use.Call.Tool) && !use.isOutside && !isAsking(use) {
			commands = append(commands, claude.Subject(use.Call.Input))
		}
	}
	for _, task := range ch.background {
		if command, ok := ch.commands[task.ID]; ok && !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
	}
	return commands
}

// taskStarted remembers a task's command, which may reach for a host after its call has ended.
func (ch *child) taskStarted(e claude.TaskStarted) {
	if use := ch.calls[e.Call]; use != nil && claude.RunsCommand(use.Call.Tool) && !use.isOutside {
		ch.commands[e.ID] = claude.Subject(use.Call.Input)
	}
}

// lapseIdleHostAsks is for a command that gave up on a host. Claude Code leaves its request open.
func (c *conversation) lapseIdleHostAsks() {
	if len(c.child.asks) == 0 || len(c.child.runningCommands()) > 0 {
		return
	}
	for _, a := range c.child.asks {
		if a.use.Call.Tool == claude.HostTool && a.settled == nil && len(a.use.Call.Commands) > 0 {
			c.save(func(tx *store.Tx) error { return c.Requests.End(tx, a.request, store.Lapsed, "its command ended") })
		}
	}
}

// rememberRefusedHost spares the owner a card for each retry, as Claude Code asks again every time.
func (c *conversation) rememberRefusedHost(q store.Request) {
	if t := c.current(); t != nil && q.Call.Tool == claude.HostTool && q.State == store.Denied && q.Decision.By == requests.ByOwner {
		t.refusedHosts = append(t.refusedHosts, q.Call)
	}
}

func (c *conversation) hasRefusedHost(call store.ToolCall) bool {
	t := c.current()
	return t != nil && slices.ContainsFunc(t.refusedHosts, func(refused store.ToolCall) bool { return sameCall(refused, call) })
}
