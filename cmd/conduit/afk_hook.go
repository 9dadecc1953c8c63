package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"conduit/channels/tui"
	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/hooks/opencode"
	"conduit/hooks/terminal"
)

// hookClient reaches the daemon that `conduit connect` has named, or else this machine's.
func (m *machine) hookClient(settings config.Config) (terminal.Client, error) {
	if settings.AFK.URL == "" {
		return terminal.Client{HTTP: m.socketClient(), URL: "http://conduit"}, nil
	}
	// The address is read as `conduit chat` reads it, and its client sends no token over the internet unencrypted.
	remote, err := tui.Remote(settings.AFK.URL, "")
	base := "http" + strings.TrimSuffix(strings.TrimPrefix(remote.URL, "ws"), "/ws")
	host, _ := os.Hostname() // the daemon has a name for a machine with none
	return terminal.Client{HTTP: remote.Client, URL: base, Token: settings.AFK.Token, Host: host, Home: m.paths.Home}, err
}

// postHook sends one request of a script's or of Conduit's own.
func (m *machine) postHook(ctx context.Context, settings config.Config, e terminal.Event) (result terminal.Result, err error) {
	client, err := m.hookClient(settings)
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
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New("this reads a hook's event on stdin: see `conduit hooks --help`")
	}
	wake, err := c.relay(ctx)
	_, _ = io.Copy(io.Discard, os.Stdin) // whoever writes it must not find it closed
	if wake != "" {
		fmt.Fprintln(os.Stderr, wake)
		return exitError{status: 2}
	}
	if err != nil && !errors.Is(err, errNoDaemon) && ctx.Err() == nil {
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
	settings, _ := m.settings() // a mistake made since the daemon started must not cut it off from its socket
	client, err := m.hookClient(settings)
	if err != nil {
		return "", err
	}
	ctx, stop := untilOrphaned(ctx)
	defer stop()
	if c.Agent == "opencode" {
		return "", opencode.Relay(ctx, client, os.Stdin, m.out)
	}
	return client.Hook(ctx, os.Stdin, m.out, os.Getenv)
}

// untilOrphaned ends when the parent process does. An agent that is killed cannot end its hooks.
func untilOrphaned(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	parent := os.Getppid()
	var watching sync.WaitGroup
	watching.Go(func() {
		for conduit.Sleep(ctx, time.Second) {
			if os.Getppid() != parent {
				cancel()
			}
		}
	})
	return ctx, func() { cancel(); watching.Wait() }
}

type connectCommand struct {
	URL string `arg:"" optional:"" help:"The daemon's address. The token comes from CONDUIT_HOOK_TOKEN, or from stdin."`
	Off bool   `help:"Go back to this machine's own daemon."`
}

func (c connectCommand) Run(ctx context.Context, m *machine) error {
	if c.Off {
		if err := errors.Join(config.Set(m.paths, "afk.url", ""), config.Set(m.paths, "afk.token", "")); err != nil {
			return err
		}
		fmt.Fprintln(m.out, "Hooks and scripts now use this machine's own daemon.")
		return nil
	}
	// The settings' own parser checks both, before either is saved.
	given := map[string]string{"CONDUIT_URL": c.URL, "CONDUIT_HOOK_TOKEN": os.Getenv("CONDUIT_HOOK_TOKEN")}
	load := func() (config.Config, error) {
		return config.Load(m.paths, func(name string) string { return cmp.Or(given[name], os.Getenv(name)) })
	}
	settings, err := load()
	switch {
	case err != nil:
		return errors.New(strings.ReplaceAll(err.Error(), "environment variable CONDUIT_URL: ", ""))
	case settings.AFK.URL == "":
		return errors.New("give the daemon's address, as in `conduit connect https://conduit.example.com`")
	case c.URL != "" && given["CONDUIT_HOOK_TOKEN"] == "":
		// A token that was saved for one address is never tried on another.
		if given["CONDUIT_HOOK_TOKEN"], err = readHookToken(ctx); err != nil {
			return err
		}
		if settings, err = load(); err != nil {
			return errors.New("that is not a hook token: `conduit hooks token` shows it, on the daemon's machine")
		}
	}
	if err := m.reachConnected(ctx, settings); err != nil {
		return err
	}
	if c.URL != "" {
		if err := errors.Join(config.Set(m.paths, "afk.token", settings.AFK.Token), config.Set(m.paths, "afk.url", settings.AFK.URL)); err != nil {
			return err
		}
	}
	fmt.Fprintf(m.out, "Connected to %s. `conduit hooks install` brings this machine's sessions to it.\n", settings.AFK.URL)
	return nil
}

func (m *machine) reachConnected(ctx context.Context, settings config.Config) error {
	if _, err := m.postHook(ctx, settings, terminal.Event{Name: terminal.ModeRequest, Folder: "/"}); err != nil {
		return fmt.Errorf("reach %s: %w", settings.AFK.URL, err)
	}
	return nil
}

func readHookToken(ctx context.Context) (string, error) {
	token, err := askForValue(ctx, "Paste what `conduit hooks token` prints on the daemon's machine: ")
	token = strings.TrimSpace(token)
	if token == "" && err == nil {
		err = errors.New("no token was given: `conduit hooks token` shows it, on the daemon's machine")
	}
	return token, err
}
