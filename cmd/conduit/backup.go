package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"conduit/channels/email"
	"conduit/cmd/conduit/cli"
	"conduit/cmd/conduit/setup"
	"conduit/conduit/claude"
	"conduit/conduit/config"
	"conduit/conduit/features/backup"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/scheduler"
)

type backupCommand struct {
	File string `arg:"" type:"path" help:"The file to write, such as conduit.tar.gz."`
}

func (c backupCommand) Run(ctx context.Context, m *cli.Machine) error {
	settings, err := m.LoadSettings()
	if err != nil {
		return err
	}
	contents, err := backup.Create(ctx, backup.Place{Paths: m.Paths, ClaudeDir: transcriptHome(m, settings)}, c.File)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", c.File, err)
	}
	fmt.Fprintf(m.Out, "Wrote %s: the database, %s and %s. Keep it private, as it holds your conversations and Conduit's tokens.\n",
		c.File, md.Count(contents.ConfigFiles, "config file"), md.Count(contents.Transcripts, "transcript"))
	if len(contents.LeftOut) > 0 {
		fmt.Fprintf(m.Out, "It leaves out Claude's credentials, so its config.toml has no value for %s.\n", strings.Join(contents.LeftOut, " or "))
	}
	if contents.Google {
		fmt.Fprintln(m.Out, "It leaves out your Google login.")
	}
	if contents.Mail {
		fmt.Fprintln(m.Out, "It leaves out your mail accounts and their passwords.")
	}
	if names, err := setup.ShellSettings(m); err == nil && len(names) > 0 {
		fmt.Fprintf(m.Out, "It lacks what only your environment sets: %s.\n", cli.VariableNames(names))
	}
	return nil
}

// transcriptHome is the folder that Conduit's children take as Claude Code's own.
func transcriptHome(m *cli.Machine, settings config.Config) string {
	const variable = "CLAUDE_CONFIG_DIR"
	// A backup that cron makes lacks the variables of the owner's shell, which the service has recorded.
	return filepath.Clean(cmp.Or(settings.Env[variable], os.Getenv(variable), setup.RecordedService(m).Env[variable], filepath.Join(m.Paths.Home, ".claude")))
}

type restoreCommand struct {
	Force bool   `help:"Replace the state that is here. A copy of it is kept."`
	File  string `arg:"" type:"path" help:"A file that conduit backup wrote."`
}

func (c restoreCommand) Run(ctx context.Context, m *cli.Machine) error {
	if err := c.restore(ctx, m); err != nil {
		return fmt.Errorf("cannot restore %s: %s", c.File, md.Visible(err.Error()))
	}
	return nil
}

func (c restoreCommand) restore(ctx context.Context, m *cli.Machine) error {
	archive, err := os.Open(c.File)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer archive.Close()
	unlock, err := m.LockOutDaemon(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	staged, err := backup.Stage(ctx, archive, m.Paths, os.Getenv)
	if err != nil {
		return err
	}
	defer staged.Discard()
	if present := staged.Replaces(); len(present) > 0 && !c.Force {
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
	kept, err := staged.Install(transcriptHome(m, settings))
	if kept != "" {
		fmt.Fprintf(m.Out, "The state that was here is kept in %s.\n", kept)
	}
	if err != nil {
		return err
	}

	fmt.Fprintf(m.Out, "Restored the backup of %s.\n", staged.Made.Local().Format("2006-01-02 15:04"))
	if settingsErr != nil {
		fmt.Fprintf(m.Out, "Its settings do not hold here: `conduit doctor` says what to change in %s.\n", m.Paths.Config())
	} else if err := checkClaude(settings); err != nil {
		fmt.Fprintln(m.Out, md.Visible("Claude cannot start yet: "+err.Error()+"."))
	}
	for _, folder := range staged.Folders {
		if claude.CheckFolder(folder) != nil {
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
	verb := "install"
	if setup.RecordedService(m).Executable != "" {
		verb = "start"
	}
	fmt.Fprintf(m.Out, "If it came from another machine, stop Conduit there, as a bot serves only one. Next, run `conduit service %s` and `conduit doctor`.\n", verb)
	return nil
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
