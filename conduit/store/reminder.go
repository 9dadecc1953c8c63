package store

import "time"

// Reminder is words to deliver at a time, an item of the to-do list, or both.
type Reminder struct {
	ID     int64  `json:"id"`
	Text   string `json:"text"`
	Todo   bool   `json:"todo"` // it stays listed until it is done
	MadeIn MadeIn `json:"-"`
	Recurrence
	Paused bool          `json:"paused,omitempty"` // it repeats, but is silent until it is resumed
	Nag    time.Duration `json:"nag_ns,omitempty"` // how often it is delivered again until it is ticked off

	FirstAt    time.Time `json:"-"`                // if it repeats, what an interval is counted from
	LastAt     time.Time `json:"-"`                // the latest of its times that was delivered or ticked off
	AgainAt    time.Time `json:"-"`                // a delivery outside its schedule: a snooze, a nag or a time that was moved
	NextAt     time.Time `json:"next_at,omitzero"` // zero if nothing is to be delivered
	AwaitsDone bool      `json:"-"`                // it has been delivered, and not ticked off since
	Done       bool      `json:"done"`             // for good
	UpdatedAt  time.Time `json:"updated_at"`
}

const (
	reminderColumns = `id, text, todo, made_in, shared, cron, rrule, zone, starts, ends, skipped, paused_until, paused, nag,
		first_at, last_at, again_at, next_at, awaits_done, done, updated_at`
	isOpenReminder = `NOT done AND (todo OR paused OR next_at != 0)`
)

func (m *Reminder) fields() []any {
	return []any{
		&m.ID, &m.Text, &m.Todo, &m.MadeIn.Conversation, &m.MadeIn.Shared, &m.Cron, &m.RRule, &m.Zone, &m.Starts, &m.Ends,
		millis{&m.Skipped}, millis{&m.PausedUntil}, &m.Paused, &m.Nag,
		millis{&m.FirstAt}, millis{&m.LastAt}, millis{&m.AgainAt}, millis{&m.NextAt}, &m.AwaitsDone, &m.Done, millis{&m.UpdatedAt},
	}
}

// Reminder finds one by id.
func (r Reader) Reminder(id int64) (Reminder, error) {
	return one(r, "load a reminder", (*Reminder).fields, `SELECT `+reminderColumns+` FROM reminders WHERE id = ?`, id)
}

// OpenReminders lists the to-dos that are not done, oldest first, then the reminders to come, soonest first.
func (r Reader) OpenReminders() ([]Reminder, error) {
	return all(r, "list the reminders", (*Reminder).fields,
		`SELECT `+reminderColumns+` FROM reminders WHERE `+isOpenReminder+` ORDER BY NOT todo, iif(todo, 0, next_at), id`)
}

// CountOpenReminders is how many OpenReminders would list.
func (r Reader) CountOpenReminders() (int, error) {
	return one(r, "count the reminders", scalar[int], `SELECT count(*) FROM reminders WHERE `+isOpenReminder)
}

// DueReminders lists the ids of those whose time has come, in the order of their times.
func (r Reader) DueReminders(now time.Time) ([]int64, error) {
	return all(r, "list the due reminders", scalar[int64], `SELECT id FROM reminders WHERE next_at != 0 AND next_at <= ? ORDER BY next_at`, millis{&now})
}

// AddReminder stores m and sets its id.
func (tx *Tx) AddReminder(m *Reminder) error {
	return tx.insert("add a reminder", "reminders", reminderColumns, m.fields())
}

// SaveReminder writes m back.
func (tx *Tx) SaveReminder(m Reminder) error {
	return tx.rewrite("save a reminder", "reminders", reminderColumns, m.fields())
}

// DeleteReminder deletes one.
func (tx *Tx) DeleteReminder(id int64) error {
	return tx.exec("delete a reminder", `DELETE FROM reminders WHERE id = ?`, id)
}

// PruneReminders deletes what was delivered or done before cutoff. An open to-do stays, as does what is paused.
func (tx *Tx) PruneReminders(cutoff time.Time) error {
	return tx.exec("prune the reminders", `DELETE FROM reminders WHERE NOT (`+isOpenReminder+`) AND updated_at < ?`, millis{&cutoff})
}
