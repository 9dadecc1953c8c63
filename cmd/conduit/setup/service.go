package setup

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/config"
	"conduit/systemd"
)

// ServiceCommand is `conduit service`.
type ServiceCommand struct {
	Install   serviceInstall   `cmd:"" help:"Install and start it, or update it with this shell's PATH."`
	Uninstall serviceUninstall `cmd:"" help:"Stop and remove it. Settings and state stay."`
	Start     serviceStart     `cmd:"" help:"Start it."`
	Stop      serviceStop      `cmd:"" help:"Stop it until it is next started."`
	Restart   serviceRestart   `cmd:"" help:"Check the settings and the token, then stop and start it."`
	Logs      serviceLogs      `cmd:"" help:"Show its log."`
}

func serviceManager(m *cli.Machine) (*systemd.Manager, error) {
	return systemd.NewManager(systemd.Host{OS: runtime.GOOS, Home: m.Paths.Home, UID: os.Getuid(), Run: systemd.Exec})
}

// RecordedService is the installed service. It is zero if there is none, or if it cannot be read.
func RecordedService(m *cli.Machine) (service systemd.Service) {
	if manager, err := serviceManager(m); err == nil {
		service, _ = manager.Recorded()
	}
	return service
}

// ServiceRecordsClaude says whether the installed service has its own path for Claude Code,
// which overrides claude.program.
func ServiceRecordsClaude(m *cli.Machine) bool { return RecordedService(m).Env[claudeVariable] != "" }

// manageService calls act, and prints done if that succeeds.
func manageService(m *cli.Machine, done string, act func(*systemd.Manager) error) error {
	manager, err := serviceManager(m)
	if err == nil {
		err = act(manager)
	}
	if err == nil && done != "" {
		fmt.Fprintln(m.Out, done)
	}
	return err
}

type serviceInstall struct {
	SaveEnv bool `help:"Copy the settings that only this shell's environment holds into config.toml."`
}

func (c serviceInstall) Run(ctx context.Context, m *cli.Machine) error {
	return manageService(m, "It starts by itself from now on. `conduit doctor` checks it, and `conduit service logs` shows its log.",
		func(manager *systemd.Manager) error { return c.install(ctx, m, manager) })
}

func (c serviceInstall) install(ctx context.Context, m *cli.Machine, manager *systemd.Manager) error {
	inShell, err := m.LoadSettings()
	if err != nil {
		return err
	}
	if err := checkNoOtherDaemon(ctx, m, manager); err != nil {
		return err
	}
	service, err := describeService(m, inShell)
	if err != nil {
		return err
	}
	if err := c.carrySettings(m); err != nil {
		return err
	}
	if err := checkService(ctx, manager, service); err != nil {
		return err
	}
	view, err := serviceEnvironment(service).view()
	if err != nil {
		return err
	}
	installation, err := view.claude()
	if err != nil {
		return err
	}
	hint, err := manager.Install(ctx, service)
	if err != nil {
		return err
	}

	fmt.Fprintf(m.Out, "Installed and started %s, with Claude Code at %s.\n", manager.Path(), installation.Path)
	login, err := installation.Login(ctx)
	notes := []string{hint, billingNote(login), expiryNote(login, installation)}
	if err != nil {
		notes = append(notes, "The service cannot use Claude yet, as "+explainLogin(err, installation, true).Error()+".")
	}
	if err := view.checkProxy(); err != nil {
		notes = append(notes, err.Error()+".")
	}
	if names := lostVariables(inShell, view); len(names) > 0 {
		notes = append(notes, fmt.Sprintf("Claude will lack these variables of your shell: %s. Give it each that it needs with `conduit config set env.NAME`, then run `conduit service restart`.",
			strings.Join(names, ", ")))
	}
	if view.settings.Telegram.Token == "" {
		notes = append(notes, "Telegram is off, as there is no bot token: run `conduit setup`, then `conduit service restart`.")
	}
	for _, note := range notes {
		if note != "" {
			fmt.Fprintln(m.Out, note)
		}
	}
	return nil
}

// carrySettings keeps the service from starting with other settings than its owner tried.
func (c serviceInstall) carrySettings(m *cli.Machine) error {
	overrides, err := ShellSettings(m)
	if err != nil || len(overrides) == 0 {
		return err
	}
	if !c.SaveEnv {
		return fmt.Errorf("the service would lack what only this shell sets (%s): add --save-env to copy that into config.toml, or unset it", cli.VariableNames(overrides))
	}
	for _, o := range overrides {
		if err := config.Set(m.Paths, o.Key, o.Text); err != nil {
			return err
		}
	}
	fmt.Fprintf(m.Out, "Copied %s into %s.\n", cli.VariableNames(overrides), m.Paths.Config())
	return nil
}

type serviceUninstall struct{}

func (serviceUninstall) Run(ctx context.Context, m *cli.Machine) error {
	return manageService(m, "There is no service now. Your settings and conversations are kept.", func(manager *systemd.Manager) error { return manager.Uninstall(ctx) })
}

type serviceStart struct{}

func (serviceStart) Run(ctx context.Context, m *cli.Machine) error {
	return manageService(m, "Started.", func(manager *systemd.Manager) error {
		if err := checkInstalled(ctx, m, manager); err != nil {
			return err
		}
		return manager.Start(ctx)
	})
}

type serviceStop struct{}

func (serviceStop) Run(ctx context.Context, m *cli.Machine) error {
	return manageService(m, "Stopped. Telegram keeps your messages for 24 hours.", func(manager *systemd.Manager) error { return manager.Stop(ctx) })
}

type serviceRestart struct{}

func (serviceRestart) Run(ctx context.Context, m *cli.Machine) error {
	return manageService(m, "Restarted.", func(manager *systemd.Manager) error {
		if err := checkInstalled(ctx, m, manager); err != nil {
			return err
		}
		return manager.Restart(ctx)
	})
}

type serviceLogs struct {
	Follow bool `short:"f" help:"Go on until Ctrl-C."`
}

func (c serviceLogs) Run(ctx context.Context, m *cli.Machine) error {
	return manageService(m, "", func(manager *systemd.Manager) error { return manager.Logs(ctx, m.Out, c.Follow) })
}
