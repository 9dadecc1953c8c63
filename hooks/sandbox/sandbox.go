// Package sandbox decides what Claude Code's sandbox lets a command see and change in each
// folder, and keeps the folder in order around the commands that run there. Package rules
// decides which commands those are.
package sandbox

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/config"
	"conduit/conduit/disk"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

const (
	// freshFor is how long a look at the machine is used. The next sees a toolchain, or
	// bubblewrap itself, that has been installed since.
	freshFor = time.Minute
	// gitLimit is short, as a conversation's loop waits for git's answers.
	gitLimit = 5 * time.Second
)

// ErrOff means that the owner has turned the sandbox off.
var ErrOff = errors.New("`sandbox.enabled` is false")

// Options describe this machine.
type Options struct {
	Settings config.Sandbox
	Paths    config.Paths
	// Protected lists Conduit's own files and folders.
	Protected []string
	// Env is the environment of a child.
	Env []string
}

// Sandboxes knows the sandbox of each folder. It needs no daemon, and is safe for concurrent use.
type Sandboxes struct {
	options Options
	home    string // with no links in it

	mu       sync.Mutex
	probed   error
	probedAt time.Time
	plans    map[string]*plan    // by real folder
	scripts  map[string][]string // of the hooks and servers that the owner has allowed there
}

// New does no I/O but to resolve the home folder.
func New(o Options) *Sandboxes {
	return &Sandboxes{options: o, home: disk.RealPath(o.Paths.Home), plans: map[string]*plan{}, scripts: map[string][]string{}}
}

// Check says why commands in a folder have no sandbox, or returns nil if they have one.
func (s *Sandboxes) Check(folder, mode string) error {
	folder = disk.RealPath(folder)
	switch {
	case !s.options.Settings.Enabled:
		return ErrOff
	case mode == claude.ModeBypass:
		return errors.New("the mode is `bypassPermissions`")
	case disk.IsWithin(folder, s.home):
		return errors.New("the folder holds your whole home folder: choose a project's folder")
	case strings.ContainsAny(folder, "*?[]\n"):
		return errors.New("the folder's path has a line break or one of `*?[]` in it, which the sandbox would misread: rename it")
	}
	return s.probe()
}

// probe does not try again once the sandbox has started. A command inside that exhausted the
// machine could otherwise have the next one run outside.
func (s *Sandboxes) probe() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.probedAt.IsZero() || s.probed != nil && time.Since(s.probedAt) > freshFor {
		s.probed, s.probedAt = Probe(context.Background(), s.options.Env), time.Now()
	}
	return s.probed
}

func (s *Sandboxes) planFor(folder string) (*plan, error) {
	folder = disk.RealPath(folder)
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.plans[folder]; p != nil && time.Since(p.madeAt) < freshFor {
		return p, nil
	}
	p, err := s.makePlan(folder, s.plans[folder])
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(s.plans, func(_ string, old *plan) bool { return time.Since(old.madeAt) > 24*time.Hour })
	s.plans[folder] = p
	return p, nil
}

// expirePlan has the next use of a folder's plan make it anew.
func (s *Sandboxes) expirePlan(folder string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.plans[folder]; p != nil {
		expired := *p
		expired.madeAt = p.madeAt.Add(-freshFor)
		s.plans[folder] = &expired
	}
}

// Path lists the folders in which a child's shell looks for programs. With a sandbox, they are all absolute.
func (s *Sandboxes) Path() []string { return searchPath(variables(s.options.Env)) }

// Describe gives what a verdict needs to know of a folder's sandbox, but for its checkpoint. It also
// gives the allow rules that come with a sandbox: the hosts of the settings, and the owner's own
// Bash rules for Claude Code, whose commands would otherwise run inside.
func (s *Sandboxes) Describe(folder string, audience store.Audience) (rules.Sandbox, []rules.Rule, error) {
	p, err := s.planFor(folder)
	if err != nil {
		return rules.Sandbox{}, nil, err
	}
	readable, writable := p.reach(audience)
	return rules.Sandbox{Readable: readable, Writable: append(writable, p.temporary), Excluded: p.excluded}, p.allow, nil
}
