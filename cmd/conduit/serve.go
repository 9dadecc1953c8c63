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
	unlock, err := m.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	db, err := m.OpenStore()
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
	d.router.AddService(d.keepManagerInformed)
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
