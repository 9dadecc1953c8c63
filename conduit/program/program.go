// Package program runs the owner's own programs, such as a transcriber.
package program

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"conduit/conduit/md"
)

// Run runs one of the owner's own programs, and gives what it printed, even if it
// failed. Printing over most bytes is a failure. cmd must have a context, whose end kills
// the program's whole group.
func Run(cmd *exec.Cmd, most int, renderer *md.Renderer) ([]byte, error) {
	stdout, stderr := &capped{room: most}, &capped{room: most}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = stdout, stderr, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// It may start a server, which outlives it with the pipes open.
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	switch complaint := strings.TrimSpace(string(stderr.kept)); {
	case stdout.overflowed:
		return nil, fmt.Errorf("it printed more than %s", humanize.IBytes(uint64(most)))
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return stdout.kept, nil
	case stderr.overflowed: // its last words are lost, and what is kept may end inside a secret
		err = fmt.Errorf("%w: %s", err, renderer.Plain(md.Tail(md.Draft(complaint), 300)))
	case complaint != "": // the cause comes last, as in a traceback
		err = fmt.Errorf("%w: %s", err, renderer.Plain(md.Tail(complaint, 300)))
	}
	return stdout.kept, err
}

// capped keeps the start of what is written to it.
type capped struct {
	kept       []byte
	room       int
	overflowed bool
}

func (c *capped) Write(p []byte) (int, error) {
	n := min(c.room, len(p))
	c.kept = append(c.kept, p[:n]...)
	c.room -= n
	c.overflowed = c.overflowed || n < len(p)
	return len(p), nil
}
