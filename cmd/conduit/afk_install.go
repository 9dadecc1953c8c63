package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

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

func (t hooksTarget) find(m *machine) (_ hookInstallation, path string, err error) {
	folder := "." + t.Agent
	switch {
	case t.Scope != "user":
	case t.Agent == "opencode":
		folder = filepath.Join(m.xdgConfigHome(), "opencode")
	default:
		folder = cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(m.paths.Home, ".claude"))
	}
	if folder, err = filepath.Abs(folder); err != nil {
		return nil, "", err
	}
	switch {
	case t.Agent == "opencode" && t.Scope == "local":
		return nil, "", errors.New("opencode has no local scope: use user or project")
	case t.Agent == "opencode":
		plugin := opencode.Installation{Folder: folder, Program: m.selfCommand()}
		return plugin, plugin.Path(), nil
	case t.Scope == "local":
		path = filepath.Join(folder, "settings.local.json")
	default:
		path = filepath.Join(folder, "settings.json")
	}
	return terminal.Installation{Settings: path, Program: m.selfCommand()}, path, nil
}

func (m *machine) xdgConfigHome() string {
	return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(m.paths.Home, ".config"))
}

// selfCommand runs this program on these folders, from an environment that may not name them.
func (m *machine) selfCommand() []string {
	var pinned []string
	switch p := m.paths; {
	case p.ConfigDir == p.StateDir:
		pinned = []string{"CONDUIT_HOME=" + p.StateDir}
	case p.ConfigDir != filepath.Join(p.Home, ".config/conduit") || p.StateDir != filepath.Join(p.Home, ".local/state/conduit"):
		pinned = []string{"XDG_CONFIG_HOME=" + filepath.Dir(p.ConfigDir), "XDG_STATE_HOME=" + filepath.Dir(p.StateDir)}
	default:
		return []string{m.executable}
	}
	return slices.Concat([]string{"/usr/bin/env"}, pinned, []string{m.executable})
}

type hooksInstall struct {
	hooksTarget `embed:""`
	MCP         bool `name:"mcp" help:"Also register Conduit's agent tools with Claude Code."`
}

func (c hooksInstall) Run(ctx context.Context, m *machine) error {
	if c.MCP && c.Agent != "claude" {
		return errors.New("--mcp is for Claude Code")
	}
	if err := c.install(m); err != nil || !c.MCP {
		return err
	}
	_ = m.claudeMCP(ctx, "remove", "--scope", c.Scope, "conduit") // there may be none
	if err := m.claudeMCP(ctx, slices.Concat([]string{"add", "--scope", c.Scope, "conduit", "--"}, m.selfCommand(), []string{"mcp"})...); err != nil {
		return err
	}
	fmt.Fprintln(m.out, "Registered `conduit mcp` with Claude Code.")
	return nil
}

func (c hooksInstall) install(m *machine) error {
	in, path, err := c.find(m)
	if err != nil {
		return err
	}
	switch changed, err := in.Install(); {
	case err != nil:
		return err
	case changed:
		fmt.Fprintf(m.out, "Installed in %s. Restart any session that is running. The hooks act only in remote and read-only mode: see `conduit afk status`.\n", path)
	default:
		fmt.Fprintf(m.out, "Already installed in %s.\n", path)
	}
	return nil
}

// claudeMCP leaves Claude Code's list of servers to Claude Code, which rewrites that file as it runs.
func (m *machine) claudeMCP(ctx context.Context, args ...string) error {
	settings, err := m.settings()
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
		return fmt.Errorf("run `claude mcp %s`: %w: %s", args[0], err, cell(string(said)))
	}
	return nil
}

type hooksUninstall struct {
	hooksTarget `embed:""`
	MCP         bool `name:"mcp" help:"Also remove Conduit's agent tools from Claude Code."`
}

