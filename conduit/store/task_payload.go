package store

import "time"

// TaskPayload is outside text that is to start a run of a task.
type TaskPayload struct {
	ID         int64
	Task       int64  // its serial
	Cause      string // as in TaskRun
	Text       string
	Waiting    bool
	ReceivedAt time.Time
}

const taskPayloadColumns = `id, task, cause, text, waiting, received_at`

func (p *TaskPayload) fields() []any {
	return []any{&p.ID, &p.Task, &p.Cause, &p.Text, &p.Waiting, millis{&p.ReceivedAt}}
}

// AddTaskPayload stores p and sets its id.
func (tx *Tx) AddTaskPayload(p *TaskPayload) error {
	return tx.insert("add a task's payload", "task_payloads", taskPayloadColumns, p.fields())
}

// PayloadCounts is how many payloads a task has.
type PayloadCounts struct{ Waiting, Recent int }

// CountTaskPayloads counts those that wait, and those received after one time and no later than another.
func (r Reader) CountTaskPayloads(task int64, after, until time.Time) (PayloadCounts, error) {
	return one(r, "count a task's payloads", func(c *PayloadCounts) []any { return []any{&c.Waiting, &c.Recent} },
		`SELECT count(*) FILTER (WHERE waiting), count(*) FILTER (WHERE received_at > ? AND received_at <= ?) FROM task_payloads WHERE task = ?`,
		millis{&after}, millis{&until}, task)
}

// TasksWithPayloads lists the serials of the tasks for which one waits, but for those that are paused with no end.
func (r Reader) TasksWithPayloads() ([]int64, error) {
	return all(r, "list the tasks with payloads", scalar[int64],
		`SELECT DISTINCT task FROM task_payloads JOIN tasks ON tasks.id = task WHERE waiting AND paused = ''`)
}

// NextTaskPayload is the one that has waited longest.
func (r Reader) NextTaskPayload(task int64) (TaskPayload, error) {
	return one(r, "load a task's payload", (*TaskPayload).fields,
		`SELECT `+taskPayloadColumns+` FROM task_payloads WHERE task = ? AND waiting ORDER BY id LIMIT 1`, task)
}

// SpendTaskPayload records that a run has taken one.
func (tx *Tx) SpendTaskPayload(id int64) error {
	return tx.exec("spend a task's payload", `UPDATE task_payloads SET waiting = 0, text = '' WHERE id = ?`, id)
}

// PruneTaskPayloads deletes the spent ones that were received before cutoff.
func (tx *Tx) PruneTaskPayloads(task int64, cutoff time.Time) error {
	return tx.exec("prune a task's payloads", `DELETE FROM task_payloads WHERE task = ? AND NOT waiting AND received_at < ?`, task, millis{&cutoff})
}
