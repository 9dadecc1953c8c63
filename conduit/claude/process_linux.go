package claude

import (
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
)

// A session of its own keeps the terminal's Ctrl-C from the child: the daemon stops it in order.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

func lookUp(pid int) (listed, bool) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return listed{}, false
	}
	return describe(p)
}

func describe(p procfs.Proc) (listed, bool) {
	stat, err := p.Stat()
	return listed{Process{p.PID, stat.Starttime}, stat.PPID}, err == nil && stat.State != "Z"
}

func listProcesses() []listed {
	all, _ := procfs.AllProcs()
	var live []listed
	for _, p := range all {
		if entry, ok := describe(p); ok {
			live = append(live, entry)
		}
	}
	return live
}

func hasVariable(pid int, assignment string) bool {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	environ, _ := p.Environ() // another user's is unreadable, and is not ours
	return slices.Contains(environ, assignment)
}

// commandLine is empty for a process that has gone.
func commandLine(pid int) []string {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return nil
	}
	words, _ := p.CmdLine()
	return words
}
