package claude

import (
	"crypto/rand"
	"os"
	"os/exec"
)

// This file lets a program other than Claude Code found a Family.

// NewFamily has no members yet. It can be stored before its founder starts, so that no crash
// leaves a process of which there is no record.
func NewFamily() Family {
	family := newFamily(rand.Text(), os.Getpid())
	family.Members = nil
	return family
}

// Start runs cmd as the family's founder, in a session of its own. The calling goroutine must stay
// locked to its thread until cmd has ended, since Linux signals cmd when that thread ends.
func (f Family) Start(cmd *exec.Cmd) (Family, error) {
	cmd.Env = append(cmd.Env, markVariable+"="+f.Mark)
	cmd.SysProcAttr = childAttributes()
	if err := cmd.Start(); err != nil {
		return f, err
	}
	return newFamily(f.Mark, cmd.Process.Pid), nil
}
