package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/claude"
	"conduit/conduit/config"
)

const claudePackage = "@anthropic-ai/claude-code"

// findClaude says what is wrong and goes on, as the rest of set-up does not depend on it.
func (w *wizard) findClaude(ctx context.Context) error {
	installation, err := w.view().claude()
	// A program that the owner named is not replaced with another.
	if err != nil && w.settings.Claude.Program == "claude" && os.Getenv(claudeVariable) == "" {
		installation, err = w.adoptClaude(ctx)
	} else if err != nil {
		err = fmt.Errorf("there is no Claude Code at %q: correct claude.program in config.toml, or %s", w.settings.Claude.Program, claudeVariable)
	}
	var version string
	if err == nil {
		version, err = installation.Version(ctx)
	}
	var login claude.Login
	if err == nil {
		login, err = installation.Login(ctx)
	}
	switch {
	case ctx.Err() != nil || errors.Is(err, cli.ErrInterrupted):
		return cli.ErrInterrupted
	case err != nil:
		w.complain(explainLogin(err, installation, false))
	default:
		w.say("Claude Code %s is at %s, and is logged in.", version, installation.Path)
	}
	if note := billingNote(login); note != "" {
		w.say("%s", note)
	}
	for _, err := range []error{w.view().checkMode(), w.view().checkProxy()} {
		if err != nil {
			w.complain(err)
		}
	}
	return nil
}

// adoptClaude records a Claude Code that is not on PATH, installing one if need be.
func (w *wizard) adoptClaude(ctx context.Context) (claude.Installation, error) {
	prefix := filepath.Join(w.Paths.Home, ".local") // needs no root, and is where Claude's own installer puts it
	program := filepath.Join(prefix, "bin", "claude")
	if _, err := claude.Find(program); err != nil {
		if err := w.installClaude(ctx, prefix); err != nil {
			return claude.Installation{}, err
		}
	}
	w.settings.Claude.Program = program
	installation, err := w.view().claude()
	if err != nil {
		return installation, err
	}
	return installation, config.Set(w.Paths, "claude.program", program)
}

func (w *wizard) installClaude(ctx context.Context, prefix string) error {
	byHand := "run `npm install --global --prefix ~/.local " + claudePackage + "`, then `conduit setup`"
	npm, err := exec.LookPath("npm")
	if err != nil {
		return errors.New("neither Claude Code nor npm was found: install Node.js, then run `conduit setup`")
	}
	agreed := false
	if w.person != nil {
		if agreed, err = w.confirm(ctx, "Claude Code was not found. Install it from npm into ~/.local?"); err != nil {
			return err
		}
	}
	if !agreed {
		return errors.New("there is no Claude Code on this machine's PATH: " + byHand)
	}
	cmd := exec.CommandContext(ctx, npm, "install", "--global", "--prefix", prefix, "--no-audit", "--no-fund", claudePackage)
	cmd.Env, cmd.Stdout, cmd.Stderr = w.settings.ChildEnv(os.Environ()), w.Out, w.Out
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the installation failed (%w): mend what npm says above, %s", err, byHand)
	}
	return nil
}

func (w *wizard) confirm(ctx context.Context, question string) (bool, error) {
	for {
		answer, err := w.person.Ask(ctx, question+" [Y/n] ", false)
		if err != nil {
			return false, err
		}
		switch strings.ToLower(answer) {
		case "", "y", "yes":
			return true, nil
		case "n", "no":
			return false, nil
		}
	}
}
