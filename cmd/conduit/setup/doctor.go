package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"conduit/channels/telegram"
	"conduit/cmd/conduit/cli"
	"conduit/conduit/claude"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/systemd"
)

// DoctorCommand is `conduit doctor`.
type DoctorCommand struct {
	SendTest      bool `help:"Also send a message to the owner."`
	RemoveWebhook bool `help:"Remove the bot's webhook, which takes the bot from the program that set it."`
	JSON          bool `help:"Print JSON."`
}

// A Check is one line of the doctor's report. An error from Run gives the cause, then the fix.
type Check struct {
	Name string
	Run  func(context.Context) (detail string, err error)
}

// FeatureChecks lists the checks of the optional features that are set up. Shell has this
// shell's folders, while examined and settings are as the service sees them, if there is one.
type FeatureChecks func(shell, examined *cli.Machine, settings config.Config) []Check

// skipped is the error of a check that does not apply, or cannot be made until another passes.
type skipped string

func (s skipped) Error() string { return string(s) }

// warning is the error of a check that finds something missing which Conduit can run without.
type warning struct{ error }

// doctor is one run of the checks, which leave in it what later ones need.
type doctor struct {
	DoctorCommand
	daemonView              // the service's, if there is one
	examined   *cli.Machine // with that view's folders
	shell      *cli.Machine

	manager     *systemd.Manager
	service     systemd.Service
	serviceErr  error // why service is not known
	settingsErr error

	bot          *telegram.API
	botName      string
	owner        int64
	installation claude.Installation
	running      *cli.Health // nil if there is no daemon
}

// checks lists them in order. All but the first run only once the settings can be read.
func (d *doctor) checks(features FeatureChecks) []Check {
	checks := []Check{
		{"settings", d.checkSettings},
		{"file modes", d.checkModes},
		{"database", d.checkDatabase},
		{"token", d.checkToken},
		{"webhook", d.checkWebhook},
		{"pairing", d.checkPairing},
		{"claude", d.checkProgram},
		{"login", d.checkLogin},
		{"folder", d.checkFolder},
		{"git", d.checkGit},
		{"sandbox", d.checkSandbox},
		{"service", d.checkService},
		{"daemon", d.checkDaemon},
		{"port", d.checkPort},
	}
	if d.settingsErr == nil {
		if err := d.checkProxy(); err != nil {
			checks = append(checks, Check{"proxy", func(context.Context) (string, error) { return "", warning{err} }})
		}
		if d.settings.Edge.URL != "" || d.settings.Tunnel.On() {
			checks = append(checks, Check{"outside", d.checkWaysIn})
		}
		checks = append(checks, features(d.shell, d.examined, d.settings)...)
	}
	if d.SendTest {
		checks = append(checks, Check{"test message", d.sendTest})
	}
	return checks
}

type finding struct {
	Check  string `json:"check"`
	Status string `json:"status"` // ok, warning, failed or skipped
	Detail string `json:"detail"`
}

// Run prints each check as it ends, and fails if any has failed.
func (c DoctorCommand) Run(ctx context.Context, m *cli.Machine, features FeatureChecks) error {
	d := c.examine(m)
	defer func() {
		if d.bot != nil {
			d.bot.Close()
		}
	}()
	var findings []finding
	failures := 0
	for i, check := range d.checks(features) {
		if i > 0 && d.settingsErr != nil {
			check.Run = func(context.Context) (string, error) { return "", skipped("needs the settings") }
		}
		f := d.find(ctx, check)
		if ctx.Err() != nil {
			return cli.ErrInterrupted
		}
		findings = append(findings, f)
		if f.Status == "failed" {
			failures++
		}
		if !c.JSON {
			fmt.Fprintf(m.Out, "%-8s %-13s %s\n", f.Status, f.Check, strings.ReplaceAll(md.Visible(f.Detail), "\n", "\n"+strings.Repeat(" ", 23)))
		}
	}
	if c.JSON {
		if err := cli.PrintList(m, findings); err != nil {
			return err
		}
	}
	if failures > 0 {
		return fmt.Errorf("%s failed", md.Count(failures, "check"))
	}
	return nil
}

// examine takes the service's view if one is installed, and else this shell's.
func (c DoctorCommand) examine(m *cli.Machine) *doctor {
	d := &doctor{DoctorCommand: c, shell: m}
	d.manager, d.serviceErr = serviceManager(m)
	if d.serviceErr == nil {
		d.service, d.serviceErr = d.manager.Recorded()
	}
	env := parseEnvironment(os.Environ())
	if d.serviceErr == nil {
		env = serviceEnvironment(d.service)
	}
	d.daemonView, d.settingsErr = env.view()
	d.examined = &cli.Machine{Paths: d.paths, Executable: m.Executable, Version: m.Version, Out: m.Out}
	return d
}

func (d *doctor) find(ctx context.Context, c Check) finding {
	detail, err := c.Run(ctx)
	status := "ok"
	if err != nil {
		status, detail = "failed", err.Error()
	}
	if _, ok := errors.AsType[skipped](err); ok {
		status = "skipped"
	}
	if _, ok := errors.AsType[warning](err); ok {
		status = "warning"
	}
	return finding{c.Name, status, d.settings.NewRenderer().Redact(detail)}
}
