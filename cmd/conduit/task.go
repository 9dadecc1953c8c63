package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"reflect"
	"strings"
	"text/tabwriter"
	"time"

	"conduit/cmd/conduit/cli"
	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/scheduler"
)

type taskCommand struct {
	List    taskList    `cmd:"" default:"withargs" help:"List the tasks."`
	Add     taskAdd     `cmd:"" help:"Schedule a prompt."`
	Show    taskShow    `cmd:"" help:"Show a task's settings, and its latest runs with their output."`
	Edit    taskEdit    `cmd:"" help:"Change a task."`
	Run     taskRun     `cmd:"" help:"Run a task now, with a payload if you like."`
	Enable  taskEnable  `cmd:"" help:"Resume a task."`
	Disable taskDisable `cmd:"" help:"Pause a task."`
	Skip    taskSkip    `cmd:"" help:"Leave out a task's next run."`
	Delete  taskDelete  `cmd:"" help:"Delete a task, with its rules and runs."`
	Next    taskNext    `cmd:"" help:"Print the next times of a schedule."`
}

type taskKey struct {
	ID string `arg:"" help:"The task's id, or its name."`
}

// taskFlags are nil unless they were given.
type taskFlags struct {
	Name            *string  `placeholder:"NAME" help:"Its title, of which its id is made."`
	Cron            *string  `placeholder:"SPEC" help:"Repeat: '0 8 * * mon-fri', '@daily' or '@every 90m'."`
	RRule           *string  `name:"rrule" placeholder:"RULE" help:"Repeat by an RFC 5545 rule: 'FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9'."`
	Starts          *string  `placeholder:"DATE" help:"When it begins to repeat, or none."`
	Ends            *string  `placeholder:"DATE" help:"The last day or time of its schedule, or none."`
	At              *string  `placeholder:"TIME" help:"Run once: '2027-01-05 08:00' or 'in 20m'."`
	OnDemand        bool     `help:"No schedule: run only when you, a place or its address start it."`
	WhenChanged     *string  `placeholder:"COMMAND" help:"Run this on the schedule, with your full rights, and wake Claude only when its output differs. Undo it with none."`
	Webhook         *bool    `help:"Give it a new secret address that starts it, and print that. Take it away with =false."`
	TZ              *string  `name:"tz" placeholder:"ZONE" help:"Its time zone, if not yours."`
	Notify          *string  `placeholder:"MODE" help:"always (the default), never, or auto for Claude to decide."`
	Session         *string  `placeholder:"KIND" help:"fresh (the default), or resume for runs that share a conversation."`
	Model           *string  `placeholder:"MODEL" help:"Such as haiku or opus."`
	Folder          *string  `placeholder:"DIR" help:"Where it works, if not the default folder. Naming one trusts it."`
	ContextFile     []string `sep:"none" placeholder:"FILE" help:"A file to read for each run. Repeat it for more. An empty one clears the list."`
	MemoryQuery     *string  `placeholder:"TEXT" help:"What to search the memory for, in place of the prompt."`
	SkipMemoryHooks *bool    `help:"Make the memory read-only: its runs recall facts, but save nothing, are not kept for /search, and do not run Cairn's hooks. Undo it with =false."`
	MaxTurns        *int     `placeholder:"N" help:"The most model calls in one run."`
	TimeLimit       *string  `placeholder:"LENGTH" help:"The longest that one run may work, such as 10m."`
	DailyCap        *string  `placeholder:"DOLLARS" help:"Pause it once it has used this much in 24 hours. 0 is no cap."`
	Allow           []string `sep:"none" placeholder:"RULE" help:"What it may do unasked, such as 'Bash(gh run list *)'. Repeat it for more. An empty one clears the list."`
	JSON            bool     `help:"Print the task as JSON."`
}

// draft takes paths from the current folder, and the prompt from standard input if it is "-".
func (f taskFlags) draft(tasks *scheduler.TaskStore, prompt []string) (scheduler.Draft, error) {
	d := scheduler.Draft{
		Name: f.Name, Cron: f.Cron, At: f.At, OnDemand: f.OnDemand, Zone: f.TZ, Notify: f.Notify, Session: f.Session, Model: f.Model,
		Folder: f.Folder, ContextFiles: f.ContextFile, MemoryQuery: f.MemoryQuery, SkipMemoryHooks: f.SkipMemoryHooks,
		MaxTurns: f.MaxTurns, TimeLimit: f.TimeLimit, Allow: f.Allow,
		RRule: f.RRule, Starts: f.Starts, Ends: f.Ends, WhenChanged: f.WhenChanged, Webhook: f.Webhook,
	}
	here, err := os.Getwd()
	if err != nil {
		return d, err
	}
	resolve := func(path *string) {
		if path != nil && strings.TrimSpace(*path) != "" {
			*path = tasks.FullPath(*path, here)
		}
	}
	resolve(d.Folder)
	for i := range d.ContextFiles {
		resolve(&d.ContextFiles[i])
	}
	if f.DailyCap != nil {
		dollars, err := config.ParseDollars(*f.DailyCap)
		if err != nil {
			return d, err
		}
		d.DailyCap = &dollars
	}
	switch text := strings.Join(prompt, " "); {
	case text == "-":
		data, err := io.ReadAll(io.LimitReader(os.Stdin, conduit.MaxInput))
		d.Prompt = new(string(data))
		return d, err
	case len(prompt) > 0:
		d.Prompt = &text
	}
	return d, nil
}

