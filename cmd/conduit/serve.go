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

	"github.com/gofrs/flock"

	"conduit/channels/edge"
	"conduit/channels/telegram"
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
	*machine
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

func (serveCommand) Run(ctx context.Context, m *machine) error {
	err := serve(ctx, m)
	if errors.Is(err, conduit.ErrRestart) {
		// The pid stays, so this is the same under a service manager and in a terminal.
		return fmt.Errorf("restart: %w", syscall.Exec(m.executable, os.Args, os.Environ()))
	}
	if errors.Is(err, telegram.ErrBadToken) {
		return exitError{systemd.ExitBadSettings, err}
	}
	return err
}

func serve(ctx context.Context, m *machine) error {
	m.trimLog() // first, as launchd tries bad settings again every ten seconds
	settings, err := m.settings()
	if err != nil {
		return exitError{systemd.ExitBadSettings, err}
	}
	unlock, err := m.lock()
	if err != nil {
		return err
	}
	defer unlock()
	db, err := m.openStore()
	if err != nil {
		return err
	}
	defer db.Close()

	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // the heap is small, so collecting often costs little and saves megabytes
	}
	d := &daemon{machine: m, settings: settings, local: http.NewServeMux(), public: http.NewServeMux(), startedAt: time.Now()}
	d.logLevel.Set(logLevel(settings))
	redactor := config.NewRedactor(settings.Secrets()...)
	log := slog.New(slog.NewTextHandler(redacted{os.Stderr, redactor}, &slog.HandlerOptions{Level: &d.logLevel}))
	slog.SetDefault(log) // for libraries
	d.router = conduit.New(conduit.Setup{
		DB: db, Config: settings, Paths: m.paths, ChildEnv: settings.ChildEnv(os.Environ()), Log: log, Redactor: redactor, CheckRestart: d.checkRestart,
	})
	d.router.AddService(m.keepLogTrimmed)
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
		fmt.Fprintln(m.out, "Claude cannot start yet:", err)
	}
	log.Info("started", "version", version, "address", settings.HTTP.Address())
	return d.router.Run(ctx)
}

func (m *machine) trimLog() {
	if err := systemd.TrimLog(m.paths.Home); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}

func (m *machine) keepLogTrimmed(ctx context.Context) error {
	for conduit.Sleep(ctx, time.Hour) {
		m.trimLog()
	}
	return nil
}

// lock makes this the only daemon on its state.
func (m *machine) lock() (unlock func(), err error) {
	if err := m.paths.Create(); err != nil {
		return nil, err
	}
	lock := flock.New(m.paths.Lock())
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the state folder: %w", err)
	}
	if !locked {
		return nil, errors.New("a daemon is already running on this state: see `conduit status`")
	}
	return func() { _ = lock.Close() }, nil
}

func checkClaude(settings config.Config) error {
	_, err := claude.Find(settings.Claude.Program)
	if !settings.Claude.WorkdirIsDefault {
		err = errors.Join(err, claude.CheckFolder(settings.Claude.Workdir))
	}
	return err
}

// checkRestart tries the settings as they now stand, without taking them up.
func (d *daemon) checkRestart(ctx context.Context) error {
	next, err := parseEnvironment(os.Environ()).view()
	if err != nil {
		return err
	}
	if err := next.checkStart(d.executable, d.settings.HTTP.Address()); err != nil {
		return err
	}
	if next.settings.Telegram.Token != "" {
		_, err = askWhoseToken(ctx, next.settings.Telegram)
	} else if d.telegram != nil {
		err = errors.New("the bot token is gone from config.toml")
	}
	return err
}

func logLevel(settings config.Config) slog.Level {
	if settings.Log.Debug {
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

// redacted relies on slog writing a whole line at a time.
type redacted struct {
	out    io.Writer
	redact *config.Redactor
}

func (r redacted) Write(line []byte) (int, error) {
	_, err := io.WriteString(r.out, r.redact.Replace(string(line)))
	return len(line), err
}
