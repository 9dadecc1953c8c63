package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/claude"
	"conduit/conduit/store"
	"conduit/hooks/opencode"
	"conduit/hooks/terminal"
)

type hooksCommand struct {
	Install   hooksInstall   `cmd:"" help:"Add the hooks and the /afk commands, and keep all else."`
	Uninstall hooksUninstall `cmd:"" help:"Take them out again."`
	Print     hooksPrint     `cmd:"" help:"Print what install would add."`
	Token     hooksToken     `cmd:"" help:"Print the token with which other machines and POST /hook can ask."`
}

type hooksTarget struct {
	Scope string `enum:"user,project,local" default:"user" help:"Whose settings: user, project, or local (this project, for you alone)."`
	Agent string `enum:"claude,opencode" default:"claude" help:"Which agent: claude or opencode."`
}

// hookInstallation is Conduit's part of one agent's settings.
type hookInstallation interface {
	Snippet() ([]byte, error)
	Install() (changed bool, err error)
	Uninstall() (changed bool, err error)
	Check() (found bool, err error)
}

func (t hooksTarget) find(m *cli.Machine) (_ hookInstallation, path string, err error) {
	folder := "." + t.Agent
	switch {
	case t.Scope != "user":
	case t.Agent == "opencode":
		folder = filepath.Join(xdgConfigHome(m), "opencode")
	default:
		folder = cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(m.Paths.Home, ".claude"))
	}
	if folder, err = filepath.Abs(folder); err != nil {
		return nil, "", err
	}
	switch {
	case t.Agent == "opencode" && t.Scope == "local":
		return nil, "", errors.New("opencode has no local scope: use user or project")
	case t.Agent == "opencode":
		plugin := opencode.Installation{Folder: folder, Program: selfCommand(m)}
		return plugin, plugin.Path(), nil
	case t.Scope == "local":
		path = filepath.Join(folder, "settings.local.json")
	default:
		path = filepath.Join(folder, "settings.json")
	}
	return terminal.Installation{Settings: path, Program: selfCommand(m)}, path, nil
}

func xdgConfigHome(m *cli.Machine) string {
	return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(m.Paths.Home, ".config"))
}

// selfCommand runs this program on these folders, from an environment that may not name them.
func selfCommand(m *cli.Machine) []string {
	var pinned []string
	switch p := m.Paths; {
	case p.ConfigDir == p.StateDir:
		pinned = []string{"CONDUIT_HOME=" + p.StateDir}
	case p.ConfigDir != filepath.Join(p.Home, ".config/conduit") || p.StateDir != filepath.Join(p.Home, ".local/state/conduit"):
		pinned = []string{"XDG_CONFIG_HOME=" + filepath.Dir(p.ConfigDir), "XDG_STATE_HOME=" + filepath.Dir(p.StateDir)}
	default:
		return []string{m.Executable}
	}
	return slices.Concat([]string{"/usr/bin/env"}, pinned, []string{m.Executable})
}

type hooksInstall struct {
	hooksTarget `embed:""`
	MCP         bool `name:"mcp" help:"Also register Conduit's agent tools with Claude Code."`
}

func (c hooksInstall) Run(ctx context.Context, m *cli.Machine) error {
	if c.MCP && c.Agent != "claude" {
		return errors.New("--mcp is for Claude Code")
	}
	if err := c.install(m); err != nil || !c.MCP {
		return err
	}
	_ = claudeMCP(ctx, m, "remove", "--scope", c.Scope, "conduit") // there may be none
	if err := claudeMCP(ctx, m, slices.Concat([]string{"add", "--scope", c.Scope, "conduit", "--"}, selfCommand(m), []string{"mcp"})...); err != nil {
		return err
	}
	fmt.Fprintln(m.Out, "Registered `conduit mcp` with Claude Code.")
	return nil
}

func (c hooksInstall) install(m *cli.Machine) error {
	in, path, err := c.find(m)
	if err != nil {
		return err
	}
	switch changed, err := in.Install(); {
	case err != nil:
		return err
	case changed:
		fmt.Fprintf(m.Out, "Installed in %s. Restart any session that is running. The hooks act only in remote and read-only mode: see `conduit afk status`.\n", path)
	default:
		fmt.Fprintf(m.Out, "Already installed in %s.\n", path)
	}
	return nil
}

