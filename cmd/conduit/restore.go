package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"conduit/channels/email"
	"conduit/cmd/conduit/cli"
	"conduit/cmd/conduit/setup"
	"conduit/conduit/claude"
	"conduit/conduit/config"
	"conduit/conduit/disk"
	"conduit/conduit/features/backup"
	"conduit/conduit/features/work"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/scheduler"
)

type restoreCommand struct {
	Force bool   `help:"Replace the state that is here. A copy of it is kept."`
	File  string `arg:"" optional:"" type:"path" help:"A file that conduit backup wrote, or a snapshot of the database. By default, the newest snapshot."`
}

func (c restoreCommand) Run(ctx context.Context, m *cli.Machine) error {
	if err := c.restore(ctx, m); err != nil {
		return fmt.Errorf("cannot restore %s: %s", cmp.Or(c.File, "a snapshot"), md.Visible(err.Error()))
	}
	return nil
}

func (c restoreCommand) restore(ctx context.Context, m *cli.Machine) error {
	unlock, err := m.LockOutDaemon(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	staged, err := c.stage(ctx, m)
	if err != nil {
		return err
	}
	defer staged.Discard()
	needsForce := !staged.IsSnapshot || !isDamaged(ctx, m)
	if present := staged.Replaces(); len(present) > 0 && needsForce && !c.Force {
		return fmt.Errorf("it would replace %s: add --force to do that, and a copy is kept", present[0])
	}
	// A setting that is wrong only on this machine must not keep the rest from its owner.
	settings, settingsErr := config.Load(staged.Paths(), os.Getenv)
	var tasks *scheduler.TaskStore
	if settingsErr == nil {
		tasks = newTaskStore(m, settings)
	}
	var overdue []store.Task
	err = staged.Update(func(tx *store.Tx) (err error) {
		overdue, err = skipOverdue(tx, tasks)
		return err
	})
	if err != nil {
		return err
	}
	if err := install(ctx, m, staged, settings); err != nil {
		return err
	}

	for _, w := range staged.Works {
		if err := work.Relink(w.Work, w.Was); err != nil {
			fmt.Fprintf(m.Out, "Git in %s may still lead to the old home folder: %s.\n", m.Cell(w.Worktree.Top), md.Visible(err.Error()))
		}
	}
	if settingsErr != nil {
		fmt.Fprintf(m.Out, "Its settings do not work on this machine: `conduit doctor` says what to change in %s.\n", m.Paths.Config())
	} else if err := checkClaude(settings); err != nil {
		fmt.Fprintln(m.Out, md.Visible("Claude cannot start yet: "+err.Error()+"."))
	}
	printWhatIsLeft(m, staged, overdue)
	printNextStep(ctx, m, staged)
	return nil
}

func (c restoreCommand) stage(ctx context.Context, m *cli.Machine) (*backup.Staged, error) {
	if c.File != "" {
		return backup.StageFile(ctx, c.File, m.Paths, os.Getenv)
	}
	snapshots := store.Snapshots(m.Paths.Database())
	if len(snapshots) == 0 {
		return nil, errors.New("there is none: give a file that `conduit backup` wrote")
	}
	staged, err := backup.StageFile(ctx, snapshots[0].Path, m.Paths, os.Getenv)
	if err != nil && len(snapshots) > 1 { // an older one may let in more, so that is the owner's choice
		err = fmt.Errorf("%w. For the one before, run `conduit restore %s`", err, shellescape.Quote(snapshots[1].Path))
	}
	return staged, err
}

func isDamaged(ctx context.Context, m *cli.Machine) bool {
	return store.Exists(m.Paths.Database()) && store.IsDamage(m.WithStore(func(db *store.DB) error { return db.Verify(ctx) }))
}

func install(ctx context.Context, m *cli.Machine, staged *backup.Staged, settings config.Config) error {
	// This comes first since it only adds, so that a failure leaves the state as it was.
	files, err := staged.InstallWork()
	if err != nil {
		return err
	}
	kept, err := staged.Install(transcriptHome(m, settings))
	if kept != "" {
		fmt.Fprintf(m.Out, "The state that was here is kept in %s.\n", kept)
	}
	if err != nil {
		return err
	}
	kind := "backup"
	if staged.IsSnapshot {
		kind = "snapshot"
	}
	fmt.Fprintf(m.Out, "Restored the %s of %s.\n", kind, staged.Made.Local().Format("2006-01-02 15:04"))
	if files.Added+files.LeftAlone > 0 {
		fmt.Fprintf(m.Out, "Of the workspace and the files that you sent, it put back %s, and left alone %d that were here already.\n", md.Count(files.Added, "file"), files.LeftAlone)
	}
	if files.Strays != "" {
		fmt.Fprintf(m.Out, "Files that you sent to a project which is not here are in %s.\n", files.Strays)
	}
	// The newest snapshot must not be one of the state that has just been replaced.
	if err := m.WithStore(func(db *store.DB) error { return db.TakeSnapshot(ctx) }); err != nil {
		fmt.Fprintln(m.Out, md.Visible("It has no snapshot of its own yet: "+err.Error()+"."))
	}
	return nil
}

// printMissingWork names the open work that lacks its worktree or its repository, and returns those worktrees.
func printMissingWork(m *cli.Machine, staged *backup.Staged) (worktrees []string) {
	for _, w := range staged.Works {
		missing := slices.DeleteFunc([]string{w.Worktree.Top, w.Origin.Top}, func(folder string) bool { return claude.CheckFolder(folder) == nil })
		if w.State != store.WorkOpen || len(missing) == 0 {
			continue
		}
		remedy := "Copy that over"
		if w.Was != w.Worktree {
			remedy += " and restore again with --force before you start Conduit, so that git is pointed at the copy"
		}
		fmt.Fprintf(m.Out, "The work “%s” cannot go on without %s. %s. To give it up, send /done in its topic.\n",
			m.Cell(w.Title), m.Cell(strings.Join(missing, " and ")), remedy)
		worktrees = append(worktrees, w.Worktree.Top)
	}
	return worktrees
}

func printWhatIsLeft(m *cli.Machine, staged *backup.Staged, overdue []store.Task) {
	worktrees := printMissingWork(m, staged)
	for _, folder := range staged.Folders {
		isNamed := slices.ContainsFunc(worktrees, func(top string) bool { return disk.IsWithin(top, folder) })
		if !isNamed && claude.CheckFolder(folder) != nil {
			fmt.Fprintf(m.Out, "A conversation or a task works in %s, which is not here: copy it over.\n", m.Cell(folder))
		}
	}
	for _, t := range overdue {
		fmt.Fprintf(m.Out, "The task %s was due, and may have run since the backup. If not, use `conduit task run %[1]s`.\n", m.Cell(t.ID))
		if t.Paused != "" && t.Cron != "" {
			fmt.Fprintf(m.Out, "It is paused until `conduit task enable %s`.\n", m.Cell(t.ID))
		}
	}
	if accounts, _ := config.ReadMailAccounts(m.Paths); staged.Mail && len(accounts) == 0 {
		fmt.Fprintln(m.Out, "Your mail accounts are off until you run `conduit mail add` for each.")
	}
	if staged.Google && !email.HasGoogleLogin(m.Paths) {
		fmt.Fprintln(m.Out, "Mail and the calendar are off until you run `conduit google login`.")
	}
}

func printNextStep(ctx context.Context, m *cli.Machine, staged *backup.Staged) {
	if !staged.IsSnapshot {
		fmt.Fprint(m.Out, "If it came from another machine, stop Conduit there, as a bot serves only one. ")
	}
	switch {
	case m.DaemonRuns(ctx):
		fmt.Fprintln(m.Out, "Conduit starts by itself in a moment.")
	case setup.RecordedService(m).Executable != "":
		fmt.Fprintln(m.Out, "Next, run `conduit service start` and `conduit doctor`.")
	default:
		fmt.Fprintln(m.Out, "Next, run `conduit service install` and `conduit doctor`.")
	}
}

// skipOverdue keeps tasks from catching up, as the daemon that a backup came from may have
// run them. One that repeats goes on at its next time, unless there is no task store to work that out.
func skipOverdue(tx *store.Tx, tasks *scheduler.TaskStore) (skipped []store.Task, err error) {
	all, err := tx.Tasks()
	if err != nil {
		return nil, err
	}
	for _, t := range all {
		overdue := !t.NextAt.IsZero() && t.NextAt.Before(time.Now())
		if !overdue && !t.Requested {
			continue
		}
		t.Requested = false
		if overdue {
			t.Paused, t.NextAt = "by a restore, as it may have run since the backup", time.Time{}
		}
		if err = tx.SaveTask(t); err == nil && overdue && t.Cron != "" && tasks != nil {
			err = tasks.Change(tx, &t, scheduler.Draft{Enabled: new(true)})
		}
		if err != nil {
			return nil, fmt.Errorf("reschedule the task %s: %w", t.ID, err)
		}
		skipped = append(skipped, t)
	}
	return skipped, nil
}
