package scheduler

import (
	"context"
	"fmt"
	"time"

	"conduit/conduit"
	"conduit/conduit/store"
)

type reminderKey struct {
	ID int64 `json:"id" jsonschema:"Its number, from list_reminders."`
}

type reminderChange struct {
	reminderKey
	reminderDraft
	Done   *bool `json:"done,omitempty" jsonschema:"True ticks it off, and false puts a to-do back."`
	Silent bool  `json:"no_reminder,omitempty" jsonschema:"Take the reminder off a to-do."`
}

func (s *Scheduler) addReminderTools(r *conduit.Router) {
	add := func(todo bool) func(context.Context, conduit.Caller, reminderDraft) (string, error) {
		return func(_ context.Context, caller conduit.Caller, d reminderDraft) (string, error) {
			return s.editReminder(caller, func(_ *store.Tx, here store.MadeIn) (store.Reminder, error) {
				m := store.Reminder{Todo: todo, MadeIn: here}
				err := s.applyReminder(&m, d)
				return m, err
			})
		}
	}
	conduit.AddTool(r, conduit.Tool[reminderDraft]{
		Name: "add_reminder", InShared: true, Access: conduit.Free, Run: add(false),
		Description: "Have words delivered to this chat at a time, or repeatedly, with Done and snooze buttons. No model runs then. Give text, and at or cron.",
	})
	conduit.AddTool(r, conduit.Tool[reminderDraft]{
		Name: "add_todo", InShared: true, Access: conduit.Free, Run: add(true),
		Description: "Put an item on the owner's to-do list (/todo), where it stays until it is done. With at or cron it carries a reminder.",
	})
	conduit.AddTool(r, conduit.Tool[search]{
		Name: "list_reminders", InShared: true, Access: conduit.Free, Run: s.listReminders,
		Description: "List the owner's open to-dos and coming reminders.",
	})
	conduit.AddTool(r, conduit.Tool[reminderChange]{
		Name: "change_reminder", InShared: true, Access: conduit.Free, Run: s.changeReminder,
		Description: "Reword, reschedule or tick off a reminder or a to-do. Give only what changes.",
	})
	conduit.AddTool(r, conduit.Tool[reminderKey]{
		Name: "delete_reminder", InShared: true, Access: conduit.Free, Run: s.deleteReminder,
		Description: "Delete a reminder or a to-do.",
	})
}

// editReminder saves what edit returns, and describes it.
func (s *Scheduler) editReminder(caller conduit.Caller, edit func(*store.Tx, store.MadeIn) (store.Reminder, error)) (string, error) {
	here, err := s.callersChat(caller)
	if err != nil {
		return "", err
	}
	var m store.Reminder
	err = s.DB.Update(func(tx *store.Tx) (err error) {
		if m, err = edit(tx, here); err != nil {
			return err
		}
		return s.saveReminder(tx, &m)
	})
	return "Saved " + s.reminderRow(m), err
}

func (s *Scheduler) changeReminder(_ context.Context, caller conduit.Caller, in reminderChange) (string, error) {
	return s.editReminder(caller, func(tx *store.Tx, here store.MadeIn) (store.Reminder, error) {
		m, err := findReminder(tx.Reader, in.ID, here)
		if err == nil {
			err = s.applyReminder(&m, in.reminderDraft)
		}
		if in.Done != nil {
			m.Done = *in.Done
		}
		if m.Done || in.Silent {
			m.Cron, m.NextAt = "", time.Time{}
		}
		return m, err
	})
}

func (s *Scheduler) deleteReminder(_ context.Context, caller conduit.Caller, key reminderKey) (said string, err error) {
	here, err := s.callersChat(caller)
	if err != nil {
		return "", err
	}
	err = s.DB.Update(func(tx *store.Tx) error {
		m, err := findReminder(tx.Reader, key.ID, here)
		if err != nil {
			return err
		}
		said = "Deleted " + s.reminderRow(m)
		return tx.DeleteReminder(m.ID)
	})
	return said, err
}

func (s *Scheduler) listReminders(_ context.Context, caller conduit.Caller, q search) (string, error) {
	here, err := s.callersChat(caller)
	if err != nil {
		return "", err
	}
	open, err := remindersSeen(s.DB.Reader, here)
	var rows []string
	found := 0
	for _, m := range open {
		if !q.finds(m.Text) {
			continue
		}
		found++
		if found <= longestListing {
			rows = append(rows, s.reminderRow(m))
		}
	}
	return listing(rows, found), err
}

func (s *Scheduler) reminderRow(m store.Reminder) string {
	kind := "reminder"
	if m.Todo {
		kind = "to-do"
	}
	row := fmt.Sprintf("%s %d: %q", kind, m.ID, m.Text)
	if m.Done {
		return row + ", done"
	}
	if timing := s.timing(m); timing != "" {
		row += ", " + timing
	}
	return row
}
