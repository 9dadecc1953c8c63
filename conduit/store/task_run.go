package store

import "time"

// TaskFeature is the Feature of a run's Job, whose Ref is the run's id.
const TaskFeature = "task"

// TaskRun is one run of a task, with any continuation of it.
type TaskRun struct {
	ID           int64     `json:"id"`
	Task         int64     `json:"-"` // its serial
	Conversation int64     `json:"-"`
	Cause        string    `json:"cause,omitempty"` // a phrase; empty for the schedule
	Manual       bool      `json:"manual,omitempty"`
	DueAt        time.Time `json:"due_at,omitzero"`
	Late         bool      `json:"late,omitempty"`
	Outcome      Outcome   `json:"outcome"` // empty until it has ended
	Cost         float64   `json:"cost_usd"`
	Notified     bool      `json:"notified"`
	StartedAt    time.Time `json:"started_at"`
	EndedAt      time.Time `json:"ended_at,omitzero"`
	Warnings     []string  `json:"warnings,omitempty"`
	Problem      string    `json:"problem,omitempty"` // why it failed
	Output       string    `json:"output"`
}

const taskRunColumns = `id, task, conversation, cause, manual, due_at, late, outcome, cost, notified, started_at, ended_at, warnings, problem, output`

func (run *TaskRun) fields() []any {
	return []any{
		&run.ID, &run.Task, &run.Conversation, &run.Cause, &run.Manual, millis{&run.DueAt}, &run.Late, &run.Outcome, &run.Cost,
		&run.Notified, millis{&run.StartedAt}, millis{&run.EndedAt}, asJSON{&run.Warnings}, &run.Problem, &run.Output,
	}
}

// TaskRun finds one by its job's Ref.
func (r Reader) TaskRun(ref string) (TaskRun, error) {
	return one(r, "load a task's run", (*TaskRun).fields, `SELECT `+taskRunColumns+` FROM task_runs WHERE id = ?`, ref)
}

// TaskRuns lists a task's latest runs, newest first.
func (r Reader) TaskRuns(task int64, most int) ([]TaskRun, error) {
	return all(r, "list a task's runs", (*TaskRun).fields, `SELECT `+taskRunColumns+` FROM task_runs WHERE task = ? ORDER BY id DESC LIMIT ?`, task, most)
}

// LastScheduledRun is the latest time at which a task's schedule has started it, or zero.
func (r Reader) LastScheduledRun(task int64) (time.Time, error) {
	return one(r, "find a task's last scheduled run", func(at *time.Time) []any { return []any{millis{at}} },
		`SELECT coalesce(max(due_at), 0) FROM task_runs WHERE task = ? AND cause = ''`, task)
}

// LastTaskAnswer is the latest of a task's runs that was answered with some output.
func (r Reader) LastTaskAnswer(task int64) (TaskRun, error) {
	return one(r, "load a task's last output", (*TaskRun).fields,
		`SELECT `+taskRunColumns+` FROM task_runs WHERE task = ? AND outcome = ? AND output != '' ORDER BY id DESC LIMIT 1`, task, Answered)
}

// Spending is what some runs have cost.
type Spending struct {
	Dollars float64
	Unknown int // how many were interrupted, and so never said
}

// TaskSpending adds up a task's runs that ended after one time, and no later than another.
func (r Reader) TaskSpending(task int64, after, until time.Time) (Spending, error) {
	return one(r, "add up a task's cost", func(s *Spending) []any { return []any{&s.Dollars, &s.Unknown} },
		`SELECT total(cost), count(*) FILTER (WHERE outcome = ?) FROM task_runs WHERE task = ? AND ended_at > ? AND ended_at <= ?`,
		Interrupted, task, millis{&after}, millis{&until})
}

// TaskIsBusy says whether a task's latest run is queued or running.
func (r Reader) TaskIsBusy(task int64) (bool, error) {
	return one(r, "see whether a task is running", scalar[bool],
		`SELECT EXISTS (SELECT 1 FROM inbox WHERE state IN ('queued', 'running') AND content ->> '$.errand.feature' = ?
		 AND conversation = (SELECT conversation FROM task_runs WHERE task = ? ORDER BY id DESC LIMIT 1))`, TaskFeature, task)
}

// OrphanedRunInputs lists the unfinished inputs of runs that have been deleted.
func (r Reader) OrphanedRunInputs() ([]Input, error) {
	return all(r, "list the inputs of deleted tasks", (*Input).fields,
		`SELECT `+inputColumns+` FROM inbox WHERE state IN ('queued', 'running', 'held') AND content ->> '$.errand.feature' = ?
		 AND NOT EXISTS (SELECT 1 FROM task_runs WHERE id = CAST(content ->> '$.errand.ref' AS INTEGER))`, TaskFeature)
}

// AddTaskRun stores run and sets its id.
func (tx *Tx) AddTaskRun(run *TaskRun) error {
	return tx.insert("add a task's run", "task_runs", taskRunColumns, run.fields())
}

// SaveTaskRun writes run back.
func (tx *Tx) SaveTaskRun(run TaskRun) error {
	return tx.rewrite("save a task's run", "task_runs", taskRunColumns, run.fields())
}

// PruneTaskRuns deletes the runs that began before cutoff, except each task's latest, and its latest output.
func (tx *Tx) PruneTaskRuns(cutoff time.Time) error {
	return tx.exec("prune the tasks' runs",
		`DELETE FROM task_runs WHERE started_at < ? AND id NOT IN (SELECT max(id) FROM task_runs GROUP BY task)
		 AND id NOT IN (SELECT max(id) FROM task_runs WHERE outcome = ? AND output != '' GROUP BY task)`, millis{&cutoff}, Answered)
}
