package cli

import (
	"os"
	"path/filepath"

	"conduit/conduit/config"
	"conduit/hooks/sandbox"
)

// Protected lists the files and folders of Conduit and of Claude Code that no allow rule covers.
func (m *Machine) Protected(settings config.Config) []string {
	protected := []string{m.Paths.ConfigDir, m.Paths.StateDir, m.Executable, m.Paths.Config(), m.Paths.Instructions()} // Those two may be links.
	for _, dir := range []string{os.Getenv("CLAUDE_CONFIG_DIR"), settings.Env["CLAUDE_CONFIG_DIR"]} {
		if filepath.IsAbs(dir) {
			protected = append(protected, dir)
		}
	}
	return protected
}

// Sandboxes describes the sandboxes of children that get the environment env.
func (m *Machine) Sandboxes(settings config.Config, env []string) *sandbox.Sandboxes {
	return sandbox.New(sandbox.Options{Settings: settings.Sandbox, Paths: m.Paths, Protected: m.Protected(settings), Env: env})
}