// claudeMCP leaves Claude Code's list of servers to Claude Code, which rewrites that file as it runs.
func claudeMCP(ctx context.Context, m *cli.Machine, args ...string) error {
	settings, err := m.LoadSettings()
	if err != nil {
		return err
	}
	program, err := claude.Find(settings.Claude.Program)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, append([]string{"mcp"}, args...)...)
	cmd.Env = settings.ChildEnv(os.Environ())
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("run `claude mcp %s`: %w: %s", args[0], err, m.Cell(string(said)))
	}
	return nil
}

type hooksUninstall struct {
	hooksTarget `embed:""`
	MCP         bool `name:"mcp" help:"Also remove Conduit's agent tools from Claude Code."`
}

func (c hooksUninstall) Run(ctx context.Context, m *cli.Machine) error {
	in, path, err := c.find(m)
	if err != nil {
		return err
	}
	switch changed, err := in.Uninstall(); {
	case err != nil:
		return err
	case changed:
		fmt.Fprintf(m.Out, "Uninstalled from %s.\n", path)
	default:
		fmt.Fprintf(m.Out, "Nothing is installed in %s.\n", path)
	}
	if c.MCP {
		return claudeMCP(ctx, m, "remove", "--scope", c.Scope, "conduit")
	}
	return nil
}

type hooksPrint struct {
	hooksTarget `embed:""`
}

func (c hooksPrint) Run(m *cli.Machine) error {
	in, _, err := c.find(m)
	if err != nil {
		return err
	}
	text, err := in.Snippet()
	if err == nil {
		_, err = m.Out.Write(text)
	}
	return err
}

type hooksToken struct {
	New bool `help:"Replace it. The old one stops working at once."`
}

func (c hooksToken) Run(ctx context.Context, m *cli.Machine) error {
	settings, err := m.LoadSettings()
	switch {
	case err != nil:
		return err
	case settings.AFK.URL != "":
		return errors.New("this machine uses Conduit on another machine: run this there")
	case c.New && settings.AFK.Token != "":
		return errors.New("the token is set by afk.token or CONDUIT_HOOK_TOKEN: change it there, and restart Conduit")
	}
	return m.Change(ctx, "/afk/token", func(tx *store.Tx) (string, error) { return terminal.Token(tx, settings.AFK, c.New) })
}

// installedHooks lists the files, for the user and the current folder, that hold Conduit's hooks.
func installedHooks(m *cli.Machine) (paths []string, problems error) {
	for _, t := range []hooksTarget{{"user", "claude"}, {"project", "claude"}, {"local", "claude"}, {"user", "opencode"}, {"project", "opencode"}} {
		in, path, err := t.find(m)
		if err != nil || slices.Contains(paths, path) {
			continue
		}
		found, err := in.Check()
		if found {
			paths = append(paths, path)
		}
		if err != nil {
			problems = errors.Join(problems, fmt.Errorf("%w; then run `conduit hooks install --scope %s --agent %s`", err, t.Scope, t.Agent))
		}
	}
	return paths, problems
}

// checkHooks is for `conduit doctor`. Having no hooks is no fault.
func checkHooks(ctx context.Context, m *cli.Machine) (detail string, err error) {
	paths, err := installedHooks(m)
	if err != nil {
		return "", err
	}
	detail = "installed in " + strings.Join(paths, " and ")
	if len(paths) == 0 {
		detail = "not installed; `conduit hooks install` lets you answer your own terminal sessions from Telegram"
	}
	settings, err := m.LoadSettings()
	if err != nil || settings.AFK.URL == "" {
		return detail, err
	}
	if err := reachConnected(ctx, m, settings); err != nil {
		return "", fmt.Errorf("%w; check that Conduit runs there, or run `conduit connect URL` again", err)
	}
	return detail + "; connected to " + settings.AFK.URL, nil
}
