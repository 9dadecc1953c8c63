package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"conduit/conduit"
	"conduit/conduit/md"
)

// startCommand is what `make run` ends in.
type startCommand struct {
	Quiet bool `help:"Say nothing of the daemon on leaving."`
}

func (c startCommand) Run(ctx context.Context, m *machine) error {
	settings, err := m.settings()
	if err != nil || settings.Telegram.Token != "" || !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
		return serveCommand{}.Run(ctx, m) // it explains bad settings too
	}
	if _, err := m.chatToken(ctx); errors.Is(err, errNoDaemon) {
		farewell := m.out
		if c.Quiet {
			farewell = io.Discard
		}
		stop, err := m.serveBehind(ctx, farewell)
		if err != nil {
			return err
		}
		defer stop()
	}
	return chatCommand{}.converse(ctx, m, m.localDaemon())
}

// serveBehind starts a daemon with its output in a file, and waits until it serves. It is a
// process of its own, since /restart replaces the daemon's and the client must outlast that.
func (m *machine) serveBehind(ctx context.Context, farewell io.Writer) (stop func(), err error) {
	if err := m.paths.Create(); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(filepath.Join(m.paths.StateDir, "run.log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the daemon's log: %w", err)
	}
	defer log.Close()
	daemon := exec.Command(m.executable, "serve")
	daemon.Stdout, daemon.Stderr = log, log
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that neither Ctrl+Z nor its children reach across
	if err := daemon.Start(); err != nil {
		return nil, fmt.Errorf("start the daemon: %w", err)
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
	for conduit.Sleep(running, 20*time.Millisecond) {
		switch _, err := m.chatToken(ctx); {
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
	said, err := os.ReadFile(log.Name())
	return nil, errors.Join(fmt.Errorf("the daemon did not start:\n%s", md.Tail(strings.TrimSpace(string(said)), 2000)), err)
}
