package setup

import (
	"context"
	"errors"
	"fmt"

	"conduit/cmd/conduit/cli"
	"conduit/hooks/sandbox"
)

// trySandbox says why commands in the default folder would have no sandbox, and what to do about it.
func (v daemonView) trySandbox(m *cli.Machine) error {
	sandboxes := m.Sandboxes(v.settings, v.settings.ChildEnv(v.env.pairs()))
	if err := sandboxes.Check(v.settings.Claude.Workdir, v.settings.Claude.Mode); err != nil {
		return fmt.Errorf("commands have no sandbox, because %w", err)
	}
	return nil
}

func (d *doctor) checkSandbox(context.Context) (string, error) {
	switch err := d.trySandbox(d.examined); {
	case errors.Is(err, sandbox.ErrOff):
		return "", skipped(err.Error())
	case err != nil:
		return "", warning{err}
	}
	return "it starts, so commands that run unasked stay in their folder", nil
}
