package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"conduit/cmd/conduit/cli"
	"conduit/cmd/conduit/setup"
	"conduit/conduit/config"
)

type configCommand struct {
	List  configList  `cmd:"" default:"withargs" help:"List the settings, with secrets hidden."`
	Get   configGet   `cmd:"" help:"Show one, and what it means."`
	Set   configSet   `cmd:"" help:"Change one in config.toml."`
	Unset configUnset `cmd:"" help:"Take one out of config.toml."`
}

func (configCommand) Help() string {
	return "Examples:\n\n\tconduit config set debug on\n\tconduit config set claude.idle_after 2 hours\n" +
		"\tconduit config set env.GH_TOKEN    # a variable for Claude; asks for its value"
}

type configList struct {
	JSON bool `help:"Print JSON."`
}

func (c configList) Run(m *cli.Machine) error {
	list, err := config.List(m.Paths, os.Getenv)
	if err != nil {
		return err
	}
	if c.JSON {
		return cli.PrintList(m, list)
	}
	out := tabwriter.NewWriter(m.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "KEY\tFROM\tVALUE")
	for _, l := range list {
		fmt.Fprintf(out, "%s\t%s\t%s\n", l.Key, l.Source, m.Cell(l.Value))
	}
	fmt.Fprintf(out, "\nThe file is %s. `conduit config get KEY` explains a setting.\n", m.Paths.Config())
	return out.Flush()
}

// setting is one entry of config.List, or zero for a variable that [env] lacks.
func setting(m *cli.Machine, key string, getenv func(string) string) (config.Listed, error) {
	list, err := config.List(m.Paths, getenv)
	if i := slices.IndexFunc(list, func(l config.Listed) bool { return l.Key == key }); i >= 0 {
		return list[i], nil
	}
	return config.Listed{}, err
}

type configGet struct {
	Key string `arg:"" help:"Such as claude.model."`
}

func (c configGet) Run(m *cli.Machine) error {
	key, err := config.FindKey(c.Key)
	if err != nil {
		return err
	}
	l, err := setting(m, key, os.Getenv)
	if err != nil {
		return err
	}
	if l.Key == "" {
		return fmt.Errorf("%s: %w", key, config.ErrNotSet)
	}
	fmt.Fprintf(m.Out, "%s: %s (%s)\n%s\n", key, cmp.Or(m.Cell(l.Value), "none"), l.Source, l.Help)
	return nil
}

type configSet struct {
	Key   string   `arg:"" help:"Such as claude.model, or env.NAME for a variable that Claude is given."`
	Value []string `arg:"" optional:"" help:"Leave out a secret: it is then asked for, or read from stdin."`
}

func (c configSet) Run(ctx context.Context, m *cli.Machine) error {
	typed, joined, hasJoined := strings.Cut(c.Key, "=")
	if hasJoined {
		c.Value = slices.Insert(c.Value, 0, joined)
	} else if len(c.Value) > 1 && c.Value[0] == "=" {
		c.Value = c.Value[1:]
	}
	key, err := config.FindKey(typed)
	if err != nil {
		return err
	}
	value, set := strings.Join(c.Value, " "), config.Set
	if len(c.Value) == 0 {
		set = config.SetSecret
		if value, err = cli.AskForSecret(ctx, "Value of "+key+" (hidden): "); err != nil {
			return err
		}
	}
	if strings.TrimSpace(value) == "" {
		return fmt.Errorf("no value was given: `conduit config unset %s` takes one away", key)
	}
	if err := set(m.Paths, key, value); err != nil {
		return err
	}
	return settingChanged(ctx, m, key)
}

type configUnset struct {
	Key string `arg:"" help:"Such as claude.model, or env.NAME."`
}

func (c configUnset) Run(ctx context.Context, m *cli.Machine) error {
	key, unknown := config.FindKey(c.Key)
	// The key is tried as typed first, since the file may hold one that is no setting.
	err := config.Unset(m.Paths, c.Key)
	if errors.Is(err, config.ErrNotSet) {
		if unknown != nil {
			return unknown
		}
		err = config.Unset(m.Paths, key)
	}
	if err != nil && !errors.Is(err, config.ErrNotSet) {
		return err
	}
	return settingChanged(ctx, m, cmp.Or(key, c.Key))
}

// settingChanged says how a key now stands, and what is still needed for that to count.
func settingChanged(ctx context.Context, m *cli.Machine, key string) error {
	now, err := setting(m, key, os.Getenv)
	if err != nil {
		return fmt.Errorf("that is saved, but the settings have a mistake:\n%w", err)
	}
	switch now.Source {
	case config.FromFile:
		fmt.Fprintf(m.Out, "%s is now %s.\n", key, m.Cell(now.Value))
	case config.FromDefault, "":
		fmt.Fprintf(m.Out, "%s is now %s.\n", key, cmp.Or(now.Value, "not set"))
	default:
		fmt.Fprintf(m.Out, "That is saved, but in this shell %s overrides %s.\n", now.Source, key)
	}
	switch {
	case key == "log.debug":
		return m.Nudge(ctx, "/log/level")
	case key == "timezone":
		return m.Nudge(ctx, zoneChanged)
	case key == "claude.program" && setup.ServiceRecordsClaude(m):
		fmt.Fprintln(m.Out, "The service uses it from the next `conduit service install`.")
	case m.DaemonRuns(ctx):
		fmt.Fprintln(m.Out, "Conduit uses it from its next restart: send /restart, or run `conduit service restart`.")
	}
	return nil
}