func (c hooksUninstall) Run(ctx context.Context, m *machine) error {
	in, path, err := c.find(m)
	if err != nil {
		return err
	}
	switch changed, err := in.Uninstall(); {
	case err != nil:
		return err
	case changed:
		fmt.Fprintf(m.out, "Uninstalled from %s.\n", path)
	default:
		fmt.Fprintf(m.out, "Nothing is installed in %s.\n", path)
	}
	if c.MCP {
		return m.claudeMCP(ctx, "remove", "--scope", c.Scope, "conduit")
	}
	return nil
}

type hooksPrint struct {
	hooksTarget `embed:""`
}

func (c hooksPrint) Run(m *machine) error {
	in, _, err := c.find(m)
	if err != nil {
		return err
	}
	text, err := in.Snippet()
	if err == nil {
		_, err = m.out.Write(text)
	}
	return err
}

type hooksToken struct {
	New bool `help:"Replace it. The old one stops working at once."`
}

func (c hooksToken) Run(ctx context.Context, m *machine) error {
	settings, err := m.settings()
	switch {
	case err != nil:
		return err
	case settings.AFK.URL != "":
		return errors.New("this machine uses another's daemon: run this there")
	case c.New && settings.AFK.Token != "":
		return errors.New("the token is set by afk.token or CONDUIT_HOOK_TOKEN: change it there, and restart the daemon")
	}
	return m.change(ctx, "/afk/token", func(tx *store.Tx) (string, error) { return terminal.Token(tx, settings.AFK, c.New) })
}

// installedHooks lists the files, for the user and the current folder, that hold Conduit's hooks.
func (m *machine) installedHooks() (paths []string, problems error) {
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
func (m *machine) checkHooks(ctx context.Context) (detail string, err error) {
	paths, err := m.installedHooks()
	if err != nil {
		return "", err
	}
	detail = "installed in " + strings.Join(paths, " and ")
	if len(paths) == 0 {
		detail = "not installed; `conduit hooks install` lets you answer your own terminal sessions from Telegram"
	}
	settings, err := m.settings()
	if err != nil || settings.AFK.URL == "" {
		return detail, err
	}
	if err := m.reachConnected(ctx, settings); err != nil {
		return "", fmt.Errorf("%w; see that its daemon runs, or run `conduit connect URL` again", err)
	}
	return detail + "; connected to " + settings.AFK.URL, nil
}

type menubarCommand struct {
	Bar     string `enum:"swiftbar,xbar,argos," default:"" help:"swiftbar, xbar or argos. The default is SwiftBar on macOS, and Argos elsewhere."`
	Install bool   `help:"Put the plugin in the bar's folder."`
	Dir     string `type:"path" placeholder:"FOLDER" help:"The bar's plugin folder, if it is not the usual one."`
}

func (c menubarCommand) Run(ctx context.Context, m *machine) error {
	menu := terminal.Menu{Bar: c.Bar, Program: m.selfCommand()}
	if menu.Bar == "" {
		menu.Bar = terminal.Argos
		if runtime.GOOS == "darwin" {
			menu.Bar = terminal.SwiftBar
		}
	}
	if c.Install {
		return c.install(ctx, m, menu)
	}
	status, running, err := m.afkStatus(ctx)
	if err != nil {
		return err
	}
	text, err := menu.Render(status, running)
	fmt.Fprint(m.out, text)
	return err
}

func (c menubarCommand) install(ctx context.Context, m *machine, menu terminal.Menu) error {
	folder := c.Dir
	switch {
	case folder != "":
	case menu.Bar == terminal.Argos:
		folder = filepath.Join(m.xdgConfigHome(), "argos")
	case menu.Bar == terminal.Xbar:
		folder = filepath.Join(m.paths.Home, "Library/Application Support/xbar/plugins")
	default:
		chosen, err := exec.CommandContext(ctx, "defaults", "read", "com.ameba.SwiftBar", "PluginDirectory").Output()
		folder = strings.TrimSpace(string(chosen))
		if err != nil || !filepath.IsAbs(folder) {
			return errors.New("SwiftBar's plugin folder is not known: name it with --dir, or use --bar xbar")
		}
	}
	path, err := menu.Install(folder)
	if err == nil {
		fmt.Fprintf(m.out, "Installed %s.\n", path)
	}
	return err
}
