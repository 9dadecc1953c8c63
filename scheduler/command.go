package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"conduit/conduit"
	"conduit/conduit/lazy"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// What /task and the buttons can do to a task.
const (
	verbShow    = "show"
	verbRun     = "run"
	verbStop    = "stop"
	verbEnable  = "enable"
	verbDisable = "disable"
	verbSkip    = "skip"
	verbDelete  = "delete"
	verbConfirm = "confirm" // ask before deleting, as a button is easily hit
	verbPage    = "page"
)

const (
	taskButtonName = "task"
	tasksPerPage   = 6
	// noPage takes the place of a page number in the buttons of a message that shows one task.
	noPage = -1

	taskUsage = "/tasks lists the ids. Send `/task ID` to see one, and add `run`, `stop`, `skip`, `pause`, `pause until 5 Jan`, `resume` or `delete` to act on it. To make or change one, ask Claude"
)

func taskButton(label, verb string, t store.Task, page int) outbox.Button {
	return outbox.NewButton(label, taskButtonName, verb, t.Serial, page)
}

// tasksCommand serves both /tasks and /task.
func (s *Scheduler) tasksCommand(_ context.Context, a *conduit.Action) error {
	args := s.Renderer.Redact(a.Args) // before it is split, or quoted in part by an error
	return a.Update(func(tx *store.Tx) error {
		if args == "" {
			return s.showPage(tx, a, 0)
		}
		// A task's own name may end in a verb.
		verb := verbShow
		t, err := find(tx.Reader, args, chatOf(a))
		var until string
		if errors.Is(err, store.ErrNotFound) {
			if match := pauseUntil().FindStringSubmatch(args); match != nil {
				args, until = match[1], match[2]
			}
			var key string
			key, verb = splitVerb(strings.Fields(args))
			t, err = find(tx.Reader, key, chatOf(a))
		}
		if errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("%w. %s", err, taskUsage)
		}
		if err != nil {
			return err
		}
		if until != "" {
			return s.pauseTaskUntil(tx, a, t, until)
		}
		return s.act(tx, a, verb, t, noPage)
	})
}

// pauseUntil matches "ID pause until DATE" and "pause ID until DATE".
var pauseUntil = lazy.Regexp(`(?is)^(.+\s(?:pause|disable)|(?:pause|disable)\s.+)\s+(?:until|till)\s+(.+)$`)

func (s *Scheduler) pauseTaskUntil(tx *store.Tx, a *conduit.Action, t store.Task, until string) error {
	zone, err := s.zone(t.Zone)
	if err != nil {
		return err
	}
	p, err := parsePhrase(until, s.sentAt(a).In(zone))
	if err != nil {
		return s.handToClaude(tx, a, fmt.Sprintf("Pause the task %s until: %s", t.ID, until))
	}
	if err := s.Change(tx, &t, Draft{PauseUntil: p.wallClock().String()}); err != nil {
		return err
	}
	tx.OnCommit(s.Wake)
	return s.showTask(tx, a, t, false)
}

// splitVerb takes the verb from either end.
func splitVerb(words []string) (key, verb string) {
	verbs := map[string]string{"pause": verbDisable, "resume": verbEnable, "remove": verbDelete}
	for _, verb := range []string{verbShow, verbRun, verbStop, verbEnable, verbDisable, verbSkip, verbDelete} {
		verbs[verb] = verb
	}
	for _, i := range []int{len(words) - 1, 0} {
		if verb, ok := verbs[strings.ToLower(words[i])]; ok && len(words) > 1 {
			return strings.Join(slices.Delete(words, i, i+1), " "), verb
		}
	}
	return strings.Join(words, " "), verbShow
}

func (s *Scheduler) pressTask(_ context.Context, a *conduit.Action) error {
	verb, serial, page := a.Params.Text(0), a.Params.ID(1), a.Params.Int(2)
	return a.Update(func(tx *store.Tx) error {
		if verb == verbPage {
			return s.showPage(tx, a, page)
		}
		t, err := tx.TaskNumbered(serial)
		if errors.Is(err, store.ErrNotFound) || err == nil && !canSee(chatOf(a), t.MadeIn) {
			a.Toast(md.Format("That task has been deleted."))
			return s.showPage(tx, a, page)
		}
		if err != nil {
			return err
		}
		return s.act(tx, a, verb, t, page)
	})
}

