package program

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"conduit/conduit/claude"
)

// pipeGrace is how long a shell's output is waited for once it has exited. A process that it
// left in the background may hold the pipe open for good.
const pipeGrace = time.Second

// Script is a command line for the owner's shell.
type Script struct {
	Text   string
	Folder string
	Env    []string
	Family claude.Family // from claude.NewFamily
	Output io.Writer     // takes both streams, in the order in which they were written
}

// Shell is a running Script, with no terminal and no input. It is for one goroutine, which must call Close.
type Shell struct {
	cmd    *exec.Cmd
	family claude.Family
	pipe   *os.File

	drained, exited chan struct{}
}

// StartShell runs a script.
func StartShell(script Script) (*Shell, error) {
	pipe, shellsEnd, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("start the shell: %w", err)
	}
	defer shellsEnd.Close()
	cmd := exec.Command(ownersShell(script.Env), "-c", script.Text)
	cmd.Dir, cmd.Env = script.Folder, slices.Concat(script.Env, []string{"PWD=" + script.Folder})
	cmd.Stdout, cmd.Stderr = shellsEnd, shellsEnd
	s := &Shell{cmd: cmd, family: script.Family, pipe: pipe, drained: make(chan struct{}), exited: make(chan struct{})}
	started := make(chan error)
	go s.supervise(started) // its end closes exited
	if err := <-started; err != nil {
		pipe.Close()
		return nil, fmt.Errorf("start the shell: %w", err)
	}
	go func() {
		defer close(s.drained)
		_, _ = io.Copy(script.Output, pipe) // only the deadline that Close sets can fail it
	}()
	return s, nil
}

// ownersShell is $SHELL, or /bin/sh where that is missing or only turns logins away.
func ownersShell(env []string) string {
	var shell string
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, "SHELL="); ok {
			shell = value
		}
	}
	if _, err := exec.LookPath(shell); err != nil || slices.Contains([]string{"nologin", "false"}, filepath.Base(shell)) {
		return "/bin/sh"
	}
	return shell
}

func (s *Shell) supervise(started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var err error
	s.family, err = s.family.Start(s.cmd)
	started <- err
	if err != nil {
		return
	}
	defer close(s.exited)
	_ = s.cmd.Wait() // the outcome is in ProcessState
	select {
	case <-s.drained:
	case <-time.After(pipeGrace):
	}
}

// Exited is closed once the shell has exited and its output has been written.
func (s *Shell) Exited() <-chan struct{} { return s.exited }

// Status is how the shell ended. It needs Exited to be closed.
func (s *Shell) Status() syscall.WaitStatus { return s.cmd.ProcessState.Sys().(syscall.WaitStatus) }

// Census counts the shell and all that it has started afresh.
func (s *Shell) Census() claude.Family {
	s.family = s.family.Census()
	return s.family
}

// Close ends the shell and all that it has started, and waits for the last of their output.
func (s *Shell) Close() {
	s.Census().End()
	select {
	case <-s.exited:
	case <-time.After(2 * pipeGrace):
		// It runs as another user, as under sudo, or is stuck in the kernel. It cannot be waited for.
	}
	// A process that has lost both its parent and its environment is still in the shell's group.
	// The group's number may have been reused if some process has it as its own.
	if group := s.cmd.Process.Pid; errors.Is(syscall.Kill(group, 0), syscall.ESRCH) {
		_ = syscall.Kill(-group, syscall.SIGKILL) // fails if the group is empty
	}
	_ = s.pipe.SetReadDeadline(time.Now().Add(pipeGrace))
	<-s.drained
	s.pipe.Close()
}
