package cairn

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/program"
)

const (
	stopLimit = time.Minute // what Cairn allows it in Claude Code
	maxOutput = 256 << 10
)

// hook is one of Cairn's scripts.
type hook struct {
	name, dir string
	env       []string
	limit     time.Duration
	renderer  *md.Renderer
	reported  atomic.Bool // the owner has been told of a failure
}

// output is what either hook may print.
type output struct {
	Decision, Reason   string
	HookSpecificOutput struct{ AdditionalContext string }
}

func (h *hook) run(ctx context.Context, input map[string]any) (output, error) {
	data, err := json.Marshal(input)
	if err != nil {
		return output{}, fmt.Errorf("write its input: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, h.limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, Python(h.dir), filepath.Join(h.dir, "hooks", h.name+"_hook.py"))
	cmd.Dir, cmd.Env, cmd.Stdin = h.dir, h.env, bytes.NewReader(data)
	printed, err := program.Run(cmd, maxOutput, h.renderer)
	printed = bytes.TrimSpace(printed)
	// A block may come with status 2. Python gives that for a missing script too, but prints nothing.
	if cmd.ProcessState.ExitCode() == 2 && len(printed) > 0 {
		err = nil
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return output{}, fmt.Errorf("it took more than %s", h.limit)
	case err != nil:
		return output{}, err
	case len(printed) == 0:
		return output{}, nil
	}
	var out output
	if err := json.Unmarshal(printed, &out); err != nil {
		return output{}, fmt.Errorf("read its output: %w", err)
	}
	return out, nil
}

// Python is the interpreter that Cairn's installer leaves in its folder.
func Python(dir string) string { return filepath.Join(dir, ".venv", "bin", "python3") }
