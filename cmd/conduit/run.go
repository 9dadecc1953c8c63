package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/md"
	"conduit/conduit/retry"
)

// runCommand is the last step of `make run`. It serves, and with no bot token it opens the chat as well.
type runCommand struct {
	Quiet bool `help:"Print nothing when the chat ends."`
}

func (c runCommand) Run(ctx context.Context, m *cli.Machine) error {
	settings, err := m.LoadSettings()
	if err != nil || settings.Telegram.Token != "" || !cli.IsTerminal(os.Stdin) || !cli.IsTerminal(os.Stdout) {
		return serveCommand{}.Run(ctx, m) // it explains bad settings too
	}
	if _, err := chatToken(ctx, m); errors.Is(err, cli.ErrNoDaemon) {
		farewell := m.Out
		if c.Quiet {
			farewell = io.Discard
		}
		stop, err := serveInBackground(ctx, m, farewell)
		if err != nil {
			return err
		}
		defer stop()
	}
	return chatCommand{}.converse(ctx, m, localDaemon(m))
}

// serveInBackground starts a daemon with its output in a file, and waits until it serves. It is a
// process of its own, since /restart replaces the daemon's and the client must outlast that.
func serveInBackground(ctx context.Context, m *cli.Machine, farewell io.Writer) (stop func(), err error) {
	if err := m.Paths.Create(); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(m.Paths.RunLog(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open Conduit's log: %w", err)
	}
	defer log.Close()
	daemon := exec.Command(m.Executable, "serve")
	daemon.Stdout, daemon.Stderr = log, log
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // A session of its own keeps it and its children away from this terminal.
	if err := daemon.Start(); err != nil {
		return nil, fmt.Errorf("start Conduit in the background: %w", err)
	}
	running, exited := context.WithCancel(context.Background())
	go func() {
		_ = daemon.Wait() // its log says more than its status
		exited()
	}()
	end := func() {
		_ = daemon.Process.Signal(syscall.SIGTERM) // it may have gone already
		<-running.Done()
	}
	for retry.Sleep(running, 20*time.Millisecond) {
		switch _, err := chatToken(ctx, m); {
		case err == nil:
			return func() {
				end()
				fmt.Fprintf(farewell, "Conduit has stopped, and its log is in %s.\nTo keep it running, use `conduit service install`.\n", log.Name())
			}, nil
		case ctx.Err() != nil:
			end()
			return nil, err
		}
	}
	said, err := os.ReadFile(log.Name()) // The daemon has blanked the secrets in it.
	return nil, errors.Join(fmt.Errorf("starting Conduit in the background failed:\n%s", md.Tail(strings.TrimSpace(string(said)), 2000).Unredacted()), err)
}
