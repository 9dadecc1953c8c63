// Package cairn runs the prompt and stop hooks of Cairn, an outside memory system, around
// each turn, and hides the blocks that Claude writes for it.
package cairn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	feature = "cairn"
	source  = "Cairn"
	// The Refs of the jobs that follow a block.
	retrieval = "retrieval"
	complaint = "complaint"
	// backlog is how many answers may wait for a slow stop hook.
	backlog = 64
	// hiddenLimit bounds a turn that the owner cannot see, and that their next message waits for.
	hiddenLimit = 2 * time.Minute
)

const systemPrompt = `Material whose source is Cairn comes from the owner's second memory system. Write the memory blocks that Cairn's own instructions ask for: they are taken out before the owner sees your reply.`

type cairn struct {
	*conduit.Deps
	conversations *conduit.Conversations
	output        *conduit.Output
	prompt, stop  *hook
	answers       chan conduit.Ending // waiting for the stop hook
}

// Wire runs Cairn if its folder is set. In a shared group its hooks do not run, but its blocks are still hidden.
//
// Cairn also installs its hooks in Claude Code's settings. Those copies are switched off in
// every child, set up or not: they would run beside ours, hold the answer back, and recall
// private things in a shared chat.
func Wire(r *conduit.Router, d *conduit.Deps) {
	env := d.ChildEnv
	// Not every version of each hook heeds the first.
	d.ChildEnv = append(slices.Clone(env), "CAIRN_ENABLED=0", "CAIRN_MODE=read-only", "CAIRN_NO_INJECT=1")
	settings := d.Config.Memory
	if settings.CairnDir == "" {
		return
	}
	// With this set, Cairn sends its context to its proxy and not to us.
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return strings.HasPrefix(pair, "CAIRN_PROXY_ENABLED=") })
	c := &cairn{
		Deps: d, conversations: r.Conversations, output: r.Output, answers: make(chan conduit.Ending, backlog),
		prompt: &hook{name: "prompt", dir: settings.CairnDir, env: env, limit: settings.CairnWait, renderer: d.Renderer},
		stop:   &hook{name: "stop", dir: settings.CairnDir, env: env, limit: stopLimit, renderer: d.Renderer},
	}
	r.AddOutputFilter(conduit.OutputFilter{Hide: hide})
	r.AddPromptSource(conduit.PromptSource{SystemPrompt: systemPrompt, Prepare: c.prepare})
	r.AddTurnHook(conduit.TurnHook{Ended: c.ended})
	r.AddService(c.serve)
}

// session stays the same until the conversation is cleared. Claude's own id would not do,
// as there is none before the first turn.
func (c *cairn) session(conversation store.Conversation) (string, error) {
	if conversation.Session != "" {
		if id, err := c.DB.CairnSession(conversation.ID); !errors.Is(err, store.ErrNotFound) {
			return id, err
		}
	}
	id := uuid.NewString()
	return id, c.DB.Update(func(tx *store.Tx) error { return tx.PutCairnSession(conversation.ID, id) })
}

func jobOf(in store.Input) store.Job { return *cmp.Or(in.Job, new(store.Job)) }

func (c *cairn) prepare(ctx context.Context, p *conduit.Prompt) error {
	job := jobOf(p.Inputs[0])
	if job.SkipMemoryHooks || job.Feature == feature {
		return nil
	}
	var typed []string
	for _, in := range p.Inputs {
		if !in.Continuation {
			typed = append(typed, cmp.Or(job.Recall, in.Text))
		}
	}
	session, err := c.session(p.Conversation)
	var out output
	if prompt := md.JoinParagraphs(typed...); err == nil && prompt != "" {
		out, err = c.prompt.run(ctx, map[string]any{
			"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": p.Folder, "transcript_path": "", "prompt": prompt,
		})
	}
	c.report(ctx, c.prompt, err)
	if found := strings.TrimSpace(out.HookSpecificOutput.AdditionalContext); found != "" {
		p.Recalled = append(p.Recalled, store.Material{Source: source, Text: found})
	}
	return nil
}

