package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"conduit/cmd/conduit/cli"
	"conduit/hooks/terminal"
)

type menubarCommand struct {
	Bar     string `enum:"swiftbar,xbar,argos," default:"" help:"swiftbar, xbar or argos. The default is SwiftBar on macOS, and Argos elsewhere."`
	Install bool   `help:"Put the plugin in the bar's folder."`
	Dir     string `type:"path" placeholder:"FOLDER" help:"The bar's plugin folder, if it is not the usual one."`
}

func (c menubarCommand) Run(ctx context.Context, m *cli.Machine) error {
	menu := terminal.Menu{Bar: c.Bar, Program: selfCommand(m)}
	if menu.Bar == "" {
		menu.Bar = terminal.Argos
		if runtime.GOOS == "darwin" {
			menu.Bar = terminal.SwiftBar
		}
	}
	if c.Install {
		return c.install(ctx, m, menu)
	}
	status, running, err := afkStatus(ctx, m)
	if err != nil {
		return err
	}
	text, err := menu.Render(status, running)
	fmt.Fprint(m.Out, text)
	return err
}

func (c menubarCommand) install(ctx context.Context, m *cli.Machine, menu terminal.Menu) error {
	folder := c.Dir
	switch {
	case folder != "":
	case menu.Bar == terminal.Argos:
		folder = filepath.Join(xdgConfigHome(m), "argos")
	case menu.Bar == terminal.Xbar:
		folder = filepath.Join(m.Paths.Home, "Library/Application Support/xbar/plugins")
	default:
		chosen, err := exec.CommandContext(ctx, "defaults", "read", "com.ameba.SwiftBar", "PluginDirectory").Output()
		folder = strings.TrimSpace(string(chosen))
		if err != nil || !filepath.IsAbs(folder) {
			return errors.New("SwiftBar's plugin folder is not known: name it with --dir, or use --bar xbar")
		}
	}
	path, err := menu.Install(folder)
	if err == nil {
		fmt.Fprintf(m.Out, "Installed %s.\n", path)
	}
	return err
}
