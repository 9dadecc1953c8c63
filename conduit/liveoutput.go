package conduit

import (
	"context"
	"slices"
	"strings"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file puts the last lines of a running command under its line in the status.

const (
	liveLines      = 5
	liveLineLength = 120
	// fastestPoll holds on a channel whose status may change more often.
	fastestPoll = time.Second
	pollLimit   = 10 * time.Second
)

// liveCommand is a running command whose output is followed.
type liveCommand struct {
	call, task string
	polledAt   time.Time
	polling    bool // an answer is awaited
	withheld   bool // for good, since whatever gave cause may scroll out of the output's tail
}

func (a *activity) taskStarted(e claude.TaskStarted) {
	line, isRunning := a.running[e.Call]
	if !isRunning || !e.Shell || e.Background {
		return
	}
	if a.runningLine(e.Call) < 0 { // Calls that wait behind it have pushed it out.
		a.addLine(line)
	}
	a.commands = append(a.commands, &liveCommand{call: e.Call, task: e.ID})
}

// pollOutput asks what each command in the status has printed, no more often than the status
// can change. It says when to look again.
func (c *conversation) pollOutput() time.Duration {
	t := c.current()
	if t == nil || len(t.commands) == 0 || !c.hasLiveChild() || !c.hasStatus(t) {
		return longestWait
	}
	pace, isShown := c.Outbox.StatusPace(t.To)
	t.commands = slices.DeleteFunc(t.commands, func(command *liveCommand) bool {
		return !isShown || command.withheld || t.runningLine(command.call) < 0 || c.child.calls[command.call] == nil
	})
	wait := longestWait
	for _, command := range t.commands {
		if command.polling {
			continue
		}
		left := max(max(pace.StatusEvery, fastestPoll)-time.Since(command.polledAt), pace.StatusAfter-time.Since(t.StartedAt))
		if left > 0 {
			wait = min(wait, left)
		} else {
			c.poll(t, command)
		}
	}
	return wait
}

func (c *conversation) poll(t *turn, command *liveCommand) {
	ch, request := c.child.Child, c.child.calls[command.call].Request
	var lines string
	var withheld bool
	var err error
	command.polling, command.polledAt = true, time.Now()
	c.runOffLoop(func() {
		err = catchPanic(c.Log, func() (err error) {
			lines, withheld, err = c.readOutput(ch, command.task, request)
			return err
		})
	}, func() {
		command.polling, command.withheld = false, withheld
		if err != nil { // The command may just have ended.
			c.Log.Debug("read a command's output", "conversation", c.id, "error", err)
			return
		}
		t.changeLine(command.call, func(line *outbox.ToolLine) { line.Output = lines })
	})
}

// readOutput runs outside the loop.
func (c *conversation) readOutput(ch Child, task string, request store.Request) (lines string, withheld bool, err error) {
	ctx, cancel := context.WithTimeout(c.all.closing, pollLimit)
	defer cancel()
	tail := claude.TaskOutput{Task: task}
	if err := ch.Ask(ctx, &tail); err != nil {
		return "", false, err
	}
	output := OutputPiece(c.Renderer, tail.Output, md.Cut{Start: tail.Truncated, End: true})
	if c.all.tools.gate.ReasonToWithhold(request, output) != "" {
		return "", true, nil
	}
	return c.lastLines(output), false, nil
}

// lastLines leaves out empty lines, and the end of a long one.
func (c *conversation) lastLines(output string) string {
	lines := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	lines = lines[max(0, len(lines)-liveLines):]
	for i, line := range lines {
		lines[i] = c.Renderer.Plain(md.Head(line, liveLineLength))
	}
	return strings.Join(lines, "\n")
}
