// Package conduittest runs a router inside a test: a scratch home and database, a channel
// that only records, and the waits and checks that go with them.
package conduittest

import (
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/config"
	"conduit/conduit/features/commands"
	"conduit/conduit/store"
	"conduit/conduit/store/storetest"
)

// Options says how a router differs from one with default settings and no Claude Code.
type Options struct {
	Settings string                      // the text of config.toml
	Env      func(env map[string]string) // changes the environment, of which nothing is inherited
	// Model gives the router the real Claude Code, which talks to it. The log then goes to the test's output.
	Model    *claudetest.API
	Setup    func(*conduit.Setup) // has the last word on what the router is made from
	Commands commands.Options
}

// Core is a router with what it was made from.
type Core struct {
	*conduit.Router
	*conduit.Deps
}

// NewCore makes a router in a scratch home. It has the commands such as /stop, but no channel,
// and does not run yet.
func NewCore(t testing.TB, o Options) Core {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	state := filepath.Join(home, "state")
	paths := config.Paths{Home: home, ConfigDir: state, StateDir: state}
	Must(t, paths.Create())
	Must(t, os.WriteFile(paths.Config(), []byte(o.Settings), 0o600))

	env := map[string]string{"HOME": home, "TZ": "UTC", "CONDUIT_CLAUDE": filepath.Join(home, "no-claude")}
	log := slog.DiscardHandler
	if o.Model != nil {
		env, log = o.Model.Env(home), slog.NewTextHandler(t.Output(), nil)
		env["CONDUIT_CLAUDE"] = claudetest.Program(t)
	}
	if o.Env != nil {
		o.Env(env)
	}
	settings, err := config.Load(paths, func(name string) string { return env[name] })
	Must(t, err)
	setup := conduit.Setup{DB: storetest.New(t, paths.Database()), Config: settings, Paths: paths, ChildEnv: claudetest.Environ(env), Log: slog.New(log)}
	if o.Setup != nil {
		o.Setup(&setup)
	}
	deps := conduit.NewDeps(setup)
	router := conduit.New(deps)
	commands.Wire(router, deps, o.Commands)
	return Core{router, deps}
}

// NewDB opens an empty database, until the test ends.
func NewDB(t testing.TB) *store.DB {
	t.Helper()
	return storetest.New(t, filepath.Join(t.TempDir(), "conduit.db"))
}

// Run serves until the test ends. It returns after recovery and the first pruning, which
// goes by the real date and would otherwise race with a test that stores older rows.
func Run(t testing.TB, r *conduit.Router) {
	t.Helper()
	pruned, ended := make(chan struct{}), make(chan struct{})
	notePruned := sync.OnceFunc(func() { close(pruned) })
	r.AddPruner(func(*store.Tx, time.Time) error { notePruned(); return nil })
	go func() {
		defer close(ended)
		if err := r.Run(t.Context()); err != nil {
			t.Errorf("run the router: %v", err)
		}
	}()
	t.Cleanup(func() { <-ended })
	select {
	case <-pruned:
	case <-ended:
		t.FailNow()
	}
}

// From is the origin of a new message or tap at an address.
func From(at store.Address) conduit.Origin {
	return conduit.Origin{Keys: []string{store.NewID()}, From: at}
}