// announceTasks says what has been done, and tells the daemon. With none, the change waits for its start.
func announceTasks(ctx context.Context, m *cli.Machine, said string) error {
	if said != "" {
		fmt.Fprintln(m.Out, md.Visible(said))
	}
	err := m.CallDaemon(ctx, http.MethodPost, tasksChanged, nil, nil)
	if errors.Is(err, cli.ErrNoDaemon) {
		fmt.Fprintln(os.Stderr, "Nothing runs until Conduit does: start it with `conduit service start`.")
		return nil
	}
	return err
}

func outlook(tasks *scheduler.TaskStore, t store.Task) string {
	return t.ID + ": " + tasks.Standing(t) + "."
}

// save applies the flags to the task that load gives.
func (f taskFlags) save(ctx context.Context, m *cli.Machine, prompt []string, verb string, load func(*scheduler.TaskStore, store.Reader) (store.Task, error)) error {
	return withTasks(m, func(tasks *scheduler.TaskStore, db *store.DB) error {
		d, err := f.draft(tasks, prompt)
		if err != nil {
			return err
		}
		if reflect.ValueOf(d).IsZero() {
			return errors.New("say what to change: see `conduit task edit --help`")
		}
		if d.Webhook != nil {
			address := daemonAddress(ctx, m, tasks.Settings)
			tasks.Address = func() string { return address }
		}
		var p scheduler.Plan
		err = db.Update(func(tx *store.Tx) error {
			t, err := load(tasks, tx.Reader)
			if err == nil {
				p, err = tasks.Apply(tx.Reader, t, d)
			}
			if err == nil && d.Folder != nil && p.Folder != "" {
				err = tx.Trust(p.Folder)
			}
			if err != nil {
				return err
			}
			return tasks.Save(tx, &p)
		})
		switch {
		case err != nil:
			return err
		case f.JSON:
			return errors.Join(m.PrintJSON(p), announceTasks(ctx, m, ""))
		}
		said := verb + " " + outlook(tasks, p.Task)
		if p.WebhookURL != "" {
			said += "\nA POST to this address runs it. Keep it secret. It is shown only now.\n" + p.WebhookURL
		}
		return announceTasks(ctx, m, said)
	})
}

type taskAdd struct {
	Flags  taskFlags `embed:""`
	Prompt []string  `arg:"" help:"What Claude is to do, or - to read that from standard input."`
}

func (c taskAdd) Run(ctx context.Context, m *cli.Machine) error {
	if c.Flags.Name == nil {
		return errors.New("a task needs a name: give one with --name")
	}
	return c.Flags.save(ctx, m, c.Prompt, "Added", func(tasks *scheduler.TaskStore, _ store.Reader) (store.Task, error) { return tasks.Blank(), nil })
}

type taskEdit struct {
	Key    taskKey   `embed:""`
	Flags  taskFlags `embed:""`
	Prompt []string  `arg:"" optional:"" help:"A new prompt, or - to read one from standard input."`
}

func (c taskEdit) Run(ctx context.Context, m *cli.Machine) error {
	return c.Flags.save(ctx, m, c.Prompt, "Changed", func(tasks *scheduler.TaskStore, db store.Reader) (store.Task, error) { return tasks.Find(db, c.Key.ID) })
}

