package main

import (
	"fmt"
	"os/exec"

	"conduit/conduit/features/memory"
	"conduit/conduit/features/memory/cairn"
)

func (d *daemon) wireMemory() error {
	cairn.Wire(d.router) // first, so that the turns it hides are not recorded
	memory.Wire(d.router)
	return nil
}

// checkCairn is for `conduit doctor`.
func checkCairn(dir string) (string, error) {
	python := cairn.Python(dir)
	if _, err := exec.LookPath(python); err != nil {
		return "", fmt.Errorf("there is no Python at %s: run Cairn's installer again, or correct memory.cairn_dir in config.toml", python)
	}
	return "its Python is " + python, nil
}