// act does something to a task, and then shows it, or the page of the list that it was on.
func (s *Scheduler) act(tx *store.Tx, a *conduit.Action, verb string, t store.Task, page int) (err error) {
	tx.OnCommit(s.Wake)
	switch verb {
	case verbRun:
		err = s.begin(tx, t, store.TaskRun{Manual: true, Cause: causeManual})
	case verbStop:
		err = s.stop(tx, t)
	case verbEnable, verbDisable:
		err = s.Change(tx, &t, Draft{Enabled: new(verb == verbEnable)})
	case verbSkip:
		err = s.Change(tx, &t, Draft{SkipNext: true})
	case verbConfirm:
		back := verbPage
		if page == noPage {
			back = verbShow
		}
		a.Revise(outbox.Message{
			Text:    md.Format("Delete the task %s? Its permission rules and the record of its runs are deleted with it.", md.Bold(t.Name)),
			Buttons: outbox.Row(taskButton("🗑 Delete", verbDelete, t, page), taskButton("↩️ Keep it", back, t, page)),
		})
		return nil
	case verbDelete:
		err = tx.DeleteTask(t.ID)
		if page == noPage {
			a.Revise(outbox.Message{Text: md.Format("Deleted %s.", md.Bold(t.Name))})
			return err
		}
	}
	switch {
	case err != nil:
		return err
	case page != noPage:
		return s.showPage(tx, a, page)
	}
	return s.showTask(tx, a, t, verb == verbShow)
}

func (s *Scheduler) showTask(tx *store.Tx, a *conduit.Action, t store.Task, inFull bool) error {
	summaries, err := s.Summarise(tx.Reader, []store.Task{t})
	if err != nil {
		return err
	}
	summary := summaries[0]
	m := outbox.Message{Text: s.entry(summary), Buttons: outbox.Row(s.controls(summary, "", noPage)...)}
	if t.Repeats() && !t.NextAt.IsZero() {
		m.Buttons = append(m.Buttons, []outbox.Button{taskButton("⏭ Skip the next run", verbSkip, t, noPage)})
	}
	if inFull {
		m.Text = md.Paragraphs(m.Text, md.Block("", md.Head(t.Prompt, 1000)))
		if t.WhenChanged != "" {
			m.Text = md.Paragraphs(m.Text, md.Format("It watches the output of this command:"), md.Block("bash", md.Head(t.WhenChanged, 1000)), md.Quote(md.Tail(summary.Watcher.Problem, 500)))
		}
		last := visibleRun(tx.Reader, summary.LastRun, a.Audience())
		if output := md.JoinParagraphs(last.Problem, last.Output); output != "" {
			m.Text = md.Paragraphs(m.Text, md.Format("Last output:"), md.Quote(md.Head(output, 1500)))
		}
	}
	a.Revise(m)
	return nil
}

func (s *Scheduler) showPage(tx *store.Tx, a *conduit.Action, page int) error {
	tasks, err := tasksSeen(tx.Reader, chatOf(a))
	if err != nil {
		return err
	}
	if len(tasks) == 0 {
		a.Revise(outbox.Message{Text: md.Format("There are no tasks. Ask for one in your own words, such as “Every weekday at 8, check CI and tell me only if it is red”.")})
		return nil
	}
	tasks = inListOrder(tasks)
	p := outbox.Paginate(len(tasks), tasksPerPage, page)
	summaries, err := s.Summarise(tx.Reader, tasks[p.From:p.To])
	m := outbox.Message{Text: md.Format("**Tasks**%s", p.Label())}
	for i, summary := range summaries {
		n := p.From + i + 1
		// The number is text, so that the entries do not become a Markdown list.
		m.Text = md.Paragraphs(m.Text, md.Format("%s %s", fmt.Sprint(n, "."), s.entry(summary)))
		m.Buttons = append(m.Buttons, s.controls(summary, fmt.Sprint(" ", n), p.Number))
	}
	m.Buttons = append(m.Buttons, p.Buttons(func(page int) string { return outbox.Route(taskButtonName, verbPage, 0, page) })...)
	a.Revise(m)
	return err
}

// inListOrder puts the finished tasks last, and otherwise the newest first. It goes by when each
// was made, so that no button moves under the owner's finger.
func inListOrder(tasks []store.Task) []store.Task {
	slices.SortFunc(tasks, func(a, b store.Task) int { return cmp.Compare(b.Serial, a.Serial) })
	var open, finished []store.Task
	for _, t := range tasks {
		if isFinished(t) {
			finished = append(finished, t)
		} else {
			open = append(open, t)
		}
	}
	return append(open, finished...)
}

func (s *Scheduler) entry(t Summary) md.Doc {
	history := "Never run"
	if t.LastRun.ID != 0 {
		history = fmt.Sprintf("Last run: %s · %s in 7 days", s.Result(t.LastRun), t.Cost())
	}
	if t.WhenChanged != "" {
		history += " · " + s.watcherState(t.Watcher)
	}
	return md.Lines(md.Format("%s · %s", md.Bold(t.Name), md.Code(t.ID)), md.Head(s.Standing(t.Task), 300), md.Text(history))
}

func (s *Scheduler) controls(t Summary, n string, page int) []outbox.Button {
	run, pause := taskButton("▶️ Run"+n, verbRun, t.Task, page), taskButton("⏸ Pause"+n, verbDisable, t.Task, page)
	if t.Running {
		run = taskButton("⏹ Stop run"+n, verbStop, t.Task, page)
	}
	if s.isPaused(t.Task) {
		pause = taskButton("⏯ Resume"+n, verbEnable, t.Task, page)
	}
	return []outbox.Button{run, pause, taskButton("🗑 Delete"+n, verbConfirm, t.Task, page)}
}
