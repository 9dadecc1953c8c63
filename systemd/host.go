package systemd

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
)

// A Host is the machine and the user that a Manager acts for.
type Host struct {
	OS   string // as runtime.GOOS
	Home string
	UID  int
	Run  Runner // Exec, outside tests
}

// A Runner runs a program to its end, sending both its streams to output. The
// error for a failing exit has an ExitCode method, as exec.ExitError does.
type Runner func(ctx context.Context, output io.Writer, program string, args ...string) error

// Exec is the Runner that really runs the program.
func Exec(ctx context.Context, output io.Writer, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = output, output
	return cmd.Run()
}

// output runs a program. If it fails, the error holds what it said.
func (h Host) output(ctx context.Context, program string, args ...string) (string, error) {
	var b strings.Builder
	err := h.Run(ctx, &b, program, args...)
	said := strings.TrimSpace(b.String())
	if err != nil {
		if said != "" {
			err = fmt.Errorf("%s (%w)", said, err)
		}
		err = fmt.Errorf("%s %s: %w", program, strings.Join(args, " "), err)
	}
	return said, err
}

// fields reads "name=value" lines. The first of a name wins, since launchctl
// repeats names in nested blocks.
func fields(text string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, ok := strings.Cut(line, "=")
		name = strings.TrimSpace(name)
		if _, seen := found[name]; ok && !seen {
			found[name] = strings.TrimSpace(value)
		}
	}
	return found
}
