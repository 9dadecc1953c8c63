package commands

import (
	"context"
	"errors"
	"time"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
)

// This file has /jobs.

const (
	jobsButton    = "jobs"
	jobLogButton  = "job-log"
	jobStopButton = "job-stop"
	jobsPage      = 10
)

const backgroundPrompt = "A process that you detach (nohup, &) is killed when its command ends or this chat idles. Use run_in_background, which keeps it alive."

// showJobs lists the jobs of the action's own conversation, or of the one that a button names.
func (f *feature) showJobs(_ context.Context, a *conduit.Action) error {
	c, ok := a.Conversation, true
	if len(a.Params) > 0 {
		c, ok = f.target(a)
	}
	var now conduit.Snapshot
	if ok {
		var err error
		if now, err = f.router.Conversations.Snapshot(c.ID); err != nil {
			return err
		}
	}
	if len(now.Jobs) == 0 {
		a.Say(outbox.Message{Text: md.Format("Nothing is running in the background of this conversation. /sessions shows the others.")})
		return nil
	}
	page := outbox.Paginate(len(now.Jobs), jobsPage, a.Params.Int(1))
	var lines []md.Doc
	var buttons [][]outbox.Button
	for i := page.From; i < page.To; i++ {
		lines = append(lines, describeJob(i+1, now.Jobs[i]))
		buttons = append(buttons, jobButtons(i+1, c.ID, now.Jobs[i]))
	}
	m := outbox.Message{
		Text:    md.Paragraphs(md.Format("**In the background** · %s%s", md.Line(f.Name(c), 60), page.Label()), md.Lines(lines...)),
		Buttons: append(buttons, page.Buttons(func(number int) string { return outbox.Route(jobsButton, c.ID, number) })...),
	}
	if len(a.Params) > 1 { // The button has turned a page of this list.
		a.Revise(m)
	} else {
		a.Say(m)
	}
	return nil
}

func describeJob(number int, job conduit.BackgroundJob) md.Doc {
	line := md.Format(`%d\. %s`, number, md.Code(md.Line(job.Description, 100)))
	switch {
	case job.IsDetached:
		return md.Format("%s · detached, so it has no log, and ends when the conversation is idle", line)
	case job.Since.IsZero():
		return line
	}
	return md.Format("%s · %s", line, md.Elapsed(time.Since(job.Since)))
}

func jobButtons(number int, conversation int64, job conduit.BackgroundJob) (buttons []outbox.Button) {
	if job.HasLog {
		buttons = append(buttons, outbox.NewButton("Log", jobLogButton, conversation, job.ID))
	}
	buttons = append(buttons, outbox.NewButton("Stop", jobStopButton, conversation, job.ID))
	for i := range buttons {
		buttons[i].Label = md.Format("%d. %s", number, buttons[i].Label)
	}
	return buttons
}

func (f *feature) stopJob(_ context.Context, a *conduit.Action) error {
	job, err := conduit.BackgroundJob{}, conduit.ErrJobEnded
	if c, ok := f.target(a); ok {
		job, err = f.router.Conversations.StopJob(c.ID, a.Params.Text(1))
	}
	switch {
	case errors.Is(err, conduit.ErrJobEnded):
		a.Toast(md.Format("That job has ended."))
	case err != nil:
		return err
	default:
		a.Say(outbox.Message{Text: md.Format("Stopped %s.", md.Code(md.Line(job.Description, 100)))})
	}
	return nil
}

// showJobLog posts the end of a job's output. The button under it reads that again, in place.
func (f *feature) showJobLog(ctx context.Context, a *conduit.Action) error {
	const longest, again = 3000, "again"
	log, err := conduit.JobLog{}, conduit.ErrJobEnded
	c, ok := f.target(a)
	if ok {
		log, err = f.router.Conversations.JobLog(ctx, c.ID, a.Params.Text(1), a.Audience())
	}
	if errors.Is(err, conduit.ErrJobEnded) {
		a.Say(outbox.Message{Text: md.Format("That job has ended. /steps has what it printed.")})
		return nil
	}
	if err != nil {
		return err
	}
	output := md.Block("", md.Tail(log.Output, longest))
	switch {
	case log.Withheld != "":
		output = md.Format("Its output is withheld: %s.", log.Withheld)
	case log.Output == "":
		output = md.Format("It has printed nothing yet.")
	}
	m := outbox.Message{
		Text:    md.Paragraphs(md.Format("📜 %s", md.Code(md.Line(log.Description, 100))), output),
		Buttons: outbox.Row(outbox.NewButton("🔄 Refresh", jobLogButton, c.ID, a.Params.Text(1), again)),
	}
	if a.Params.Text(2) == again {
		a.Revise(m)
	} else {
		a.Say(m)
	}
	return nil
}
