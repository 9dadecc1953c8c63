package store

import "time"

// Reminder is words to deliver at a time, an item of the to-do list, or both.
type Reminder struct {
	ID         int64
	Text       string
	Todo       bool // it stays listed until it is done
	MadeIn     MadeIn
	Cron, Zone string    // set if it repeats; Zone is empty for the owner's
	FirstAt    time.Time // if it repeats, the first of its times: an interval is counted from it
	NextAt     time.Time // zero if nothing is to be delivered
	Done       bool
	UpdatedAt  time.Time
}

const (
	reminderColumns = `id, text, todo, made_in, shared, cron, zone, first_at, next_at, done, updated_at`
	isOpenReminder  = `NOT done AND (todo OR next_at != 0)`
)

func (m *Reminder) fields() []any {
	return []any{
		&m.ID, &m.Text, &m.Todo, &m.MadeIn.Conversation, &m.MadeIn.Shared, &m.Cron, &m.Zone,
		millis{&m.FirstAt}, millis{&m.NextAt}, &m.Done, millis{&m.UpdatedAt},
	}
}

// Reminder finds one by id.
func (r Reader) Reminder(id int64) (Reminder, error) {
	return one(r, "load a reminder", (*Reminder).fields, `SELECT `+reminderColumns+` FROM reminders WHERE id = ?`, id)
}

// OpenReminders lists the to-dos that are not done, oldest first, then the reminders to come, soonest first.
func (r Reader) OpenReminders() ([]Reminder, error) {
	return all(r, "list the reminders", (*Reminder).fields,
		`SELECT `+reminderColumns+` FROM reminders WHERE `+isOpenReminder+` ORDER BY iif(todo, 0, next_at), id`)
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

// PruneReminders deletes what was delivered or done before cutoff. An open to-do stays.
func (tx *Tx) PruneReminders(cutoff time.Time) error {
	return tx.exec("prune the reminders", `DELETE FROM reminders WHERE next_at = 0 AND (done OR NOT todo) AND updated_at < ?`, millis{&cutoff})
}
