package scheduler

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const (
	fullLayout = "Mon 2 Jan 2006 15:04 MST"
	costSpan   = 7 * day

	// These are the labels of the details that a card treats specially.
	scheduleLabel = "Schedule"
	nextLabel     = "Next runs"
	commandLabel  = "Runs only when the output of this command changes"
	addressLabel  = "Webhook"
)

// When is a time in the owner's zone, as briefly as is clear.
func (ts *TaskStore) When(t time.Time) string {
	t, now := t.In(ts.Settings.Timezone.Location()), ts.Now().In(ts.Settings.Timezone.Location())
	switch wallClock(t).Truncate(day).Sub(wallClock(now).Truncate(day)) {
	case -day:
		return t.Format("yesterday 15:04")
	case 0:
		return t.Format("today 15:04")
	case day:
		return t.Format("tomorrow 15:04")
	}
	if t.Year() == now.Year() {
		return t.Format("Mon 2 Jan 15:04")
	}
	return t.Format("Mon 2 Jan 2006 15:04")
}

// Schedule says in words when a task runs.
func (ts *TaskStore) Schedule(t store.Task) string {
	if !t.At.IsZero() {
		return "once, " + ts.When(t.At)
	}
	if !t.Repeats() {
		return "on demand"
	}
	s, err := ts.series(t.Recurrence)
	if err != nil {
		return err.Error()
	}
	return s.words()
}

// Outlook says what a task does next.
func (ts *TaskStore) Outlook(t store.Task) string {
	switch {
	case t.Paused != "":
		return "paused " + t.Paused
	case isFinished(t):
		return "no further run, as its time has passed"
	case t.NextAt.IsZero():
		return ts.pauseOrSkipWords(t.Recurrence) + "waiting to be started"
	}
	return ts.pauseOrSkipWords(t.Recurrence) + "next " + ts.When(t.NextAt)
}

// Standing is Schedule and Outlook, without saying a time twice.
func (ts *TaskStore) Standing(t store.Task) string {
	if !ts.isPaused(t) && !t.Repeats() && t.NextAt.Equal(t.At) {
		return ts.Schedule(t)
	}
	return ts.Schedule(t) + "; " + ts.Outlook(t)
}

// Result says how a run went.
func (ts *TaskStore) Result(run store.TaskRun) string {
	if run.ID == 0 {
		return "never run"
	}
	if run.Outcome == "" {
		return "running since " + ts.When(run.StartedAt)
	}
	words := []string{string(run.Outcome) + " " + ts.When(run.EndedAt)}
	if run.Cause != "" {
		words = append(words, run.Cause)
	}
	if run.Late {
		words = append(words, "late")
	}
	if run.Outcome == store.Answered && !run.Notified {
		words = append(words, "not sent")
	}
	return strings.Join(append(words, money(run.Cost)), ", ")
}

// Summary is a task as a listing shows it.
type Summary struct {
	store.Task
	Running  bool          `json:"running"` // or queued
	LastRun  store.TaskRun `json:"last_run,omitzero"`
	WeekCost float64       `json:"cost_7_days_usd"`
	Watcher  store.Watcher `json:"watcher,omitzero"`
}

// Summarise adds each task's latest run and recent cost.
func (ts *TaskStore) Summarise(db store.Reader, tasks []store.Task) ([]Summary, error) {
	summaries := make([]Summary, len(tasks))
	for i, t := range tasks {
		last, err1 := lastRun(db, t)
		spent, err2 := db.TaskSpending(t.Serial, ts.Now().Add(-costSpan), ts.Now())
		running, err3 := db.TaskIsBusy(t.Serial)
		watcher, err4 := db.Watcher(t.Serial)
		if err := cmp.Or(err1, err2, err3, unlessMissing(err4)); err != nil {
			return nil, err
		}
		summaries[i] = Summary{t, running, last, spent.Dollars, watcher}
	}
	return summaries, nil
}

// History says how a task's last run went, and a watcher's last check.
func (ts *TaskStore) History(t Summary) string {
	if t.WhenChanged == "" {
		return ts.Result(t.LastRun)
	}
	return ts.Result(t.LastRun) + "; " + ts.watcherState(t.Watcher)
}

// Cost is what a task has used in the last seven days.
func (s Summary) Cost() string { return money(s.WeekCost) }

