package claude

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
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
	Founder Process   `json:"founder,omitzero"` // the child itself
	// Detached are the members that have outlived the command that started them. Once the founder
	// has gone, all its children look like that, so no more are added.
	Detached []Detached `json:"-"`
}

// Detached is a process that no longer descends from its family's founder, as after nohup.
type Detached struct {
	Process
	Program, Command string
}

// listed is a live process in the system's table.
type listed struct {
	Process
	parent int
}

func newFamily(mark string, pid int) Family {
	family := Family{Mark: mark, Boot: bootID()}
	if child, ok := lookUp(pid); ok {
		family.Since, family.Founder, family.Members = child.Started, child.Process, []Process{child.Process}
	} else if self, ok := lookUp(os.Getpid()); ok { // the child has gone already
		family.Since = self.Started
	}
	return family
}

// Census counts the family afresh: the members that still live, whatever bears the mark, and their descendants.
func (f Family) Census() Family {
	known := f.Members
	f.Members = nil
	if f.Boot != bootID() {
		return f
	}
	others := map[int][]Process{} // by parent
	parents := map[int]int{}
	for _, p := range listProcesses() {
		parents[p.PID] = p.parent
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
	f.Detached = f.findDetached(parents)
	return f
}

// findDetached gives the top of each tree of members, other than the founder's.
func (f Family) findDetached(parents map[int]int) (detached []Detached) {
	if !slices.Contains(f.Members, f.Founder) {
		return slices.DeleteFunc(slices.Clone(f.Detached), func(d Detached) bool { return !slices.Contains(f.Members, d.Process) })
	}
	isMember := map[int]bool{}
	for _, p := range f.Members {
		isMember[p.PID] = true
	}
	for _, p := range f.Members {
		if p == f.Founder || isMember[parents[p.PID]] {
			continue
		}
		if words := commandLine(p.PID); len(words) > 0 {
			detached = append(detached, Detached{p, filepath.Base(words[0]), strings.Join(words, " ")})
		}
	}
	return detached
}

// Branch is a family of one detached process and its descendants. It has a mark of its own, so that
// ending it spares the rest.
func (f Family) Branch(top Detached) Family {
	return Family{Mark: f.Mark + "/branch", Boot: f.Boot, Since: top.Started, Members: []Process{top.Process}}
}

// End stops every member: SIGTERM, then SIGKILL for those that stay a second.
func (f Family) End() {
	const step, polite, rounds = 50 * time.Millisecond, 20, 40
	for round := range rounds {
		f = f.Census()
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
