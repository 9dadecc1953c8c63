package cairn

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"conduit/conduit/md"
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
	var stdout, stderr capped
	cmd := exec.CommandContext(ctx, Python(h.dir), filepath.Join(h.dir, "hooks", h.name+"_hook.py"))
	cmd.Dir, cmd.Env = h.dir, h.env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(data), &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// A hook may start Cairn's own daemon, which outlives it with the pipes open.
	cmd.WaitDelay = time.Second
	err = cmd.Run()
	printed := bytes.TrimSpace(stdout.kept)
	// A block may come with status 2. Python gives that for a missing script too, but prints nothing.
	if errors.Is(err, exec.ErrWaitDelay) || cmd.ProcessState.ExitCode() == 2 && len(printed) > 0 {
		err = nil
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return output{}, fmt.Errorf("it took more than %s", h.limit)
	case err != nil:
		return output{}, errors.Join(err, stderr.lastWords())
	case stdout.overflowed:
		return output{}, fmt.Errorf("it printed more than %d kB", maxOutput>>10)
	case len(printed) == 0:
		return output{}, nil
	}
	var out output
	if err := json.Unmarshal(printed, &out); err != nil {
		return output{}, fmt.Errorf("read its output: %w", err)
	}
	return out, nil
}

// capped keeps the start of what is written to it.
type capped struct {
	kept       []byte
	overflowed bool
}

func (c *capped) Write(p []byte) (int, error) {
	room := maxOutput - len(c.kept)
	c.kept, c.overflowed = append(c.kept, p[:min(room, len(p))]...), c.overflowed || len(p) > room
	return len(p), nil
}

// lastWords is the end of a traceback, which is where Python gives the cause.
func (c *capped) lastWords() error {
	if text := strings.TrimSpace(string(c.kept)); text != "" {
		return errors.New(md.Tail(text, 200))
	}
	return nil
}

// Python is the interpreter that Cairn's installer leaves in its folder.
func Python(dir string) string { return filepath.Join(dir, ".venv", "bin", "python3") }
