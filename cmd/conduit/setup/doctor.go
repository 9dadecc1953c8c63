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

// examination is one run of the checks, which leave in it what later ones need.
type examination struct {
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
func (e *examination) checks(features FeatureChecks) []Check {
	checks := []Check{
		{"settings", e.checkSettings},
		{"file modes", e.checkModes},
		{"database", e.checkDatabase},
		{"token", e.checkToken},
		{"webhook", e.checkWebhook},
		{"pairing", e.checkPairing},
		{"claude", e.checkProgram},
		{"login", e.checkLogin},
		{"folder", e.checkFolder},
		{"git", e.checkGit},
		{"sandbox", e.checkSandbox},
		{"service", e.checkService},
		{"daemon", e.checkDaemon},
		{"port", e.checkPort},
	}
	if e.settingsErr == nil {
		if err := e.checkProxy(); err != nil {
			checks = append(checks, Check{"proxy", func(context.Context) (string, error) { return "", warning{err} }})
		}
		if e.settings.Edge.URL != "" || e.settings.Tunnel.On() {
			checks = append(checks, Check{"outside", e.checkWaysIn})
		}
		checks = append(checks, features(e.shell, e.examined, e.settings)...)
	}
	if e.SendTest {
		checks = append(checks, Check{"test message", e.sendTest})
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
	e := c.examine(m)
	defer func() {
		if e.bot != nil {
			e.bot.Close()
		}
	}()
	var findings []finding
	failures := 0
	for i, check := range e.checks(features) {
		if i > 0 && e.settingsErr != nil {
			check.Run = func(context.Context) (string, error) { return "", skipped("needs the settings") }
		}
		f := e.find(ctx, check)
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
func (c DoctorCommand) examine(m *cli.Machine) *examination {
	e := &examination{DoctorCommand: c, shell: m}
	e.manager, e.serviceErr = serviceManager(m)
	if e.serviceErr == nil {
		e.service, e.serviceErr = e.manager.Recorded()
	}
	env := parseEnvironment(os.Environ())
	if e.serviceErr == nil {
		env = serviceEnvironment(e.service)
	}
	e.daemonView, e.settingsErr = env.view()
	e.examined = &cli.Machine{Paths: e.paths, Executable: m.Executable, Version: m.Version, Out: m.Out}
	return e
}

func (e *examination) find(ctx context.Context, c Check) finding {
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
	return finding{c.Name, status, e.settings.NewRenderer().Redact(detail)}
}
