package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// MaxOutput is the most that Run returns, unless WithLimit says otherwise.
const MaxOutput = 32 << 20

// ErrTooMuchOutput means that git printed more than the limit, and was stopped.
var ErrTooMuchOutput = errors.New("git printed more than Conduit reads")

// An ExitError means that git ran and failed.
type ExitError struct {
	Command   string
	Code      int    // -1 if a signal ended it
	Complaint string // the start of what it wrote to standard error
}

func (e *ExitError) Error() string {
	return fmt.Sprintf("git %s failed (exit status %d): %s", e.Command, e.Code, e.Complaint)
}

// Run runs the git command that args[0] names, and returns what it printed. With an ExitError
// that is all it printed, and with ErrTooMuchOutput it is as much as the limit allows.
func (r *Repo) Run(ctx context.Context, args ...string) (string, error) {
	return r.RunWithInput(ctx, nil, args...)
}

// RunWithInput is Run with a standard input.
func (r *Repo) RunWithInput(ctx context.Context, input io.Reader, args ...string) (string, error) {
	var output strings.Builder
	err := r.Stream(ctx, input, func(printed io.Reader) error {
		if _, err := io.Copy(&output, io.LimitReader(printed, int64(r.limit)+1)); err != nil {
			return err
		}
		if output.Len() > r.limit {
			return ErrTooMuchOutput
		}
		return nil
	}, args...)
	return output.String()[:min(output.Len(), r.limit)], err
}

// Stream has read take git's output as it comes, with no limit. If read fails, git is stopped and
// Stream returns that error, unless git had failed first. The input may be nil.
func (r *Repo) Stream(ctx context.Context, input io.Reader, read func(io.Reader) error, args ...string) error {
	program, err := find("git", r.env)
	if err != nil {
		return ErrNotInstalled
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	cmd := exec.CommandContext(running, program, slices.Concat([]string{"--no-pager", "-C", r.folder, args[0]}, safeOptions(args[0]), args[1:])...)
	cmd.Env, cmd.ExtraFiles = r.environment(), r.held
	// On SIGTERM git removes its lock files, which SIGKILL would leave in the owner's way.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Second
	var complaint head
	cmd.Stdin, cmd.Stderr = input, &complaint
	output, err := cmd.StdoutPipe()
	if err != nil {
		return fmt.Errorf("run git: %w", err)
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("run git: %w", err)
	}
	// A process that git started may hold the pipe open after git has been stopped.
	defer context.AfterFunc(ctx, func() { output.Close() })()

	readErr := read(output)
	if readErr == nil {
		_, readErr = io.Copy(io.Discard, output)
	}
	if readErr != nil {
		stop()
	}
	err = cmd.Wait()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("wait for git: %w", ctx.Err())
	case exited && (readErr == nil || exit.Exited() && !errors.Is(readErr, ErrTooMuchOutput)):
		return &ExitError{Command: args[0], Code: exit.ExitCode(), Complaint: complaint.String()}
	case readErr != nil:
		return readErr
	case err != nil:
		return fmt.Errorf("run git %s: %w", args[0], err)
	}
	return nil
}

// SplitNUL returns the entries that a command with -z has printed.
func SplitNUL(printed string) []string {
	return strings.FieldsFunc(printed, func(r rune) bool { return r == 0 })
}

func (r *Repo) environment() []string {
	return append(slices.Clip(r.env), fmt.Sprint("GIT_CONFIG_COUNT=", r.settings))
}

// safeOptions turns off what no setting can: an external diff, and looking into a submodule,
// where git would obey settings that Open has not seen.
func safeOptions(command string) []string {
	switch command {
	case "diff", "diff-files", "diff-index":
		return []string{"--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"}
	case "diff-tree", "log", "show":
		return []string{"--no-ext-diff", "--no-textconv"}
	case "status":
		return []string{"--ignore-submodules=dirty"}
	}
	return nil
}

// head keeps the start of what is written to it.
type head []byte

const headSize = 16 << 10

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), headSize-len(*h))]...)
	return len(p), nil
}

// String leaves out a line that was cut, since it might end in part of a secret.
func (h head) String() string {
	if len(h) == headSize {
		h = h[:bytes.LastIndexByte(h, '\n')+1]
	}
	return strings.TrimSpace(string(h))
}
