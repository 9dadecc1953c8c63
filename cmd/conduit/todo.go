package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/scheduler"
)

type todoCommand struct {
	List   todoList   `cmd:"" default:"withargs" help:"List the to-dos and coming reminders."`
	Add    todoAdd    `cmd:"" help:"Add a to-do."`
	Done   todoDone   `cmd:"" help:"Tick off. For one that repeats, that is one time only."`
	Remind todoRemind `cmd:"" help:"Set when one reminds you."`
	Skip   todoSkip   `cmd:"" help:"Leave out the next time of one that repeats."`
	Pause  todoPause  `cmd:"" help:"Keep one listed, but silent."`
	Resume todoResume `cmd:"" help:"Resume one that repeats."`
	Delete todoDelete `cmd:"" help:"Delete, with all times to come."`
}

type reminderFlags struct {
	At     string `placeholder:"TIME" help:"Once: '2027-01-05 08:00', 'tomorrow 9' or 'in 20m'."`
	Cron   string `placeholder:"SPEC" help:"Repeat: '0 8 * * mon-fri', '@daily' or '@every 90m'."`
	RRule  string `name:"rrule" placeholder:"RULE" help:"Repeat by an RFC 5545 rule: 'FREQ=WEEKLY;INTERVAL=2;BYDAY=MO'."`
	Starts string `placeholder:"DATE" help:"When it begins to repeat, or none."`
	Ends   string `placeholder:"DATE" help:"The last day or time of its schedule, or none."`
	TZ     string `name:"tz" placeholder:"ZONE" help:"Its time zone, if not yours."`
	Nag    string `placeholder:"LENGTH" help:"Ring again this often until it is done, or off."`
	JSON   bool   `help:"Print it as JSON."`
}

func (f reminderFlags) draft(text string) scheduler.ReminderDraft {
	return scheduler.ReminderDraft{Text: text, At: f.At, Cron: f.Cron, RRule: f.RRule, Starts: f.Starts, Ends: f.Ends, Zone: f.TZ, Nag: f.Nag}
}

// add takes the time from the words, unless a flag gives it.
func (f reminderFlags) add(ctx context.Context, m *cli.Machine, todo bool, words []string) error {
	return editReminders(ctx, m, "Added", f.JSON, func(tasks *scheduler.TaskStore, tx *store.Tx) ([]store.Reminder, error) {
		d := f.draft(strings.Join(words, " "))
		if f.At+f.Cron+f.RRule == "" {
			text, when, found := tasks.SplitSentence(d.Text, tasks.Now())
			if !found && !todo {
				return nil, errors.New("there is no time in that which Conduit can be sure of: give one with --at, --cron or --rrule")
			}
			d.Text, d.At = text, when
		}
		added, err := tasks.AddReminder(tx, store.MadeIn{}, todo, d, tasks.Now())
		return []store.Reminder{added}, err
	})
}

// editReminders writes to the database itself, so it needs no daemon. It prints what edit returns.
func editReminders(ctx context.Context, m *cli.Machine, verb string, asJSON bool, edit func(*scheduler.TaskStore, *store.Tx) ([]store.Reminder, error)) error {
	return withTasks(m, func(tasks *scheduler.TaskStore, db *store.DB) error {
		var edited []store.Reminder
		err := db.Update(func(tx *store.Tx) (err error) {
			edited, err = edit(tasks, tx)
			return err
		})
		if err != nil {
			return err
		}
		if asJSON {
			return errors.Join(m.PrintJSON(edited[0]), announceTasks(ctx, m, ""))
		}
		var said []string
		for _, reminder := range edited {
			said = append(said, verb+" "+tasks.DescribeReminder(reminder)+".")
		}
		return announceTasks(ctx, m, strings.Join(said, "\n"))
	})
}

