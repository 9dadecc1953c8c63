package claude

import (
	"bytes"
	"encoding/binary"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// macOS has no parent-death signal. An orphaned child finds its stdin closed, can run
// no tool, and exits; the next daemon ends the rest.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

func lookUp(pid int) (listed, bool) {
	p, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return listed{}, false
	}
	return describe(p)
}

func describe(p *unix.KinfoProc) (listed, bool) {
	const zombie = 5
	started := uint64(p.Proc.P_starttime.Nano())
	return listed{Process{int(p.Proc.P_pid), started}, int(p.Eproc.Ppid)}, p.Proc.P_stat != zombie
}

func listProcesses() []listed {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	var live []listed
	for i := range all {
		if entry, ok := describe(&all[i]); ok {
			live = append(live, entry)
		}
	}
	return live
}

func hasVariable(pid int, assignment string) bool {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return bytes.Contains(block, []byte("\x00"+assignment+"\x00"))
}

// commandLine is empty for a process that has gone. The block has the number of arguments, the
// program's path, some padding, the arguments, and then the environment.
func commandLine(pid int) []string {
	block, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(block) < 4 {
		return nil
	}
	count := int(binary.NativeEndian.Uint32(block))
	_, rest, _ := strings.Cut(string(block[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return words[:min(count, len(words))]
}
