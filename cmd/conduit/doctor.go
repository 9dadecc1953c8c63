package main

import (
	"context"
	"fmt"
	"os/exec"

	"conduit/channels/email"
	"conduit/cmd/conduit/cli"
	"conduit/cmd/conduit/setup"
	"conduit/conduit/config"
	"conduit/conduit/features/memory/cairn"
)

// featureChecks is the setup.FeatureChecks of `conduit doctor`. It leaves out the features that are off.
func featureChecks(shell, examined *cli.Machine, settings config.Config) (checks []setup.Check) {
	add := func(name string, run func(context.Context) (string, error)) {
		checks = append(checks, setup.Check{Name: name, Run: run})
	}
	if installed, err := installedHooks(shell); len(installed) > 0 || err != nil || settings.AFK.URL != "" {
		add("hooks", func(ctx context.Context) (string, error) { return checkHooks(ctx, shell) })
	}
	checks = append(checks, mailChecks(examined, settings)...)
	if email.HasGoogleLogin(examined.Paths) {
		add("google", func(ctx context.Context) (string, error) { return checkGoogle(ctx, examined) })
	}
	if dir := settings.Memory.CairnDir; dir != "" {
		add("cairn", func(context.Context) (string, error) { return checkCairn(dir) })
	}
	return checks
}

func checkCairn(dir string) (string, error) {
	python := cairn.Python(dir)
	if _, err := exec.LookPath(python); err != nil {
		return "", fmt.Errorf("there is no Python at %s: run Cairn's installer again, or correct memory.cairn_dir in config.toml", python)
	}
	return "its Python is " + python, nil
}
