package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// This file makes and changes reminders and to-dos, for the chat, Claude and the terminal alike.

const (
	longestReminder = 2000
	mostReminders   = 10_000
)

// ReminderDraft is a reminder as somebody typed it. What is empty stays as it is.
type ReminderDraft struct {
	Text   string `json:"text,omitempty" jsonschema:"The words that the owner will read."`
	At     string `json:"at,omitempty" jsonschema:"To remind once: 2027-01-05 08:00, or in 20m."`
	Cron   string `json:"cron,omitempty" jsonschema:"To repeat: five cron fields, @daily, or @every 90m."`
	RRule  string `json:"rrule,omitempty" jsonschema:"Or an RFC 5545 rule."`
	Starts string `json:"starts,omitempty"`
	Ends   string `json:"ends,omitempty"`
	Zone   string `json:"timezone,omitempty" jsonschema:"An IANA zone, if not the owner's."`
	Nag    string `json:"nag,omitempty" jsonschema:"Ring again until Done: 15m, or off."`
}

// ReminderKey names a reminder or a to-do.
type ReminderKey struct {
	ID int64 `json:"id" jsonschema:"Its number, from list_reminders."`
}

// ReminderChange is what is to be done to a reminder or a to-do.
type ReminderChange struct {
	ReminderKey
	ReminderDraft
	Done       *bool  `json:"done,omitempty" jsonschema:"True ticks it off, and false puts a to-do back."`
	Silent     bool   `json:"no_reminder,omitempty" jsonschema:"Keep it listed, but silent."`
	SkipNext   bool   `json:"skip_next,omitempty"`
	PauseUntil string `json:"pause_until,omitempty" jsonschema:"A date, or now to resume."`
}

// AddReminder stores a new reminder or to-do. Words such as "tomorrow" count from now.
func (ts *TaskStore) AddReminder(tx *store.Tx, here store.MadeIn, todo bool, d ReminderDraft, now time.Time) (store.Reminder, error) {
	m := store.Reminder{Todo: todo, MadeIn: here, UpdatedAt: ts.Now()}
	if err := ts.applyReminder(&m, d, now); err != nil {
		return m, err
	}
	if !todo && m.NextAt.IsZero() {
		return m, errors.New("a reminder needs a time, a cron schedule or a rule")
	}
	open, err := tx.CountOpenReminders()
	if err == nil && open >= mostReminders {
		err = fmt.Errorf("there can be at most %d reminders and to-dos: finish or delete some", mostReminders)
	}
	if err == nil {
		err = tx.AddReminder(&m)
	}
	return m, err
}

// ChangeReminder changes one that can be seen from a chat. Only a new schedule ends a series.
func (ts *TaskStore) ChangeReminder(tx *store.Tx, here store.MadeIn, c ReminderChange, now time.Time) (store.Reminder, error) {
	m, err := findReminder(tx.Reader, c.ID, here)
	if err == nil {
		err = ts.applyReminder(&m, c.ReminderDraft, now)
	}
	if err == nil && c.Done != nil {
		m.Done = false
		if *c.Done {
			err = ts.tickOff(&m, now)
		}
	}
	if err == nil && c.SkipNext {
		err = ts.skipReminder(&m, now)
	}
	if err == nil && !isBlank(c.PauseUntil) {
		err = ts.pauseReminder(&m, c.PauseUntil, now)
	} else if c.Silent {
		silence(&m)
	}
	if err != nil {
		return m, err
	}
	return m, ts.saveReminder(tx, m)
}

// silence keeps a reminder on the list without a delivery. A series is paused, and a one-off becomes a to-do.
func silence(m *store.Reminder) {
	m.Paused = m.Repeats()
	if !m.Repeats() {
		m.Todo = true
	}
	m.NextAt, m.AgainAt = time.Time{}, time.Time{}
}

// DeleteReminder deletes one that can be seen from a chat, with all of its times.
func (ts *TaskStore) DeleteReminder(tx *store.Tx, here store.MadeIn, id int64) (store.Reminder, error) {
	m, err := findReminder(tx.Reader, id, here)
	if err != nil {
		return m, err
	}
	return m, tx.DeleteReminder(id)
}

func (ts *TaskStore) saveReminder(tx *store.Tx, m store.Reminder) error {
	if err := ts.splitOffMovedTime(tx, &m); err != nil {
		return err
	}
	m.UpdatedAt = ts.Now()
	return tx.SaveReminder(m)
}

