package direct

import (
	"context"
	"errors"
	"slices"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/program"
	"conduit/conduit/store"
)

// How many bytes are kept of each end of a command's output.
const (
	keptOutput = 100_000
	// keptWithoutPages is for an owner who has all of a long message posted in the chat.
	keptWithoutPages = 6000
)

// shellRun is a /sh from its start until the last of its processes has ended.
type shellRun struct {
	*feature
	command    store.DirectCommand
	shell      *program.Shell
	transcript *program.Transcript
	began      time.Time
}

func (f *feature) runShell(ctx context.Context, c store.DirectCommand) {
	ctx, cancel := context.WithTimeoutCause(ctx, f.Config.Shell.TimeLimit, errTimeLimit)
	defer cancel()
	keep := keptOutput
	if !f.Config.Views.LongReplies && !f.isTerminal(c.From) {
		keep = keptWithoutPages
	}
	r := &shellRun{feature: f, command: c, transcript: program.NewTranscript(keep, f.Renderer), began: time.Now()}
	var err error
	r.shell, err = program.StartShell(program.Script{Text: c.Text, Folder: c.Folder, Env: f.ChildEnv, Family: c.Family, Output: r.transcript})
	if err != nil {
		m := outbox.Message{Text: md.Format("⚠️ %s did not run. %s", shortCommand(c.Text), md.Sentence(err.Error())), Kind: store.Failure}
		f.runs.write(func(tx *store.Tx) error { return errors.Join(f.runs.forget(tx, c), f.sendResult(tx, c, m)) })
		return
	}
	if !r.awaitExit(ctx) {
		r.shell.Close()
		r.finish(f.interrupted(context.Cause(ctx)), r.transcript.Text(false))
		return
	}
	result, output := exited(r.shell.Status(), time.Since(r.began)), r.transcript.Text(true)
	if len(r.shell.Census().Members) == 0 {
		r.shell.Close()
		r.finish(result, output)
		return
	}
	r.command.State, r.command.Family = store.DirectBackground, r.shell.Census()
	f.runs.write(func(tx *store.Tx) error {
		return errors.Join(tx.PutDirectCommand(r.command), f.Outbox.Remove(tx, c.From, statusTag(c)), f.report(tx, c, result, output))
	})
	r.watchBackground(ctx)
}

func (r *shellRun) finish(result outcome, output string) {
	r.runs.write(func(tx *store.Tx) error {
		return errors.Join(r.runs.forget(tx, r.command), r.report(tx, r.command, result, output))
	})
}

// awaitExit keeps the status up to date, and says whether the shell exited before ctx ended.
func (r *shellRun) awaitExit(ctx context.Context) bool {
	const lines, characters = 8, 800
	tick := time.NewTicker(statusAfter)
	defer tick.Stop()
	var shown string
	var shownAt time.Time
	for {
		select {
		case <-r.shell.Exited():
			return true
		case <-ctx.Done():
			return false
		case <-tick.C:
		}
		r.countProcesses()
		// Changes slow down as the command goes on, as they share the chat's budget with cards.
		if time.Since(shownAt) < min(max(time.Since(r.began)/10, 2*time.Second), 30*time.Second) {
			continue
		}
		latest := lastLines(r.transcript.Text(false), lines)
		if latest != shown || shownAt.IsZero() {
			shown, shownAt = latest, time.Now()
			r.runs.showStatus(r.command, md.Paragraphs(md.Format("⏳ %s", shortCommand(r.command.Text)), outputBlock("", md.Tail(latest, characters))))
		}
	}
}

// countProcesses records the command's processes, for the next daemon to end after a crash.
func (r *shellRun) countProcesses() int {
	family := r.shell.Census()
	if !slices.Equal(family.Members, r.command.Family.Members) {
		r.command.Family = family
		r.runs.logFailure(r.DB.UpdateUnsynced(func(tx *store.Tx) error { return tx.PutDirectCommand(r.command) }))
	}
	return len(family.Members)
}

// watchBackground follows what the shell has left running, such as a server, under the same Stop and time limit.
func (r *shellRun) watchBackground(ctx context.Context) {
	c := r.command
	tick := time.NewTicker(statusAfter)
	defer tick.Stop()
	for isShown := false; ctx.Err() == nil && r.countProcesses() > 0; {
		select {
		case <-ctx.Done():
		case <-tick.C:
			if !isShown && r.countProcesses() > 0 {
				isShown = true
				r.runs.showStatus(c, md.Format("⏳ What %s left in the background is still running. It is ended %s after it began.",
					shortCommand(c.Text), md.Length(r.Config.Shell.TimeLimit)))
			}
		}
	}
	cause := context.Cause(ctx)
	r.shell.Close()
	var notice md.Doc
	if cause != nil {
		notice = md.Format("⏹ What %s left in the background %s.", shortCommand(c.Text), r.interrupted(cause).words)
	}
	r.endBackground(c, notice)
}

func (f *feature) endBackground(c store.DirectCommand, notice md.Doc) {
	f.runs.write(func(tx *store.Tx) error {
		return errors.Join(f.runs.forget(tx, c), f.Outbox.Send(tx, c.From, outbox.Message{Text: notice, Silent: true}))
	})
}

// settleAfterCrash ends what is left of a command of the last daemon's. It never runs it again.
func (f *feature) settleAfterCrash(c store.DirectCommand) {
	c.Family.End()
	if c.State == store.DirectBackground {
		f.endBackground(c, md.Format("⏹ Conduit ended unexpectedly, so what %s left in the background has been ended too.", shortCommand(c.Text)))
		return
	}
	result := outcome{
		mark: "⚠️", kind: store.Failure, words: "was cut off when Conduit ended unexpectedly",
		advice: md.Format("Its fate is unknown: it may have done all of its work, a part or none. Nothing of it is running now, and it will not be run again."),
	}
	f.runs.write(func(tx *store.Tx) error { return errors.Join(f.runs.forget(tx, c), f.report(tx, c, result, "")) })
}
