package commands

import (
	"cmp"
	"context"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file has /status.

// report leaves out, in front of others, all that is not the action's own conversation.
func (f *feature) report(a *conduit.Action) (conduit.Report, error) {
	report, err := f.router.Conversations.Report()
	if a.Audience() == store.Owner {
		return report, err
	}
	own := slices.DeleteFunc(report.Conversations, func(c conduit.ConversationReport) bool { return c.ID != a.Conversation.ID })
	return conduit.Report{Conversations: own}, err
}

func (f *feature) showStatus(_ context.Context, a *conduit.Action) error {
	row := a.Conversation
	now, err := f.router.Conversations.Snapshot(row.ID)
	if err != nil {
		return err
	}
	report, err := f.report(a)
	if err != nil {
		return err
	}
	state := "Idle"
	if now.State != "" {
		state = now.State + " · " + md.Elapsed(time.Since(now.Since))
	}
	lines := []md.Doc{
		md.Bold(state),
		md.Format("Folder: %s", md.Code(f.Folder(row))),
		md.Format("Model: %s", cmp.Or(now.Model, f.Model(row))),
		md.Format("Effort: %s", cmp.Or(row.Effort, defaultEffort)),
		md.Format("Mode: %s", f.Mode(row)),
		f.sandboxLine(row),
	}
	for _, job := range now.Jobs {
		lines = append(lines, md.Format("In the background: %s (/jobs)", md.Code(md.Line(job.Description, 80))))
	}
	for _, c := range report.Conversations {
		if c.ID == row.ID && c.Backlog() != "" {
			lines = append(lines, md.Format("Waiting: %s", c.Backlog()))
		}
	}
	for _, q := range report.Outbox {
		if q.Failed > 0 {
			lines = append(lines, md.Format("Undelivered: %s (%s)", md.Count(q.Failed, "message"), q.Failure))
		}
	}
	text := md.Lines(lines...)
	var buttons [][]outbox.Button
	if row.Session != "" && !row.Fork {
		resume := "cd " + shellescape.Quote(f.Folder(row)) + " && claude --resume " + shellescape.Quote(row.Session)
		text = md.Paragraphs(text, md.Format("To continue this session in a terminal:\n%s", md.Block("bash", resume)))
		buttons = outbox.Row(outbox.CopyButton("📋 Copy the command", resume))
	}
	if suspension := f.router.Conversations.SuspensionOf(row); suspension.InForce() {
		text = md.Paragraphs(text, suspension.Describe(f.Config.Timezone.Location()))
	}
	a.Say(outbox.Message{Text: text, Buttons: buttons})
	return nil
}

func (f *feature) sandboxLine(row store.Conversation) md.Doc {
	if f.options.CheckSandbox == nil {
		return md.Doc{}
	}
	if err := f.options.CheckSandbox(f.Folder(row), f.Mode(row)); err != nil {
		return md.Format("Sandbox: **off**. %s", md.Sentence(err.Error()))
	}
	return md.Format("Sandbox: on")
}