// details lists every setting of a task, with the schedule in words and its next times.
func (ts *TaskStore) details(db store.Reader, p Plan) []conduit.Detail {
	schedule, spending := ts.Schedule(p.Task), "none"
	if p.Repeats() {
		schedule += " [" + p.Cron + p.RRule + "]"
	}
	if start, err := parseWallTime(p.Starts); err == nil && !start.IsZero() {
		schedule += ", from " + start.words()
	}
	command, address := conduit.Detail{Label: commandLabel, Text: "no command"}, "none"
	if p.WhenChanged != "" {
		command.Text, command.Language = p.WhenChanged, "bash"
	}
	if p.Webhook != "" {
		address = "a secret address starts it"
	}
	next := listDetail(nextLabel, ts.nextTimes(p.Task), ts.Outlook(p.Task))
	if ts.pauseOrSkipWords(p.Recurrence) != "" {
		next = conduit.Detail{Label: nextLabel, Text: ts.Outlook(p.Task)}
	}
	if p.DailyCap > 0 {
		spending = money(p.DailyCap) + " in 24 hours"
	}
	memory := "changes ask first"
	if p.SkipMemoryHooks {
		memory = "read-only, with no hooks"
	}
	answersIn := "your private chat"
	if chat, err := ownChat(db, p.MadeIn); err == nil {
		answersIn = cmp.Or(chat.Title, "the chat where it was made")
		if chat.Audience() == store.Group {
			answersIn += ", which others can read"
		}
	}
	return []conduit.Detail{
		{Label: "Name", Text: p.Name},
		{Label: "Prompt", Text: p.Prompt, Language: "text"},
		{Label: scheduleLabel, Text: schedule},
		{Label: "Time zone", Text: cmp.Or(p.Zone, "yours ("+ts.Settings.Timezone.String()+")")},
		next,
		command,
		{Label: addressLabel, Text: address},
		{Label: "Notify", Text: p.Notify},
		{Label: "Answers in", Text: answersIn},
		{Label: "Folder", Text: ts.folder(p.TaskSettings)},
		{Label: "Model", Text: cmp.Or(p.Model, "default")},
		{Label: "Session", Text: p.Session},
		{Label: "Limits for a run", Text: md.Count(p.MaxTurns, "turn") + ", " + md.Length(p.TimeLimit)},
		{Label: "Spending cap", Text: spending},
		listDetail("Context files", p.ContextFiles, "none"),
		{Label: "Memory query", Text: cmp.Or(p.MemoryQuery, "the prompt")},
		{Label: "Memory", Text: memory},
		listDetail("Runs unasked", p.Rules, "only what your rules allow everywhere"),
	}
}

func listDetail(label string, items []string, otherwise string) conduit.Detail {
	if len(items) == 0 {
		return conduit.Detail{Label: label, Text: otherwise}
	}
	return conduit.Detail{Label: label, Text: strings.Join(items, "\n"), Language: "text"}
}

func (ts *TaskStore) nextTimes(t store.Task) (times []string) {
	zone, err := ts.zone(t.Zone)
	if err != nil || t.NextAt.IsZero() {
		return nil
	}
	upcoming := []time.Time{t.NextAt}
	if s, err := ts.series(t.Recurrence); err == nil {
		upcoming = s.from(t.NextAt, 3)
	}
	for _, at := range upcoming {
		times = append(times, at.In(zone).Format(fullLayout))
	}
	return times
}

// Record is all that is known of a task.
type Record struct {
	Plan
	Runs    []store.TaskRun `json:"runs"` // the newest first
	Watcher store.Watcher   `json:"watcher,omitzero"`
}

// Record loads a task's rules and its latest runs.
func (ts *TaskStore) Record(db store.Reader, t store.Task, runs int) (Record, error) {
	rules, err1 := db.TaskRules(t.ID)
	latest, err2 := db.TaskRuns(t.Serial, runs)
	watcher, err3 := db.Watcher(t.Serial)
	return Record{Plan{Task: t, Rules: rules}, append([]store.TaskRun{}, latest...), watcher}, cmp.Or(err1, err2, unlessMissing(err3))
}

// Report is a record as plain text.
func (ts *TaskStore) Report(db store.Reader, r Record) string {
	indented := func(text string) string { return "\n    " + strings.ReplaceAll(text, "\n", "\n    ") }
	var out strings.Builder
	fmt.Fprintf(&out, "ID: %s", r.ID)
	for _, d := range ts.details(db, r.Plan) {
		if d.Language == "" {
			fmt.Fprintf(&out, "\n%s: %s", d.Label, d.Text)
		} else {
			fmt.Fprintf(&out, "\n%s:%s", d.Label, indented(d.Text))
		}
	}
	if r.WhenChanged != "" {
		fmt.Fprintf(&out, "\n\nWatcher: %s", ts.watcherState(r.Watcher))
		if text := cmp.Or(r.Watcher.Problem, r.Watcher.Output); text != "" {
			out.WriteString(indented(text))
		}
	}
	for _, run := range r.Runs {
		fmt.Fprintf(&out, "\n\nRun %d: %s", run.ID, ts.Result(run))
		if text := md.JoinParagraphs(strings.Join(run.Warnings, "\n"), run.Output, run.Problem); text != "" {
			out.WriteString(indented(text))
		}
	}
	return out.String()
}