func findReminder(db store.Reader, id int64, here store.MadeIn) (store.Reminder, error) {
	m, err := db.Reminder(id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !canSee(here, m.MadeIn) {
		return store.Reminder{}, fmt.Errorf("the reminder or to-do %d was %w", id, store.ErrNotFound)
	}
	return m, err
}

func remindersSeen(db store.Reader, here store.MadeIn) ([]store.Reminder, error) {
	open, err := db.OpenReminders()
	return slices.DeleteFunc(open, func(m store.Reminder) bool { return !canSee(here, m.MadeIn) }), err
}

func (ts *TaskStore) applyReminder(m *store.Reminder, d ReminderDraft, now time.Time) error {
	m.Text = cmp.Or(strings.TrimSpace(d.Text), m.Text)
	repeat := SeriesDraft{Cron: d.Cron, RRule: d.RRule, Zone: d.Zone, Starts: d.Starts, Ends: d.Ends}
	switch {
	case m.Text == "":
		return errors.New("a reminder or to-do needs some text: say what it is about")
	case !isBlank(d.At) && repeat.hasPattern():
		return errors.New("give a time or a repeating schedule, not both")
	}
	before := m.Recurrence
	changed, err := ts.applySeries(&m.Recurrence, repeat, now)
	if err == nil && (changed || repeat.hasPattern()) {
		err = ts.restartReminder(m, before, repeat.hasPattern(), now)
	}
	if err == nil && !isBlank(d.At) {
		err = ts.moveReminder(m, d.At, now)
	}
	if err == nil && !isBlank(d.Nag) {
		err = ts.setNag(m, d.Nag, now)
	}
	return cmp.Or(err, checkLength("a reminder or to-do", m.Text, longestReminder))
}

// restartReminder works out the times of a series that has changed. Being given a schedule also resumes it.
func (ts *TaskStore) restartReminder(m *store.Reminder, before store.Recurrence, resumes bool, now time.Time) error {
	s, err := ts.series(m.Recurrence)
	if err != nil {
		return err
	}
	if resumes || m.Starts != before.Starts {
		m.FirstAt = s.firstAnchor(now)
		m.Done = false
	}
	if resumes {
		m.Paused = false
	}
	return ts.reschedule(m, now)
}

// parseNag reads "15m", "every 15m" or "off", which is zero.
func parseNag(typed string) (time.Duration, error) {
	if meansNone(typed) {
		return 0, nil
	}
	every, err := config.ParseTaskDuration(strings.TrimPrefix(strings.ToLower(oneLine(typed)), "every "))
	if err == nil && every < time.Minute {
		return 0, errors.New("a reminder can nag at most once a minute")
	}
	return every, err
}

func (ts *TaskStore) setNag(m *store.Reminder, typed string, now time.Time) (err error) {
	// Only a snooze can end later than the next nag would come.
	isSnoozed := m.AgainAt.After(ts.nextNag(*m, now))
	wasNagging := m.Nag > 0
	if m.Nag, err = parseNag(typed); err != nil {
		return err
	}
	if !m.AwaitsDone || m.Nag == 0 && (isSnoozed || !wasNagging) {
		return nil
	}
	m.AgainAt = ts.nextNag(*m, now)
	return ts.reschedule(m, now)
}

// Timing says when a reminder is next delivered. It is empty if it never is.
func (ts *TaskStore) Timing(m store.Reminder) string {
	if m.NextAt.IsZero() && !m.Paused {
		return ""
	}
	words := ts.When(m.NextAt)
	if s, err := ts.series(m.Recurrence); err == nil {
		if m.Paused {
			return s.words() + ", paused"
		}
		words = s.words() + ", " + ts.pauseOrSkipWords(m.Recurrence) + "next " + words
	}
	if m.Nag > 0 {
		words += ", then " + md.Every(m.Nag) + " until done"
	}
	return words
}

// DescribeReminder is one on a line of plain text.
func (ts *TaskStore) DescribeReminder(m store.Reminder) string {
	kind := "reminder"
	if m.Todo {
		kind = "to-do"
	}
	row := fmt.Sprintf("%s %d: %q", kind, m.ID, m.Text)
	if m.Done {
		return row + ", done"
	}
	if timing := ts.Timing(m); timing != "" {
		row += ", " + timing
	}
	return row
}
