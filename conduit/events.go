package conduit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// handle acts on one event of the child.
func (c *conversation) handle(event claude.Event) {
	if c.waitForAfterTools(event) {
		return
	}
	if e, ok := event.(claude.Exited); ok {
		c.showEvent(e)
		c.exited(e)
		return
	}
	// A child that is being stopped gets no answers, and so can start no tool.
	if c.child.stopping {
		return
	}
	c.showEvent(event)
	if t := c.current(); t != nil {
		c.follow(t, event)
	}
	switch e := event.(type) {
	case claude.InputTaken:
		c.inputTaken(e.UUID)
	case claude.InputCancelled:
		delete(c.child.joining, e.UUID)
		if t := c.pending(); t != nil && slices.Contains(t.uuids, e.UUID) {
			c.interrupt(t, becauseOfFailure(md.Format("Claude Code dropped the message")))
		}
	case claude.TurnBegan:
		c.turnBegan(e)
	case claude.ToolStarting:
		c.toolStarting(e)
	case claude.InlineStarting:
		c.inlineStarting(e)
	case claude.CommandFinishing:
		c.commandFinishing(e)
	case claude.WorktreeChanged:
		c.worktreeChanged(e)
	case claude.TaskStarted:
		c.child.taskStarted(e)
		c.child.noteShellTask(e)
	case claude.PermissionAsked:
		c.permissionAsked(e)
	case claude.ServerAsked:
		c.serverAsked(e)
	case claude.AskWithdrawn:
		c.askWithdrawn(e.RequestID)
	case claude.ToolEnded:
		c.toolEnded(e)
		c.lapseIdleHostAsks()
	case claude.Compacted:
		c.tellCompacted(e)
	case claude.ModeChanged:
		if e.Mode != c.Mode(c.row) {
			c.edit(func(row *store.Conversation) { row.Mode = e.Mode })
		}
	case claude.BackgroundChanged:
		c.child.background, c.child.idleSince = e.Tasks, time.Now()
		c.recordChild()
		c.lapseIdleHostAsks()
	case claude.PlanUsage:
		c.planUsed(e)
	case claude.Result:
		c.resulted(e)
	}
}

// follow keeps a running turn's activity up to date.
func (c *conversation) follow(t *turn, event claude.Event) {
	switch e := event.(type) {
	case claude.TextBegan:
		t.retrying = ""
		t.streaming.Reset()
	case claude.TextDelta:
		t.streaming.WriteString(e.Text)
	case claude.Text:
		t.retrying, t.written = "", append(t.written, e.Text)
	case claude.ToolCalled:
		t.retrying = ""
		t.called(e)
		t.hasMaterial = t.hasMaterial || readsOutside(e.Tool)
		if !e.Subagent {
			c.todos.called(e.Call)
			c.sendRemark(t)
		}
	case claude.ToolEnded:
		t.ended(e)
		c.todos.ended(e)
	case claude.TaskStarted:
		t.taskStarted(e)
	case claude.Compacting:
		t.compacts = e.Active
		if e.Active {
			c.compacted(t)
		}
	case claude.Retrying:
		trouble := "could not be reached"
		if e.Status != 0 {
			trouble = fmt.Sprint("answered ", e.Status)
		}
		t.retrying = fmt.Sprintf("Claude's API %s; retry %d of %d", trouble, e.Attempt, e.Max)
		t.calmUntil = time.Now().Add(e.Delay)
	case claude.Failure:
		t.failure = e
	case claude.HookHalted:
		t.halted = e
	}
}

// readsOutside is true of tools that bring in strangers' text. Conduit's own say so themselves.
func readsOutside(tool string) bool {
	return tool == "WebFetch" || tool == "WebSearch" || strings.HasPrefix(tool, "mcp__") && !strings.HasPrefix(tool, claude.ToolPrefix)
}
