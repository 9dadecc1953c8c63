package scheduler

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"conduit/conduit"
	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/program"
	"conduit/conduit/requests"
	"conduit/conduit/retry"
	"conduit/conduit/store"
	"conduit/scheduler/fingerprint"
)

// A watcher is a task that runs a command on its schedule, and wakes Claude only if the output has
// changed. A check stays stored as due until its result is stored, so after a crash the command
// merely runs again.

const (
	watcherButton = "watcher"
	mostChecks    = 4 // at one time
	longestCheck  = 5 * time.Minute
	largestOutput = 100 << 10
)

// check is what came of one attempt to run a watcher's command.
type check struct {
	output     string
	problem    error
	unapproved fingerprint.Fingerprint // set if it was not run, as its files have changed
}

// queueCheck has a watcher's command run. run starts if that finds a change.
func (s *Scheduler) queueCheck(tx *store.Tx, t store.Task, run store.TaskRun) error {
	w, err := tx.Watcher(t.Serial)
	if err = cmp.Or(err, checkIdle(tx.Reader, t)); err != nil {
		return err
	}
	if w.Due == nil || run.Manual {
		w.Due = &run
	}
	tx.OnCommit(s.Wake)
	return tx.PutWatcher(w)
}

// serveWatchers runs the checks that are due, beside the scheduler's own loop.
func (s *Scheduler) serveWatchers(ctx context.Context) error {
	var checks sync.WaitGroup
	defer checks.Wait()
	running := map[int64]bool{}
	ended := make(chan int64, mostChecks)
	for {
		due, err := s.DB.DueWatchers()
		if err != nil {
			s.Log.Error("find the watchers that are due", "error", err)
		}
		for _, serial := range due {
			if running[serial] || len(running) == mostChecks {
				continue
			}
			running[serial] = true
			checks.Go(func() {
				if err := unlessMissing(s.checkWatcher(ctx, serial)); err != nil && ctx.Err() == nil {
					s.Log.Error("check a watcher", "error", err)
					retry.Sleep(ctx, longestDelay) // it is still due
				}
				ended <- serial
			})
		}
		select {
		case <-ctx.Done():
			return nil
		case <-s.watchersWoken:
		case serial := <-ended:
			delete(running, serial)
		}
	}
}

func (s *Scheduler) checkWatcher(ctx context.Context, serial int64) error {
	t, err1 := s.DB.TaskNumbered(serial)
	w, err2 := s.DB.Watcher(serial)
	if err := cmp.Or(err1, err2); err != nil || w.Due == nil {
		return err
	}
	if !w.Due.Manual && s.isPaused(t) {
		return s.changeWatcher(ctx, t, w, func(*store.Tx, store.Task, *store.Watcher, store.TaskRun) error { return nil })
	}
	found := s.runCheck(ctx, t, w)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return s.changeWatcher(ctx, t, w, func(tx *store.Tx, t store.Task, w *store.Watcher, run store.TaskRun) error {
		switch {
		case found.unapproved != nil:
			return s.askAgain(tx, t, w, run, found.unapproved)
		case found.problem != nil:
			return s.reportProblem(tx, t, w, run, found.problem)
		}
		return s.compare(tx, t, w, run, found.output)
	})
}

// changeWatcher ends a check with a change to its watcher. If the owner has meanwhile given the
// task another command, or approved it anew, the check stays due instead.
func (s *Scheduler) changeWatcher(ctx context.Context, was store.Task, before store.Watcher, change func(*store.Tx, store.Task, *store.Watcher, store.TaskRun) error) error {
	return s.DB.UpdateRetrying(ctx, func(tx *store.Tx) error {
		t, err1 := tx.TaskNumbered(was.Serial)
		w, err2 := tx.Watcher(was.Serial)
		isStale := t.WhenChanged != was.WhenChanged || t.Folder != was.Folder || !maps.Equal(w.Approved, before.Approved)
		if err := cmp.Or(err1, err2); err != nil || isStale || w.Due == nil {
			return err
		}
		run := *w.Due
		w.Due = nil
		if err := change(tx, t, &w, run); err != nil {
			return err
		}
		return tx.PutWatcher(w)
	})
}

// runCheck is the only place that runs a watcher's command, and does so only as it was approved.
func (s *Scheduler) runCheck(ctx context.Context, t store.Task, w store.Watcher) check {
	folder, err := s.MakeFolder(store.Conversation{Folder: t.Folder})
	if err != nil {
		return check{problem: err}
	}
	now, err := s.inspectCommand(s.DB.Reader, t)
	if err != nil {
		return check{problem: err}
	}
	if !maps.Equal(now.files, w.Approved) {
		return check{unapproved: now.files}
	}
	limit := min(longestCheck, t.TimeLimit)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// The rules and the fingerprint have read the command as bash, so no other shell may run it.
	cmd := exec.CommandContext(ctx, "bash", "-c", t.WhenChanged)
	// Python's caches would count as a change to the folder.
	cmd.Dir, cmd.Env = folder, slices.Concat(s.ChildEnv, []string{"PWD=" + folder, "PYTHONDONTWRITEBYTECODE=1"})
	output, err := program.Run(cmd, largestOutput, s.Renderer)
	if cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails unless it has left something in the background
	}
	switch {
	case err != nil && ctx.Err() != nil:
		err = fmt.Errorf("it did not end within %s", md.Length(limit))
	case err == nil && bytes.IndexByte(output, 0) >= 0:
		err = errors.New("what it printed is not text")
	}
	return check{output: strings.TrimRight(s.Renderer.Terminal(string(output), md.Cut{}), " \t\n"), problem: err}
}

