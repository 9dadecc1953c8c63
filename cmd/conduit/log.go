package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/retry"
	"conduit/systemd"
)

// newLog makes the daemon's log, whose level can change while it runs.
func newLog(settings config.Config, renderer *md.Renderer) (*slog.Logger, *slog.LevelVar) {
	level := new(slog.LevelVar)
	level.Set(logLevel(settings))
	return slog.New(slog.NewTextHandler(redactingWriter{os.Stderr, renderer}, &slog.HandlerOptions{Level: level})), level
}

func logLevel(settings config.Config) slog.Level {
	if settings.Log.Debug {
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

// reloadLogLevel spares a restart, which would end the state that needs debugging.
func (d *daemon) reloadLogLevel() error {
	settings, err := d.machine.LoadSettings()
	if err == nil {
		d.logLevel.Set(logLevel(settings))
	}
	return err
}

// redactingWriter blanks the secrets in the log. None can be split between two writes, as slog
// writes a whole line at a time.
type redactingWriter struct {
	out      io.Writer
	renderer *md.Renderer
}

func (w redactingWriter) Write(line []byte) (int, error) {
	_, err := io.WriteString(w.out, w.renderer.Redact(string(line)))
	return len(line), err
}

func trimLog(m *cli.Machine) {
	if err := systemd.TrimLog(m.Paths.Home); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}

func (d *daemon) keepLogTrimmed(ctx context.Context) error {
	for retry.Sleep(ctx, time.Hour) {
		trimLog(d.machine)
	}
	return nil
}
