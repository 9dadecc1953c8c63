package setup

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/claude"
	"conduit/conduit/config"
	"conduit/conduit/git"
	"conduit/conduit/lazy"
	"conduit/systemd"
)

// This file has the difference between the owner's shell and the service, which starts with almost nothing.

const claudeVariable = "CONDUIT_CLAUDE"

type environment map[string]string

func parseEnvironment(pairs []string) environment {
	env := environment{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}

// serviceEnvironment is what the service records, over what its manager gives every service.
func serviceEnvironment(service systemd.Service) environment {
	env := environment{}
	for _, name := range []string{"HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"} {
		if value := os.Getenv(name); value != "" {
			env[name] = value
		}
	}
	maps.Copy(env, service.Env)
	return env
}

func (e environment) get(name string) string { return e[name] }

func (e environment) pairs() (pairs []string) {
	for name, value := range e {
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}

// daemonView is the machine as a daemon with some environment would see it.
type daemonView struct {
	env      environment
	paths    config.Paths
	settings config.Config
}

func (e environment) view() (v daemonView, err error) {
	v.env = e
	if v.paths, err = config.FindPaths(e.get); err == nil {
		v.settings, err = config.Load(v.paths, e.get)
	}
	return v, err
}

// lookPath searches the view's own PATH, which exec.LookPath cannot.
func (v daemonView) lookPath(program string) (path string, found bool) {
	candidates := []string{program}
	if !filepath.IsAbs(program) {
		candidates = nil
		for _, dir := range filepath.SplitList(v.env["PATH"]) {
			candidates = append(candidates, filepath.Join(dir, program))
		}
	}
	for _, path := range candidates {
		if _, err := exec.LookPath(path); filepath.IsAbs(path) && err == nil {
			return path, true
		}
	}
	return "", false
}

func (v daemonView) claude() (claude.Installation, error) {
	program := v.settings.Claude.Program
	if path, found := v.lookPath(program); found {
		return claude.Installation{Path: path, Env: v.settings.ChildEnv(v.env.pairs())}, nil
	}
	return claude.Installation{}, fmt.Errorf("the Claude Code program %q was not found: run `conduit setup` to install it, or give its path as claude.program in config.toml", program)
}

func (v daemonView) checkMode() error {
	return claude.Installation{Env: v.settings.ChildEnv(v.env.pairs())}.CheckMode(v.settings.Claude.Mode)
}

func (v daemonView) checkProxy() error {
	return cli.CheckProxy(parseEnvironment(v.settings.ChildEnv(v.env.pairs())).get)
}

// findGit says what is lost if git is missing or too old, and what to do about it.
func (v daemonView) findGit(ctx context.Context) error {
	if err := git.Check(ctx, v.settings.ChildEnv(v.env.pairs())); err != nil {
		return fmt.Errorf("checkpoints, /undo and /diff will not work, because %w", err)
	}
	return nil
}

// describeService records from this shell where things are. It records no secret, as a unit is not private.
func describeService(m *cli.Machine, settings config.Config) (systemd.Service, error) {
	program, err := claude.Find(settings.Claude.Program)
	if err != nil {
		return systemd.Service{}, err
	}
	program = lastingPath(program)
	env := environment{"PATH": servicePath(program)}
	// A recorded variable beats the file, so a path that the file gives is left to the file.
	if os.Getenv(claudeVariable) != "" || program != settings.Claude.Program {
		env[claudeVariable] = program
	}
	for name, value := range parseEnvironment(os.Environ()) {
		hasPassword := strings.HasSuffix(strings.ToLower(name), "_proxy") && strings.Contains(value, "@")
		if value != "" && recordedVariable().MatchString(name) && !hasPassword {
			env[name] = value
		}
	}
	if os.Getenv("CONDUIT_HOME") != "" {
		env["CONDUIT_HOME"] = m.Paths.StateDir // it may have been relative
	}
	return systemd.Service{Executable: m.Executable, Env: env}, nil
}

var (
	recordedVariable = lazy.Regexp(`^(XDG_(CONFIG|STATE)_HOME|CLAUDE_CONFIG_DIR|TZ|LANG|LC_ALL|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(?i:(https?|all|no)_proxy))$`)
	// wantedByClaude matches what changes how Claude or its commonest tools log in and connect.
	wantedByClaude = lazy.Regexp(`^((ANTHROPIC|CLAUDE_CODE|AWS)_\w+|SSH_AUTH_SOCK|(GH|GITHUB)_TOKEN|(?i:(https?|all)_proxy))$`)
)

// servicePath is this shell's PATH, so that Claude finds the owner's tools. The real folder of
// node follows, in case a version manager's link to it goes.
func servicePath(claudeProgram string) string {
	dirs := append(filepath.SplitList(os.Getenv("PATH")), filepath.Dir(claudeProgram))
	if node, err := exec.LookPath("node"); err == nil {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(node)); err == nil {
			dirs = append(dirs, dir)
		}
	}
	var kept []string
	for _, dir := range append(dirs, "/usr/local/bin", "/usr/bin", "/bin") {
		dir = lastingFolder(dir)
		if filepath.IsAbs(dir) && !slices.Contains(kept, dir) {
			kept = append(kept, dir)
		}
	}
	return strings.Join(kept, string(filepath.ListSeparator))
}

// ShellSettings lists the settings that only this shell holds, less the one that the service records.
func ShellSettings(m *cli.Machine) ([]config.Override, error) {
	overrides, err := config.Overrides(m.Paths, os.Getenv)
	return slices.DeleteFunc(overrides, func(o config.Override) bool { return o.Variable == claudeVariable }), err
}

// lostVariables names what Claude is given from this shell, and would not be by the service.
func lostVariables(inShell config.Config, service daemonView) (names []string) {
	given := parseEnvironment(service.settings.ChildEnv(service.env.pairs()))
	for name, value := range parseEnvironment(inShell.ChildEnv(os.Environ())) {
		// An entry of [env] differs if it refers to a variable of the shell's.
		if _, inTable := inShell.Env[name]; value != given[name] && (inTable && name != "PATH" || wantedByClaude().MatchString(name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