// compare starts a run if the output has changed, or if this is a trial.
func (s *Scheduler) compare(tx *store.Tx, t store.Task, w *store.Watcher, run store.TaskRun, output string) error {
	isFirst := w.CheckedAt.IsZero()
	changed := !isFirst && output != w.Output
	w.Problem, w.Offered, w.Offer = "", nil, ""
	var err error
	switch {
	case !run.Manual && s.isPaused(t):
		return nil
	case changed:
		err = s.start(tx, t, run, store.Material{Source: "the command's earlier output", Text: w.Output}, store.Material{Source: "the command's new output", Text: output})
	case run.Cause == causeTrial:
		err = s.start(tx, t, run, store.Material{Source: "the command's output, in which there is no change yet", Text: output})
	case run.Manual && isFirst:
		err = s.tellOfWatcher(tx, t, run, md.Format("has run its command for the first time. Later output is compared with this output."))
	case run.Manual:
		err = s.tellOfWatcher(tx, t, run, md.Format("has found no change."))
	}
	if errors.Is(err, ErrBusy) { // the next check finds the change again
		return nil
	}
	w.Output, w.CheckedAt = output, s.Now()
	return err
}

func (s *Scheduler) tellOfWatcher(tx *store.Tx, t store.Task, run store.TaskRun, news md.Doc, buttons ...outbox.Button) error {
	return s.notify(tx, t.MadeIn, outbox.Message{
		Text: md.Format("👁 %s %s", md.Bold(t.Name), news), Buttons: outbox.Row(buttons...), Silent: !run.Manual && s.isQuiet(), Unprompted: true,
	})
}

// reportProblem tells the owner once, until the command has worked again.
func (s *Scheduler) reportProblem(tx *store.Tx, t store.Task, w *store.Watcher, run store.TaskRun, problem error) error {
	isKnown := w.Problem != ""
	w.Problem = s.Renderer.Redact(problem.Error())
	w.Offered, w.Offer = nil, ""
	if isKnown && !run.Manual {
		return nil
	}
	return s.tellOfWatcher(tx, t, run, md.Paragraphs(
		md.Format("could not check for a change, as its command failed:"), md.Block("", md.Tail(w.Problem, 500)),
		md.Format("It keeps trying, and does not report this again until the command has worked."),
	), taskButton("⏸ Pause", verbDisable, t, noPage))
}

// askAgain asks once, however many checks come before the answer.
func (s *Scheduler) askAgain(tx *store.Tx, t store.Task, w *store.Watcher, run store.TaskRun, files fingerprint.Fingerprint) error {
	if w.Offer != "" && !run.Manual {
		return nil
	}
	w.Offered, w.Offer = files, store.NewID()
	changed := files.Differences(w.Approved)
	for i, path := range changed {
		changed[i] = strings.TrimPrefix(path, disk.RealPath(s.folder(t.TaskSettings))+"/")
	}
	text := md.Paragraphs(
		md.Format("has stopped checking, as something that its command may run has changed since you approved it: %s", md.Code(md.Head(firstFew(changed), 1500))),
		md.Block("bash", t.WhenChanged),
		md.Format("Allow it to go on? It runs in %s, with your full rights.", md.Code(s.folder(t.TaskSettings))))
	if reason := files[protectedKey]; reason != "" {
		text = md.Paragraphs(text, md.Format("⚠️ %s", reason))
	}
	return s.tellOfWatcher(tx, t, run, text, outbox.NewButton("✅ Allow", watcherButton, t.Serial, w.Offer), taskButton("⏸ Pause", verbDisable, t, noPage))
}

// pressWatcher approves the files as they were when the owner was asked. If they have changed since, the check asks again.
func (s *Scheduler) pressWatcher(_ context.Context, a *conduit.Action) error {
	return a.Update(func(tx *store.Tx) error {
		t, err1 := tx.TaskNumbered(a.Params.ID(0))
		w, err2 := tx.Watcher(t.Serial)
		if err := cmp.Or(unlessMissing(err1), unlessMissing(err2)); err != nil {
			return err
		}
		if w.Offer == "" || w.Offer != a.Params.Text(1) {
			return requests.ErrSettled
		}
		w.Approved = w.Offered
		w.Offered, w.Offer = nil, ""
		w.Due = cmp.Or(w.Due, &store.TaskRun{})
		a.Revise(outbox.Message{Text: md.Format("👁 You allowed %s to go on with the changed files.", md.Bold(t.Name))})
		tx.OnCommit(s.Wake)
		return tx.PutWatcher(w)
	})
}

// watcherState says how a watcher's last check went.
func (ts *TaskStore) watcherState(w store.Watcher) string {
	switch {
	case w.Offer != "":
		return "stopped until you allow the changed files that its command may run"
	case w.Problem != "":
		return "its command is failing"
	case w.CheckedAt.IsZero():
		return "not checked yet"
	}
	return "checked " + ts.When(w.CheckedAt)
}
