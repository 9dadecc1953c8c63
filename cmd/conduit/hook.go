package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"conduit/channels/tui"
	"conduit/cmd/conduit/cli"
	"conduit/conduit/config"
	"conduit/conduit/retry"
	"conduit/hooks/opencode"
	"conduit/hooks/terminal"
)

// hookClient reaches the daemon that `conduit connect` has named, or else this machine's.
func hookClient(m *cli.Machine, settings config.Config) (terminal.Client, error) {
	if settings.AFK.URL == "" {
		return terminal.Client{HTTP: m.SocketClient(), URL: "http://conduit"}, nil
	}
	// The address is read as `conduit chat` reads it, and its client sends no token over the internet unencrypted.
	remote, err := tui.Remote(settings.AFK.URL, "")
	base := "http" + strings.TrimSuffix(strings.TrimPrefix(remote.URL, "ws"), "/ws")
	host, _ := os.Hostname() // if this fails, the daemon supplies a name
	return terminal.Client{HTTP: remote.Client, URL: base, Token: settings.AFK.Token, Host: host, Home: m.Paths.Home}, err
}

// postHook sends one request of a script's or of Conduit's own.
func postHook(ctx context.Context, m *cli.Machine, settings config.Config, e terminal.Event) (result terminal.Result, err error) {
	client, err := hookClient(m, settings)
	if err == nil {
		err = client.Post(ctx, e, &result)
	}
	return result, err
}

type hookCommand struct {
	Agent string `enum:"claude,opencode" default:"claude" help:"Whose event is on stdin: claude or opencode."`
}

// Run exits 0 whatever goes wrong, so that the agent prompts as if there were no hook.
func (c hookCommand) Run(ctx context.Context) error {
	if cli.IsTerminal(os.Stdin) {
		return errors.New("this command is for Claude Code and opencode to run: to set that up, see `conduit hooks --help`")
	}
	wake, err := c.relay(ctx)
	_, _ = io.Copy(io.Discard, os.Stdin) // whoever writes it must not find it closed
	if wake != "" {
		fmt.Fprintln(os.Stderr, wake)
		return cli.ExitError{Status: 2}
	}
	if err != nil && !errors.Is(err, cli.ErrNoDaemon) && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "conduit:", err)
	}
	return nil
}

func (c hookCommand) relay(ctx context.Context) (wake string, err error) {
	// A panic exits with status 2, which would block the owner's tool call or prompt.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	if os.Getenv("CONDUIT_CHILD") != "" {
		return "", nil
	}
	m, err := findMachine()
	if err != nil {
		return "", err
	}
	settings, _ := m.LoadSettings() // a mistake made since the daemon started must not cut it off from its socket
	client, err := hookClient(m, settings)
	if err != nil {
		return "", err
	}
	ctx, stop := untilOrphaned(ctx)
	defer stop()
	if c.Agent == "opencode" {
		return "", opencode.Relay(ctx, client, os.Stdin, m.Out)
	}
	return client.Hook(ctx, os.Stdin, m.Out, os.Getenv)
}

// untilOrphaned ends when the parent process does. An agent that is killed cannot end its hooks.
func untilOrphaned(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	parent := os.Getppid()
	var watching sync.WaitGroup
	watching.Go(func() {
		for retry.Sleep(ctx, time.Second) {
			if os.Getppid() != parent {
				cancel()
			}
		}
	})
	return ctx, func() { cancel(); watching.Wait() }
}
