package store

import "time"

// Watcher is the state of a task that has a WhenChanged command.
type Watcher struct {
	Task int64 `json:"-"` // its serial
	// Approved is the fingerprint of what the owner has allowed the command to run.
	Approved map[string]string `json:"-"`
	// Offered is the fingerprint that they have been asked about, under the id Offer.
	Offered map[string]string `json:"-"`
	Offer   string            `json:"-"`
	// Due, if set, is the run that starts if the next check finds a change.
	Due *TaskRun `json:"-"`
	// Output is what the next check is compared with. There is none while CheckedAt is zero.
	Output    string    `json:"output"`
	CheckedAt time.Time `json:"checked_at,omitzero"`
	Problem   string    `json:"problem,omitempty"` // why the last check failed
}

const watcherColumns = `task, approved, offered, offer, due, output, checked_at, problem`

func (w *Watcher) fields() []any {
	return []any{&w.Task, asJSON{&w.Approved}, asJSON{&w.Offered}, &w.Offer, asJSON{&w.Due}, &w.Output, millis{&w.CheckedAt}, &w.Problem}
}

// Watcher finds one by its task's serial.
func (r Reader) Watcher(task int64) (Watcher, error) {
	return one(r, "load a watcher", (*Watcher).fields, `SELECT `+watcherColumns+` FROM task_watchers WHERE task = ?`, task)
}

// DueWatchers lists the serials of the tasks whose command is to be run.
func (r Reader) DueWatchers() ([]int64, error) {
	return all(r, "list the due watchers", scalar[int64], `SELECT task FROM task_watchers WHERE due != 'null' ORDER BY checked_at`)
}

// PutWatcher stores w.
func (tx *Tx) PutWatcher(w Watcher) error {
	return tx.put("save a watcher", "task_watchers", watcherColumns, w.fields())
}

// DeleteWatcher deletes a task's, if it has one.
func (tx *Tx) DeleteWatcher(task int64) error {
	return tx.exec("delete a watcher", `DELETE FROM task_watchers WHERE task = ?`, task)
}
