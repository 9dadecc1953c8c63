package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	"conduit/channels/edge"
	"conduit/channels/telegram"
	"conduit/cmd/conduit/cli"
	"conduit/cmd/conduit/setup"
	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/config"
	"conduit/hooks/approval"
	"conduit/scheduler"
	"conduit/systemd"
	"conduit/views"
)

type serveCommand struct{}

// daemon is what features are wired into.
type daemon struct {
	*cli.Machine
	settings  config.Config
	router    *conduit.Router
	policy    *approval.Policy
	views     *views.Views
	tasks     *scheduler.Scheduler
	telegram  *telegram.Channel // nil with no token
	local     *http.ServeMux    // on the Unix socket, which only the owner can open
	public    *http.ServeMux    // on TCP, where each route authenticates by itself
	waysIn    *edge.Ways        // the edge and the tunnel, where set up
	startedAt time.Time
	logLevel  slog.LevelVar
	// learnt is the public address that an edge or a tunnel gives, while there is one.
	learnt atomic.Pointer[string]
}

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
	d := &daemon{Machine: m, settings: settings, local: http.NewServeMux(), public: http.NewServeMux(), startedAt: time.Now()}
	d.logLevel.Set(logLevel(settings))
	redactor := config.NewRedactor(settings.Secrets()...)
	log := slog.New(slog.NewTextHandler(redacted{os.Stderr, redactor}, &slog.HandlerOptions{Level: &d.logLevel}))
	slog.SetDefault(log) // for libraries
	d.router = conduit.New(conduit.Setup{
		DB: db, Config: settings, Paths: m.Paths, ChildEnv: settings.ChildEnv(os.Environ()), Log: log, Redactor: redactor,
		CheckRestart: func(ctx context.Context) error { return setup.CheckRestart(ctx, m.Executable, settings) },
	})
	d.router.AddService(d.keepLogTrimmed)
	closeListeners, err := d.listen()
	if err != nil {
		return err
	}
	defer closeListeners()
	if err := d.wire(); err != nil {
		return err
	}
	if d.telegram != nil {
		defer d.telegram.Close()
	}
	// These do not stop the daemon: it can then say the same in the chat, and they can be mended while it runs.
	if err := checkClaude(settings); err != nil {
		fmt.Fprintln(m.Out, "Claude cannot start yet:", err)
	}
	log.Info("started", "version", version, "address", settings.HTTP.Address())
	return d.router.Run(ctx)
}

func trimLog(m *cli.Machine) {
	if err := systemd.TrimLog(m.Paths.Home); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}

func (d *daemon) keepLogTrimmed(ctx context.Context) error {
	for conduit.Sleep(ctx, time.Hour) {
		trimLog(d.Machine)
	}
	return nil
}

func checkClaude(settings config.Config) error {
	_, err := claude.Find(settings.Claude.Program)
	if !settings.Claude.WorkdirIsDefault {
		err = errors.Join(err, claude.CheckFolder(settings.Claude.Workdir))
	}
	return err
}

func logLevel(settings config.Config) slog.Level {
	if settings.Log.Debug {
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

// redacted blanks the secrets in the log. None can be split between two writes, as slog
// writes a whole line at a time.
type redacted struct {
	out    io.Writer
	redact *config.Redactor
}

func (r redacted) Write(line []byte) (int, error) {
	_, err := io.WriteString(r.out, r.redact.Replace(string(line)))
	return len(line), err
}