// ended hands an answer to the stop hook once its reply is queued, and keeps the turns
// that only Cairn wanted out of the chat.
func (c *cairn) ended(tx *store.Tx, e *conduit.Ending) error {
	if len(e.Inputs) == 0 || e.Inputs[0].Command {
		return nil
	}
	job, answered := jobOf(e.Inputs[0]), e.Turn.Outcome == store.Answered
	if answered && e.Turn.Answer != "" && !job.SkipMemoryHooks {
		tx.OnCommit(func() {
			select {
			case c.answers <- *e:
			default:
				c.Log.Warn("Cairn's stop hook is too far behind, and misses an answer", "conversation", e.Conversation.ID)
			}
		})
	}
	switch {
	case job.Feature != feature:
	case job.Ref == complaint:
		e.Reply = outbox.Message{}
		return dropHeld(tx, e.Turn.ID)
	case answered && c.output.Doc(e.Turn.Answer).IsEmpty():
		e.Reply = outbox.Message{}
	}
	return nil
}

// dropHeld gives up a hidden turn that has failed, as its Retry button is never shown.
func dropHeld(tx *store.Tx, turn string) error {
	held, err := tx.TurnInputs(turn, store.Held)
	for _, in := range held {
		in.State = store.Done
		err = errors.Join(err, tx.SaveInput(in))
	}
	return err
}

// serve runs one stop hook at a time, in the order of the answers.
func (c *cairn) serve(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case e := <-c.answers:
			c.report(ctx, c.stop, c.review(ctx, e))
		}
	}
}

func (c *cairn) review(ctx context.Context, e conduit.Ending) error {
	session, err := c.session(e.Conversation)
	if err != nil {
		return err
	}
	job := e.Inputs[0].Job
	out, err := c.stop.run(ctx, map[string]any{
		"hook_event_name": "Stop", "session_id": session, "cwd": c.Folder(e.Conversation), "transcript_path": "",
		"last_assistant_message": e.Turn.Answer, "stop_hook_active": jobOf(e.Inputs[0]).Feature == feature,
	})
	// No job gets a further turn. For ours that ends the chain, and a task's would
	// run outside its limits and speak whatever its notify mode.
	if err != nil || out.Decision != "block" || strings.TrimSpace(out.Reason) == "" || job != nil {
		return err
	}
	return c.DB.Update(func(tx *store.Tx) error { return c.followUp(tx, e, strings.TrimSpace(out.Reason)) })
}

// followUp queues the turn that a block asks for, unless the conversation has been cleared
// or shared while the hook ran.
func (c *cairn) followUp(tx *store.Tx, e conduit.Ending, reason string) error {
	now, err := tx.Conversation(e.Conversation.ID)
	if err != nil || now.Shared || now.Session != e.Conversation.Session {
		return err
	}
	job := store.Job{Feature: feature, Ref: retrieval}
	text := "Cairn has retrieved what you asked it for. The owner already has your earlier reply, so tell them only what this adds or corrects."
	if !strings.HasPrefix(reason, "CAIRN CONTEXT:") {
		if !now.ActiveAt.Equal(e.Conversation.ActiveAt) { // it is no longer about the last reply
			return nil
		}
		job.Ref, job.TimeLimit = complaint, hiddenLimit
		text = "Cairn did not accept your last reply, for the reason above. Put right its memory block, and do no other work: the owner will not see this reply."
	}
	// As a continuation it is dropped by /clear, and is not taken for the owner's words.
	return c.conversations.Enqueue(tx, store.Input{Conversation: now.ID, From: e.Turn.To, Content: store.Content{
		Text: text, Material: []store.Material{{Source: source, Text: reason}}, Continuation: true, Job: &job,
	}})
}

// report logs a hook's failure, and tells the owner of its first.
func (c *cairn) report(ctx context.Context, h *hook, failure error) {
	if failure == nil || ctx.Err() != nil {
		return
	}
	c.Log.Warn("run Cairn's "+h.name+" hook", "error", failure)
	if h.reported.Swap(true) {
		return
	}
	notice := outbox.Message{Silent: true, Text: md.Format(
		"⚠️ Cairn's %s hook failed, so the chat goes on without it: %s\n\nConduit tries it again with each message. Further failures go only to the log.",
		h.name, md.Code(md.Line(failure.Error(), 400)))}
	if err := c.DB.Update(func(tx *store.Tx) error { return c.Outbox.Tell(tx, notice) }); err != nil {
		c.Log.Error("report a Cairn failure", "error", err)
	}
}
