package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/config"
	"conduit/hooks/terminal"
)

type connectCommand struct {
	URL string `arg:"" optional:"" help:"The address of Conduit on the other machine. The token comes from CONDUIT_HOOK_TOKEN, or from stdin."`
	Off bool   `help:"Go back to this machine's own Conduit."`
}

func (c connectCommand) Run(ctx context.Context, m *cli.Machine) error {
	if c.Off {
		if err := errors.Join(config.Set(m.Paths, "afk.url", ""), config.Set(m.Paths, "afk.token", "")); err != nil {
			return err
		}
		fmt.Fprintln(m.Out, "Hooks and scripts now use this machine's own Conduit.")
		return nil
	}
	// The settings' own parser checks both, before either is saved.
	given := map[string]string{"CONDUIT_URL": c.URL, "CONDUIT_HOOK_TOKEN": os.Getenv("CONDUIT_HOOK_TOKEN")}
	load := func() (config.Config, error) {
		return config.Load(m.Paths, func(name string) string { return cmp.Or(given[name], os.Getenv(name)) })
	}
	settings, err := load()
	switch {
	case err != nil:
		return errors.New(strings.ReplaceAll(err.Error(), "environment variable CONDUIT_URL: ", ""))
	case settings.AFK.URL == "":
		return errors.New("give the other machine's address, as in `conduit connect https://conduit.example.com`")
	case c.URL != "" && given["CONDUIT_HOOK_TOKEN"] == "":
		// A token that was saved for one address is never tried on another.
		if given["CONDUIT_HOOK_TOKEN"], err = readHookToken(ctx); err != nil {
			return err
		}
		if settings, err = load(); err != nil {
			return errors.New("that is not a hook token: `conduit hooks token` shows it, on the machine where Conduit runs")
		}
	}
	if err := reachConnected(ctx, m, settings); err != nil {
		return err
	}
	if c.URL != "" {
		if err := errors.Join(config.Set(m.Paths, "afk.token", settings.AFK.Token), config.Set(m.Paths, "afk.url", settings.AFK.URL)); err != nil {
			return err
		}
	}
	fmt.Fprintf(m.Out, "Connected to %s. `conduit hooks install` brings this machine's sessions to it.\n", settings.AFK.URL)
	return nil
}

func reachConnected(ctx context.Context, m *cli.Machine, settings config.Config) error {
	if _, err := postHook(ctx, m, settings, terminal.Event{Name: terminal.ModeRequest, Folder: "/"}); err != nil {
		return fmt.Errorf("reach %s: %w", settings.AFK.URL, err)
	}
	return nil
}

func readHookToken(ctx context.Context) (string, error) {
	token, err := cli.AskForSecret(ctx, "Paste what `conduit hooks token` prints on the machine where Conduit runs: ")
	token = strings.TrimSpace(token)
	if token == "" && err == nil {
		err = errors.New("no token was given: `conduit hooks token` shows it, on the machine where Conduit runs")
	}
	return token, err
}