func changeReminders(ctx context.Context, m *cli.Machine, asJSON bool, change scheduler.ReminderChange, ids ...int64) error {
	return editReminders(ctx, m, "Saved", asJSON, func(tasks *scheduler.TaskStore, tx *store.Tx) (changed []store.Reminder, err error) {
		for _, change.ID = range ids {
			reminder, err := tasks.ChangeReminder(tx, store.MadeIn{}, change, tasks.Now())
			if err != nil {
				return nil, err
			}
			changed = append(changed, reminder)
		}
		return changed, nil
	})
}

type remindCommand struct {
	Flags reminderFlags `embed:""`
	Words []string      `arg:"" help:"What it says. It may begin or end with its time: call Sam tomorrow 9."`
}

func (c remindCommand) Run(ctx context.Context, m *cli.Machine) error {
	return c.Flags.add(ctx, m, false, c.Words)
}

type todoAdd remindCommand

func (c todoAdd) Run(ctx context.Context, m *cli.Machine) error {
	return c.Flags.add(ctx, m, true, c.Words)
}

type todoList struct {
	JSON bool `help:"Print JSON."`
}

func (c todoList) Run(m *cli.Machine) error {
	return withTasks(m, func(tasks *scheduler.TaskStore, db *store.DB) error {
		open, err := db.OpenReminders()
		switch {
		case err != nil:
			return err
		case c.JSON:
			return cli.PrintList(m, open)
		case len(open) == 0:
			fmt.Fprintln(m.Out, "There is nothing to do. Add something with `conduit todo add milk`.")
		}
		for _, reminder := range open {
			fmt.Fprintln(m.Out, md.Visible(tasks.DescribeReminder(reminder)))
		}
		return nil
	})
}

type todoDone struct {
	IDs []int64 `arg:"" name:"number" help:"From the list."`
}

func (c todoDone) Run(ctx context.Context, m *cli.Machine) error {
	return changeReminders(ctx, m, false, scheduler.ReminderChange{Done: new(true)}, c.IDs...)
}

type todoSkip todoDone

func (c todoSkip) Run(ctx context.Context, m *cli.Machine) error {
	return changeReminders(ctx, m, false, scheduler.ReminderChange{SkipNext: true}, c.IDs...)
}

type todoResume todoDone

func (c todoResume) Run(ctx context.Context, m *cli.Machine) error {
	return changeReminders(ctx, m, false, scheduler.ReminderChange{PauseUntil: "now"}, c.IDs...)
}

type todoPause struct {
	IDs   []int64 `arg:"" name:"number" help:"From the list."`
	Until string  `placeholder:"DATE" help:"Resume by itself then."`
}

func (c todoPause) Run(ctx context.Context, m *cli.Machine) error {
	return changeReminders(ctx, m, false, scheduler.ReminderChange{Silent: true, PauseUntil: c.Until}, c.IDs...)
}

type todoRemind struct {
	ID    int64         `arg:"" name:"number" help:"From the list."`
	When  []string      `arg:"" optional:"" help:"Such as tomorrow 9."`
	Flags reminderFlags `embed:""`
}

func (c todoRemind) Run(ctx context.Context, m *cli.Machine) error {
	d := c.Flags.draft("")
	d.At = cmp.Or(d.At, strings.Join(c.When, " "))
	if d == (scheduler.ReminderDraft{}) {
		return errors.New("say when, as in `conduit todo remind 3 in 2h`")
	}
	return changeReminders(ctx, m, c.Flags.JSON, scheduler.ReminderChange{ReminderDraft: d}, c.ID)
}

type todoDelete todoDone

func (c todoDelete) Run(ctx context.Context, m *cli.Machine) error {
	return editReminders(ctx, m, "Deleted", false, func(tasks *scheduler.TaskStore, tx *store.Tx) (deleted []store.Reminder, err error) {
		for _, id := range c.IDs {
			reminder, err := tasks.DeleteReminder(tx, store.MadeIn{}, id)
			if err != nil {
				return nil, err
			}
			deleted = append(deleted, reminder)
		}
		return deleted, nil
	})
}
