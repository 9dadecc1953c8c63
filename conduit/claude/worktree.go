package claude

import (
	"context"
	"fmt"
)

// The tools with which Claude takes its session into a git worktree, and back.
const (
	enterWorktree = "EnterWorktree"
	exitWorktree  = "ExitWorktree"
)

// ChangesWorktree is true of those tools.
func ChangesWorktree(tool string) bool { return tool == enterWorktree || tool == exitWorktree }

// WorktreeChanged says that one of them has succeeded. It must be answered with AddToResult.
type WorktreeChanged struct {
	CommandFinishing
	Worktree string // empty once the session is back in the folder that it started in
}

// SetSandbox gives a child that has a sandbox that of the folder which it has moved to. Claude Code
// moves what is writable by itself, and goes on hiding and showing the paths that it started with.
type SetSandbox struct{ Sandbox *Sandbox }

func (s SetSandbox) ask(ctx context.Context, c *Child) error {
	if err := s.Sandbox.writeScript(c.private); err != nil {
		return fmt.Errorf("write the sandbox's script: %w", err)
	}
	settings := object{"sandbox": s.Sandbox.settings(c.private), "env": s.Sandbox.Variables}
	return c.call(ctx, object{"subtype": "apply_flag_settings", "settings": settings}, nil)
}
