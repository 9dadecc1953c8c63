package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/hooks/terminal"
)

type afkCommand struct {
	Mode     string `arg:"" optional:"" help:"on, off, readonly or status; inherit for a project or session. With none, it switches between local and remote."`
	Target   string `arg:"" optional:"" help:"A project's folder or name, or the start of a session's id. With none, the mode is global."`
	All      bool   `help:"Also remove every project's and session's own mode."`
	HandBack string `placeholder:"DELAY" help:"Hand each card back to its terminal after this long, or never."`
	JSON     bool   `help:"Print JSON."`
}

func (c afkCommand) toggles() bool { return c.Mode == "" && c.HandBack == "" && !c.JSON }
func (c afkCommand) switches() bool {
	return c.toggles() || c.Mode != "" && !strings.EqualFold(c.Mode, "status")
}

func (c afkCommand) Run(ctx context.Context, m *cli.Machine) error {
	settings, err := m.LoadSettings()
	if err != nil {
		return err
	}
	if strings.EqualFold(c.Target, "all") { // as in the chat; a folder of that name is ./all
		c.All, c.Target = true, ""
	}
	if c.All && c.Target != "" {
		return errors.New("--all is for the global mode, and takes no project or session")
	}
	if settings.AFK.URL != "" {
		return c.runConnected(ctx, m, settings)
	}
	if c.HandBack != "" {
		if err := setHandBack(ctx, m, c.HandBack); err != nil {
			return err
		}
	}
	var sw terminal.Switch
	if c.switches() {
		err := m.WithStore(func(db *store.DB) (err error) {
			if sw, err = c.parseSwitch(db); err != nil {
				return err
			}
			return db.Update(sw.Apply)
		})
		if err == nil {
			err = m.Nudge(ctx, "/afk/changed")
		}
		if err != nil {
			return err
		}
	}
	status, running, err := afkStatus(ctx, m)
	if err != nil {
		return err
	}
	if c.JSON {
		return m.PrintJSON(status)
	}
	fmt.Fprintln(m.Out, md.Visible(strings.Join(status.Lines(), "\n")))
	if sw == (terminal.Switch{Mode: terminal.Local}) && status.HasExceptions() {
		fmt.Fprintln(m.Out, "\nThe projects and sessions above keep their own modes. `conduit afk off --all` switches them off too.")
	}
	if !running {
		fmt.Fprintln(m.Out, "\nNothing reaches Telegram, as", cli.ErrNoDaemon.Error()+".")
	}
	return c.advise(m, sw.Mode)
}

func (c afkCommand) parseSwitch(db *store.DB) (sw terminal.Switch, err error) {
	sw.Everywhere = c.All
	if c.toggles() {
		modes, err := terminal.LoadModes(db.Reader)
		sw.Mode = modes.Global.Toggled()
		return sw, err
	}
	if sw.Mode, err = terminal.ParseMode(c.Mode); err != nil || c.Target == "" {
		return sw, err
	}
	if sw.Folder, err = projectFolder(c.Target); err != nil {
		err = sw.Aim(db.Reader, c.Target)
	}
	return sw, err
}

// projectFolder spells a folder as Claude Code reports it.
func projectFolder(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", path)
	}
	return filepath.EvalSymlinks(path)
}

// advise follows a switch with what the owner must know before they walk away.
func (c afkCommand) advise(m *cli.Machine, mode terminal.Mode) error {
	if mode == terminal.Remote {
		fmt.Fprintln(m.Out, "\n"+terminal.KeyboardHint)
	}
	if mode != terminal.Remote && mode != terminal.ReadOnly {
		return nil
	}
	switch found, err := installedHooks(m); {
	case err != nil:
		fmt.Fprintln(m.Out, "\nThe hooks need mending:", err)
	case len(found) > 0:
	case c.toggles():
		fmt.Fprintln(m.Out)
		return hooksInstall{hooksTarget: hooksTarget{Scope: "user", Agent: "claude"}}.install(m)
	default:
		fmt.Fprintln(m.Out, "\nNo hooks are installed for this folder, so its sessions cannot reach you yet: run `conduit hooks install`.")
	}
	return nil
}

// runConnected sets the mode of this whole machine, or of a folder on it. The hook token can set no other.
func (c afkCommand) runConnected(ctx context.Context, m *cli.Machine, settings config.Config) (err error) {
	if c.All || c.HandBack != "" {
		return errors.New("--all and --hand-back work only on the machine where Conduit runs")
	}
	request := terminal.Event{Name: terminal.ModeRequest, Folder: "/"}
	if c.Target != "" {
		if request.Folder, err = projectFolder(c.Target); err != nil {
			return err
		}
	}
	now, err := postHook(ctx, m, settings, request)
	if err != nil {
		return err
	}
	if c.switches() {
		request.Prompt = c.Mode
		if c.toggles() {
			request.Prompt = string(terminal.Mode(now.Answer).Toggled())
		}
		if now, err = postHook(ctx, m, settings, request); err != nil {
			return err
		}
	}
	mode := terminal.Mode(now.Answer)
	if c.JSON {
		return m.PrintJSON(map[string]any{"mode": mode})
	}
	fmt.Fprintf(m.Out, "Mode of %s: %s\n", cmp.Or(c.Target, "this machine"), mode.Describe())
	if !c.switches() {
		return nil
	}
	return c.advise(m, mode)
}

func setHandBack(ctx context.Context, m *cli.Machine, text string) error {
	delay, err := config.ParseDelay(text)
	if err != nil {
		return fmt.Errorf("--hand-back: %w", err)
	}
	err = m.CallDaemon(ctx, http.MethodPut, "/config", terminal.Change{HandBackSeconds: new(delay.Seconds())}, nil)
	if errors.Is(err, cli.ErrNoDaemon) {
		return terminal.SaveHandBack(m.Paths, delay)
	}
	return err
}

func afkStatus(ctx context.Context, m *cli.Machine) (status terminal.Status, running bool, err error) {
	if err = m.CallDaemon(ctx, http.MethodGet, "/config", nil, &status); !errors.Is(err, cli.ErrNoDaemon) {
		return status, true, err
	}
	settings, err := m.LoadSettings()
	if err != nil {
		return status, false, err
	}
	err = m.WithStore(func(db *store.DB) error {
		status, err = terminal.ReadStatus(db.Reader, settings)
		return err
	})
	return status, false, err
}
