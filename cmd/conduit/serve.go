package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"syscall"

	"conduit/channels/telegram"
	"conduit/cmd/conduit/cli"
	"conduit/cmd/conduit/setup"
	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/config"
	"conduit/conduit/store"
	"conduit/systemd"
)

type serveCommand struct{}

func (serveCommand) Run(ctx context.Context, m *cli.Machine) error {
	err := serve(ctx, m)
	if errors.Is(err, conduit.ErrRestart) {
		// The pid stays, so this is the same under a service manager and in a terminal.
		return fmt.Errorf("restart: %w", syscall.Exec(m.Executable, os.Args, os.Environ()))
	}
	if errors.Is(err, telegram.ErrBadToken) {
		return cli.ExitError{Status: systemd.ExitBadSettings, Err: err}
	}
	return err
}

func serve(ctx context.Context, m *cli.Machine) error {
	trimLog(m) // before the settings are read: if they are bad, launchd logs a new try every ten seconds
	settings, err := m.LoadSettings()
	if err != nil {
		return cli.ExitError{Status: systemd.ExitBadSettings, Err: err}
	}
	if m.DaemonRuns(ctx) { // one that stands by does not hold the lock
		return cli.ErrDaemonRuns
	}
	err = runDaemon(ctx, m, settings)
	switch {
	case ctx.Err() != nil && (errors.Is(err, context.Canceled) || needsStandby(err)):
		return nil
	case needsStandby(err):
		return standBy(ctx, m, settings, err)
	}
	return err
}

func needsStandby(err error) bool { return store.IsFault(err) || store.IsDiskFull(err) }

// openForDaemon makes sure that the database takes writes and is whole, before anything runs by its rules.
func openForDaemon(ctx context.Context, m *cli.Machine) (*store.DB, error) {
	db, err := store.Open(m.Paths.Database())
	if err != nil {
		return nil, err
	}
	if err = db.TryWriting(); err == nil {
		err = db.Verify(ctx)
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func runDaemon(ctx context.Context, m *cli.Machine, settings config.Config) error {
	unlock, err := m.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	db, err := openForDaemon(ctx, m)
	if err != nil {
		return err
	}
	defer db.Close()

	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // the heap is small, so collecting often costs little and saves megabytes
	}
	renderer := settings.NewRenderer()
	log, level := newLog(settings, renderer)
	slog.SetDefault(log) // for libraries
	checkRestart := func(ctx context.Context) error { return setup.CheckRestart(ctx, m.Executable, settings) }
	d, err := wire(process{machine: m, logLevel: level, checkRestart: checkRestart},
		conduit.Setup{DB: db, Config: settings, Paths: m.Paths, ChildEnv: settings.ChildEnv(os.Environ()), Log: log, Renderer: renderer})
	if err != nil {
		return err
	}
	if d.telegram != nil {
		defer d.telegram.Close()
	}
	closeListeners, err := d.listen()
	if err != nil {
		return err
	}
	defer closeListeners()
	d.router.AddService(d.keepLogTrimmed)
	d.router.AddService(d.keepSnapshots)
	d.router.AddService(keepManagerInformed(d.alive))
	d.router.AddService(d.reportProblems)
	log.Info("started", "version", version, "address", settings.HTTP.Address())
	return d.router.Run(ctx)
}

func checkClaude(settings config.Config) error {
	_, err := claude.Find(settings.Claude.Program)
	if !settings.Claude.WorkdirIsDefault {
		err = errors.Join(err, claude.CheckFolder(settings.Claude.Workdir))
	}
	return err
}
