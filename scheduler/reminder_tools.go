package scheduler

import (
	"context"

	"conduit/conduit"
	"conduit/conduit/store"
)

func (s *Scheduler) addReminderTools(r *conduit.Router) {
	add := func(todo bool) func(context.Context, conduit.Caller, ReminderDraft) (string, error) {
		return func(_ context.Context, caller conduit.Caller, d ReminderDraft) (string, error) {
			return s.editReminder(caller, "Saved", func(tx *store.Tx, here store.MadeIn) (store.Reminder, error) {
				return s.AddReminder(tx, here, todo, d, s.Now())
			})
		}
	}
	conduit.AddTool(r, conduit.Tool[ReminderDraft]{
		Name: "add_reminder", AlwaysLoaded: true, InShared: true, Access: conduit.Free, Run: add(false),
		Description: "Have words delivered to this chat at a time, or repeatedly. No model runs then. Give text, and at, cron or rrule.",
	})
	conduit.AddTool(r, conduit.Tool[ReminderDraft]{
		Name: "add_todo", InShared: true, Access: conduit.Free, Run: add(true),
		Description: "Put an item on the owner's to-do list (/todo), where it stays until it is done. It may carry a reminder.",
	})
	conduit.AddTool(r, conduit.Tool[search]{
		Name: "list_reminders", InShared: true, Access: conduit.Free, Run: s.listReminders,
		Material:    "the to-dos and reminders", // An earlier session may have added one from a stranger's text.
		Description: "List the owner's open to-dos and coming reminders.",
	})
	conduit.AddTool(r, conduit.Tool[ReminderChange]{
		Name: "change_reminder", InShared: true, Access: conduit.Free,
		Description: "Change or tick off a reminder or a to-do. Give only what changes. If it repeats, done and at affect one time.",
		Run: func(_ context.Context, caller conduit.Caller, c ReminderChange) (string, error) {
			return s.editReminder(caller, "Saved", func(tx *store.Tx, here store.MadeIn) (store.Reminder, error) {
				return s.ChangeReminder(tx, here, c, s.Now())
			})
		},
	})
	conduit.AddTool(r, conduit.Tool[ReminderKey]{
		Name: "delete_reminder", InShared: true, Access: conduit.Free,
		Description: "Delete a reminder or a to-do, with all its times.",
		Run: func(_ context.Context, caller conduit.Caller, key ReminderKey) (string, error) {
			return s.editReminder(caller, "Deleted", func(tx *store.Tx, here store.MadeIn) (store.Reminder, error) {
				return s.DeleteReminder(tx, here, key.ID)
			})
		},
	})
}

// editReminder runs edit for the caller's chat, and describes what it returns.
func (s *Scheduler) editReminder(caller conduit.Caller, verb string, edit func(*store.Tx, store.MadeIn) (store.Reminder, error)) (string, error) {
	here, err := s.callersChat(caller)
	if err != nil {
		return "", err
	}
	var m store.Reminder
	err = s.DB.Update(func(tx *store.Tx) (err error) {
		tx.OnCommit(s.Wake)
		m, err = edit(tx, here)
		return err
	})
	return verb + " " + s.DescribeReminder(m), err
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
			rows = append(rows, s.DescribeReminder(m))
		}
	}
	return listing(rows, found), err
}
