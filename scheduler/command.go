package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// What /task and the buttons can do to a task.
const (
	verbShow    = "show"
	verbRun     = "run"
	verbStop    = "stop"
	verbEnable  = "enable"
	verbDisable = "disable"
	verbDelete  = "delete"
	verbConfirm = "confirm" // ask before deleting, as a button is easily hit
	verbPage    = "page"
)

const (
	taskButtonName = "task"
	tasksPerPage   = 6
	// alone stands for the page of a message that shows one task.
	alone = -1

	taskUsage = "write `/task ID` to see a task, and add `run`, `stop`, `enable`, `disable` or `delete` to act on it; /tasks lists the ids. To make or change one, ask Claude"
)

func taskButton(label, verb string, t store.Task, page int) store.Button {
	return conduit.Button(label, taskButtonName, fmt.Sprint(verb, ":", t.Serial, ":", page))
}

// tasksCommand serves both /tasks and /task.
func (s *Scheduler) tasksCommand(_ context.Context, a *conduit.Action) error {
	return a.Update(func(tx *store.Tx) error {
		if a.Args == "" {
			return s.showPage(tx, a, 0)
		}
		// A task's own name may end in a verb.
		verb := verbShow
		t, err := find(tx.Reader, a.Args, chatOf(a))
		if errors.Is(err, store.ErrNotFound) {
			var key string
			key, verb = splitVerb(strings.Fields(a.Args))
			t, err = find(tx.Reader, key, chatOf(a))
		}
		if errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("%w: %s", err, taskUsage)
		}
		if err != nil {
			return err
		}
		return s.act(tx, a, verb, t, alone)
	})
}

// splitVerb takes the verb from either end.
func splitVerb(words []string) (key, verb string) {
	verbs := map[string]string{"pause": verbDisable, "resume": verbEnable, "remove": verbDelete}
	for _, verb := range []string{verbShow, verbRun, verbStop, verbEnable, verbDisable, verbDelete} {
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
	verb, rest, _ := strings.Cut(a.Args, ":")
	serial, page, _ := strings.Cut(rest, ":")
	return a.Update(func(tx *store.Tx) error {
		if verb == verbPage {
			return s.showPage(tx, a, number(page))
		}
		t, err := tx.TaskNumbered(int64(number(serial)))
		if errors.Is(err, store.ErrNotFound) || err == nil && !sees(chatOf(a), t.MadeIn) {
			a.Toast("That task is gone.")
			return s.showPage(tx, a, number(page))
		}
		if err != nil {
			return err
		}
		return s.act(tx, a, verb, t, number(page))
	})
}

// act does something to a task, and then shows it, or the page of the list that it was on.
func (s *Scheduler) act(tx *store.Tx, a *conduit.Action, verb string, t store.Task, page int) (err error) {
	tx.OnCommit(s.Wake)
	switch verb {
	case verbRun:
		err = s.start(tx, t, store.TaskRun{Manual: true, Cause: causeManual})
	case verbStop:
		err = s.stop(tx, t)
	case verbEnable, verbDisable:
		err = s.Enable(tx, &t, verb == verbEnable)
	case verbConfirm:
		back := taskButton("↩️ Keep it", verbPage, t, page)
		if page == alone {
			back = taskButton(back.Label, verbShow, t, page)
		}
		a.Revise(conduit.Message{
			Text:    "Delete " + md.Bold(t.Name) + ", with its rules and the record of its runs?",
			Buttons: conduit.Row(taskButton("🗑 Delete", verbDelete, t, page), back),
		})
		return nil
	case verbDelete:
		err = tx.DeleteTask(t.ID)
		if page == alone {
			a.Revise(conduit.Message{Text: "Deleted " + md.Bold(t.Name) + "."})
			return err
		}
	}
	switch {
	case err != nil:
		return err
	case page != alone:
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
	m := conduit.Message{Text: s.entry(summary), Buttons: conduit.Row(controls(summary, "", alone)...)}
	if inFull {
		m.Text = md.Paragraphs(m.Text, md.Block("", md.Head(t.Prompt, 1000)))
		if last := summary.LastRun; last.Output+last.Problem != "" && (!a.Conversation.Shared || ranShared(tx.Reader, last)) {
			m.Text = md.Paragraphs(m.Text, "Last output:", md.Quote(md.Head(md.Paragraphs(last.Problem, last.Output), 1500)))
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
		a.Revise(conduit.Message{Text: "There are no tasks. Ask for one in your own words, such as “Every weekday at 8, check CI and tell me only if it is red”."})
		return nil
	}
	// In the order of their making, so that no button moves under the owner's finger.
	slices.SortFunc(tasks, func(a, b store.Task) int {
		return cmp.Or(compareBools(isFinished(a), isFinished(b)), cmp.Compare(b.Serial, a.Serial))
	})
	p := paginate(len(tasks), tasksPerPage, page)
	summaries, err := s.Summarise(tx.Reader, tasks[p.from:p.to])
	m := conduit.Message{Text: "**Tasks**" + p.label()}
	for i, summary := range summaries {
		n := fmt.Sprint(" ", p.from+i+1)
		m.Text += "\n\n" + md.Text(n+".") + " " + s.entry(summary)
		m.Buttons = append(m.Buttons, controls(summary, n, p.page))
	}
	m.Buttons = append(m.Buttons, p.turners(func(label string, page int) store.Button { return taskButton(label, verbPage, store.Task{}, page) })...)
	a.Revise(m)
	return err
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

func (s *Scheduler) entry(t Summary) string {
	history := "Never run"
	if t.LastRun.ID != 0 {
		history = fmt.Sprintf("Last run: %s · %s in 7 days", s.Result(t.LastRun), t.Cost())
	}
	return md.Bold(t.Name) + " · " + md.Code(t.ID) + "\n" + md.Text(md.Head(s.Standing(t.Task), 300)+"\n"+history)
}

func controls(t Summary, n string, page int) []store.Button {
	run, pause := taskButton("▶️ Run"+n, verbRun, t.Task, page), taskButton("⏸ Pause"+n, verbDisable, t.Task, page)
	if t.Running {
		run = taskButton("⏹ Stop run"+n, verbStop, t.Task, page)
	}
	if t.Paused != "" {
		pause = taskButton("⏯ Resume"+n, verbEnable, t.Task, page)
	}
	return []store.Button{run, pause, taskButton("🗑 Delete"+n, verbConfirm, t.Task, page)}
}

// pagination is the part of a list that one message shows.
type pagination struct{ page, pages, from, to int }

// paginate takes any page, as a button may be stale.
func paginate(items, size, page int) pagination {
	pages := max((items+size-1)/size, 1)
	page = min(max(page, 0), pages-1)
	return pagination{page, pages, page * size, min((page+1)*size, items)}
}

func (p pagination) label() string {
	if p.pages == 1 {
		return ""
	}
	return fmt.Sprintf(" · page %d of %d", p.page+1, p.pages)
}

// turners is a row of buttons to the pages on either side, or no row.
func (p pagination) turners(button func(label string, page int) store.Button) [][]store.Button {
	var row []store.Button
	if p.page > 0 {
		row = append(row, button("⬅️ Previous", p.page-1))
	}
	if p.page < p.pages-1 {
		row = append(row, button("➡️ Next", p.page+1))
	}
	if row == nil {
		return nil
	}
	return conduit.Row(row...)
}
