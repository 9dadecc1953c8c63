package steps

import (
	"errors"
	"sync"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// recorder stores steps as the children report them.
type recorder struct {
	*conduit.Deps
	options Options

	mu       sync.Mutex
	children map[int64]*child // by conversation, whose loop alone uses the child
}

// child is what is known of one Claude Code process that has called a tool.
type child struct {
	list  store.StepList   // that of its latest call
	calls map[string]*call // those that have no result yet, by id
}

// call is a step that may still change.
type call struct {
	store.Step
	request store.Request
	parent  string              // the call that started its subagent
	task    *claude.TaskStarted // set while it runs as a task
}

// follow is the turn hook.
func (r *recorder) follow(w conduit.Work, event claude.Event) {
	ch := r.childOf(w.Conversation.ID)
	var err error
	switch e := event.(type) {
	case claude.ToolCalled:
		err = r.change(ch, w, e.Call, func(c *call) { c.Subagent, c.parent = e.Subagent, e.Parent })
	case claude.ToolStarting:
		err = r.change(ch, w, e.Call, func(c *call) {
			c.request.Call.Input, c.request.Call.Cwd = e.Input, e.Cwd
			r.keepInput(c)
		})
	case claude.TaskStarted:
		if c := ch.calls[e.Call]; c != nil {
			c.task = &e
		}
	case claude.ToolEnded:
		err = r.toolEnded(ch, e)
	case claude.TaskEnded:
		err = r.taskEnded(ch, e)
	case claude.Exited:
		r.forget(w.Conversation.ID)
		err = r.cutOff(ch, func(*call) bool { return true })
	}
	if err != nil {
		r.Log.Error("record a step", "conversation", w.Conversation.ID, "error", err)
	}
}

func (r *recorder) childOf(conversation int64) *child {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.children[conversation] == nil {
		r.children[conversation] = &child{calls: map[string]*call{}}
	}
	return r.children[conversation]
}

func (r *recorder) forget(conversation int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.children, conversation)
}

// change applies an event that names a whole call. Either of the two may be the first.
func (r *recorder) change(ch *child, w conduit.Work, called claude.Call, apply func(*call)) error {
	c := ch.calls[called.ID]
	if c == nil {
		if err := r.openList(ch, w); err != nil {
			return err
		}
		c = r.newCall(w, called)
		c.List, ch.calls[called.ID] = ch.list.ID, c
	}
	before := c.Step
	apply(c)
	if c.ID != 0 && c.Step == before {
		return nil
	}
	return r.save(c)
}

// openList makes sure that the child's list is that of its present work.
func (r *recorder) openList(ch *child, w conduit.Work) error {
	if ch.list.ID != 0 && ch.list.Turn == w.Turn {
		return nil
	}
	list := store.StepList{
		Conversation: w.Conversation.ID, Turn: w.Turn, To: w.To, Audience: w.Conversation.Audience(),
		Title: r.Renderer.Plain(md.Line(title(w), 80)), StartedAt: time.Now(),
	}
	if err := r.DB.UpdateUnsynced(func(tx *store.Tx) error { return tx.AddStepList(&list) }); err != nil {
		return err
	}
	ch.list = list
	return nil
}

func title(w conduit.Work) string {
	switch {
	case w.Turn == "":
		return "Background work between turns"
	case w.Job != "":
		return w.Job
	case len(w.Inputs) == 0:
		return "After background work ended"
	case w.Inputs[0].Continuation:
		return "Continued after an interruption"
	}
	return w.Inputs[0].Text
}

func (r *recorder) newCall(w conduit.Work, called claude.Call) *call {
	c := &call{
		Step: store.Step{Call: called.ID, Tool: r.Renderer.Plain(md.Line(claude.ToolName(r.Renderer.Redact(called.Tool)), 100)), State: store.StepRunning},
		request: store.Request{
			Conversation: w.Conversation.ID, Audience: w.Conversation.Audience(),
			Call: store.ToolCall{Tool: called.Tool, Input: called.Input, Folder: w.Folder, Job: w.Job},
		},
	}
	c.Subject, c.IsPath = r.subject(c.request.Call)
	return c
}

func (r *recorder) toolEnded(ch *child, e claude.ToolEnded) error {
	c := ch.calls[e.ID]
	switch {
	case c == nil:
		return nil
	case e.Interrupted: // The result has only words for the model.
		c.State = store.StepCutOff
	case e.Refused:
		c.State = store.StepDenied
		r.keepRefusal(c, e.Output)
	case !e.Failed && c.task != nil:
		c.State = store.StepBackground
		return r.save(c)
	default:
		c.State, c.ExitCode = store.StepSucceeded, e.ExitCode
		if e.Failed {
			c.State = store.StepFailed
		}
		r.keepOutput(c, r.resultText(c, e))
	}
	return r.finish(ch, c)
}

func (r *recorder) taskEnded(ch *child, e claude.TaskEnded) error {
	c := ch.calls[e.Call]
	if c == nil || c.task == nil {
		return nil
	}
	if !c.task.Background && c.State != store.StepBackground {
		c.task = nil // Its call's own result follows.
		return nil
	}
	c.ExitCode = e.ExitCode
	switch e.Status {
	case claude.TaskCompleted:
		c.State = store.StepSucceeded
	case claude.TaskStopped:
		c.State = store.StepCutOff
	default:
		c.State = store.StepFailed
	}
	output, found := "", false
	if c.task.Shell {
		output, found = readOutputFile(r.Renderer, e.OutputFile)
	}
	if !found {
		output = conduit.ToolOutput(r.Renderer, e.Summary)
	}
	r.keepOutput(c, output)
	return r.finish(ch, c)
}

// finish stores a call's result. A subagent that is stopped gives none for the calls that it was making.
func (r *recorder) finish(ch *child, c *call) error {
	delete(ch.calls, c.Call)
	isOrphan := func(other *call) bool { return other.parent == c.Call && other.State == store.StepRunning }
	return errors.Join(r.save(c), r.cutOff(ch, isOrphan))
}

// cutOff leaves the calls open, so that a result which comes after all still counts.
func (r *recorder) cutOff(ch *child, matches func(*call) bool) (err error) {
	for _, c := range ch.calls {
		if matches(c) {
			c.State = store.StepCutOff
			err = errors.Join(err, r.save(c))
		}
	}
	return err
}

// save does not wait for the disk. The commit that lets a call start takes its step along.
func (r *recorder) save(c *call) error {
	step := c.Step
	if err := r.DB.UpdateUnsynced(func(tx *store.Tx) error { return tx.SaveStep(&step) }); err != nil {
		return err
	}
	c.ID = step.ID
	return nil
}
