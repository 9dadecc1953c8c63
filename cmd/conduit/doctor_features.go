package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"conduit/conduit/features/memory/cairn"
)

// This file has doctor's checks of the features that are off until they are set up.

// featureChecks leaves out those that are off.
func (e *examination) featureChecks() (checks []check) {
	if e.settingsErr != nil {
		return nil
	}
	if e.settings.Edge.URL != "" || e.settings.Tunnel.On() {
		checks = append(checks, check{"outside", e.checkWaysIn})
	}
	if installed, err := e.shell.installedHooks(); len(installed) > 0 || err != nil || e.settings.AFK.URL != "" {
		checks = append(checks, check{"hooks", e.shell.checkHooks})
	}
	if e.examined.hasGoogleLogin() {
		checks = append(checks, check{"google", e.examined.checkGoogle})
	}
	if e.settings.Memory.CairnDir != "" {
		checks = append(checks, check{"cairn", e.checkCairn})
	}
	return checks
}

func (e *examination) checkWaysIn(context.Context) (string, error) {
	var ways []string
	err := checkOutside(e.settings)
	if e.settings.Edge.URL != "" {
		ways = append(ways, "the edge at "+e.settings.Edge.URL)
	}
	if e.settings.Tunnel.On() {
		program, found := e.lookPath(e.settings.Tunnel.Program)
		if !found {
			err = errors.Join(err, fmt.Errorf("the program %q was not found: install cloudflared, or give its path as tunnel.program in config.toml", e.settings.Tunnel.Program))
		}
		ways = append(ways, "a tunnel through "+program)
	}
	return "set up with " + strings.Join(ways, " and ") + "; `conduit status` shows what is connected", err
}

func (e *examination) checkCairn(context.Context) (string, error) {
	python := cairn.Python(e.settings.Memory.CairnDir)
	if _, err := exec.LookPath(python); err != nil {
		return "", fmt.Errorf("there is no Python at %s: run Cairn's installer again, or correct memory.cairn_dir in config.toml", python)
	}
	return "its Python is " + python, nil
}