// change writes to the database itself, so it needs no daemon.
func (k taskKey) change(ctx context.Context, m *cli.Machine, change func(*scheduler.TaskStore, *store.Tx, store.Task) (said string, err error)) error {
	var said string
	err := withTasks(m, func(tasks *scheduler.TaskStore, db *store.DB) error {
		return db.Update(func(tx *store.Tx) error {
			t, err := tasks.Find(tx.Reader, k.ID)
			if err == nil {
				said, err = change(tasks, tx, t)
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	return announceTasks(ctx, m, said)
}

func (k taskKey) apply(ctx context.Context, m *cli.Machine, d scheduler.Draft) error {
	return k.change(ctx, m, func(tasks *scheduler.TaskStore, tx *store.Tx, t store.Task) (string, error) {
		err := tasks.Change(tx, &t, d)
		return outlook(tasks, t), err
	})
}

type taskEnable struct {
	Key taskKey `embed:""`
}

func (c taskEnable) Run(ctx context.Context, m *cli.Machine) error {
	return c.Key.apply(ctx, m, scheduler.Draft{Enabled: new(true)})
}

type taskDisable struct {
	Key   taskKey `embed:""`
	Until string  `placeholder:"DATE" help:"Resume by itself then."`
}

func (c taskDisable) Run(ctx context.Context, m *cli.Machine) error {
	return c.Key.apply(ctx, m, scheduler.Draft{Enabled: new(false), PauseUntil: c.Until})
}

type taskSkip taskEnable

func (c taskSkip) Run(ctx context.Context, m *cli.Machine) error {
	return c.Key.apply(ctx, m, scheduler.Draft{SkipNext: true})
}

type taskRun struct {
	Key     taskKey `embed:""`
	Payload string  `arg:"" optional:"" help:"Write - to give the run the text on standard input."`
}

func (c taskRun) Run(ctx context.Context, m *cli.Machine) error {
	request := (*scheduler.TaskStore).Request
	switch c.Payload {
	case "":
	case "-":
		payload, err := scheduler.ReadPayload(os.Stdin)
		if err != nil {
			return err
		}
		request = func(tasks *scheduler.TaskStore, tx *store.Tx, t store.Task) error {
			return tasks.RequestWithPayload(tx, t, payload)
		}
	default:
		return errors.New("a payload comes from standard input, as in `echo TEXT | conduit task run ID -`")
	}
	return c.Key.change(ctx, m, func(tasks *scheduler.TaskStore, tx *store.Tx, t store.Task) (string, error) {
		return fmt.Sprintf("Queued a run. Its output goes to the chat, and to `conduit task show %s`.", t.ID), request(tasks, tx, t)
	})
}

type taskDelete taskEnable

func (c taskDelete) Run(ctx context.Context, m *cli.Machine) error {
	return c.Key.change(ctx, m, func(_ *scheduler.TaskStore, tx *store.Tx, t store.Task) (string, error) {
		return "Deleted " + t.ID + ".", tx.DeleteTask(t.ID)
	})
}

type taskList struct {
	JSON bool `help:"Print JSON."`
}

func (c taskList) Run(m *cli.Machine) error {
	return withTasks(m, func(tasks *scheduler.TaskStore, db *store.DB) error {
		all, err1 := db.Tasks()
		summaries, err2 := tasks.Summarise(db.Reader, all)
		switch err := cmp.Or(err1, err2); {
		case err != nil:
			return err
		case c.JSON:
			return cli.PrintList(m, summaries)
		case len(all) == 0:
			fmt.Fprintln(m.Out, "There are no tasks. Ask for one in the chat, or see `conduit task add --help`.")
			return nil
		}
		out := tabwriter.NewWriter(m.Out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(out, "ID\tNAME\tSCHEDULE\tSTATE\tLAST RUN\t7 DAYS")
		for _, t := range summaries {
			fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\t%s\n",
				m.Cell(t.ID), m.Cell(t.Name), m.Cell(tasks.Schedule(t.Task)), m.Cell(tasks.Outlook(t.Task)), m.Cell(tasks.History(t)), t.Cost())
		}
		return out.Flush()
	})
}

type taskShow struct {
	Key  taskKey `embed:""`
	Runs uint16  `short:"n" default:"5" help:"How many runs to show."`
	JSON bool    `help:"Print JSON."`
}

func (c taskShow) Run(m *cli.Machine) error {
	return withTasks(m, func(tasks *scheduler.TaskStore, db *store.DB) error {
		t, err := tasks.Find(db.Reader, c.Key.ID)
		if err != nil {
			return err
		}
		record, err := tasks.Record(db.Reader, t, int(c.Runs))
		if err != nil {
			return err
		}
		if c.JSON {
			return m.PrintJSON(record)
		}
		fmt.Fprintln(m.Out, md.Visible(tasks.Report(db.Reader, record)))
		return nil
	})
}

type taskNext struct {
	Cron  string `required:"" xor:"schedule" placeholder:"SPEC" help:"A cron schedule."`
	RRule string `required:"" xor:"schedule" name:"rrule" placeholder:"RULE" help:"An RFC 5545 rule."`
	TZ    string `name:"tz" placeholder:"ZONE" help:"Its time zone, if not yours."`
	From  string `placeholder:"TIME" help:"Start after this time, and not now. It is also a rule's start."`
	Count int    `short:"n" default:"5" help:"How many to print."`
	JSON  bool   `help:"Print JSON."`
}

func (c taskNext) Run(m *cli.Machine) error {
	const most = 10_000
	if c.Count < 1 || c.Count > most {
		return fmt.Errorf("the count must be from 1 to %d", most)
	}
	settings, err := m.LoadSettings()
	if err != nil {
		return err
	}
	times, err := newTaskStore(m, settings).Upcoming(scheduler.SeriesDraft{Cron: c.Cron, RRule: c.RRule, Zone: c.TZ}, c.From, c.Count)
	if err != nil {
		return err
	}
	if c.JSON {
		return cli.PrintList(m, times)
	}
	for _, t := range times {
		fmt.Fprintf(m.Out, "%s  %s\n", t.Format(time.RFC3339), t.Format("Monday MST"))
	}
	return nil
}
