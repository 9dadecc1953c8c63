package claude

import (
	"os"
	"slices"
	"syscall"
	"time"
)

// markVariable is inherited by all that a child starts, so it finds processes that
// have left the child's session or lost their parent.
const markVariable = "CONDUIT_CHILD_ID"

// Process names one process for good: a pid alone may be reused.
type Process struct {
	PID     int    `json:"pid"`
	Started uint64 `json:"started"` // in the system's own units
}

// Family is a child and the processes it started. It is stored, so that a later
// daemon can end what an earlier one left.
type Family struct {
	Mark    string    `json:"mark"`
	Boot    string    `json:"boot"`  // start times mean nothing after a reboot
	Since   uint64    `json:"since"` // when the child started
	Members []Process `json:"members"`
}

// listed is a live process in the system's table.
type listed struct {
	Process
	parent int
}

func newFamily(mark string, pid int) Family {
	family := Family{Mark: mark, Boot: bootID()}
	if child, ok := lookUp(pid); ok {
		family.Since, family.Members = child.Started, []Process{child.Process}
	} else if self, ok := lookUp(os.Getpid()); ok { // the child has gone already
		family.Since = self.Started
	}
	return family
}

// recount finds the members that still live, whatever bears the mark, and their descendants.
func (f Family) recount() Family {
	known := f.Members
	f.Members = nil
	if f.Boot != bootID() {
		return f
	}
	others := map[int][]Process{} // by parent
	for _, p := range listProcesses() {
		switch {
		case p.Started < f.Since || p.PID == os.Getpid():
		case slices.Contains(known, p.Process) || hasVariable(p.PID, markVariable+"="+f.Mark):
			f.Members = append(f.Members, p.Process)
		default:
			others[p.parent] = append(others[p.parent], p.Process)
		}
	}
	for i := 0; i < len(f.Members); i++ {
		f.Members = append(f.Members, others[f.Members[i].PID]...)
	}
	return f
}

// End stops every member: SIGTERM, then SIGKILL for those that stay a second.
func (f Family) End() {
	const step, polite, rounds = 50 * time.Millisecond, 20, 40
	for round := range rounds {
		f = f.recount()
		if len(f.Members) == 0 {
			return
		}
		for _, p := range f.Members {
			// A failure means that it has gone, or is not ours to end.
			if round == 0 {
				_ = syscall.Kill(p.PID, syscall.SIGTERM)
			} else if round >= polite {
				_ = syscall.Kill(p.PID, syscall.SIGKILL)
			}
		}
		time.Sleep(step)
	}
}
