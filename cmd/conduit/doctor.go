package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"conduit/channels/telegram"
	"conduit/conduit/claude"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/systemd"
)

type doctorCommand struct {
	SendTest      bool `help:"Also send a message to the owner."`
	RemoveWebhook bool `help:"Remove the bot's webhook, which takes the bot from the program that set it."`
	JSON          bool `help:"Print JSON."`
}

// A check's error gives the cause, then the fix. It may be a skipped.
type check struct {
	name string
	run  func(context.Context) (detail string, err error)
}

// skipped is why a check does not apply, or cannot be made until another passes.
type skipped string

func (s skipped) Error() string { return string(s) }

// examination is one run of the checks, which leave in it what later ones need.
type examination struct {
	doctorCommand
	daemonView          // the service's, if there is one
	examined   *machine // with that view's folders
	shell      *machine

	manager     *systemd.Manager
	service     systemd.Service
	serviceErr  error // why service is not known
	settingsErr error

	bot          *telegram.API
	botName      string
	owner        int64
	installation claude.Installation
}

// checks lists them in order. All but the first run only once the settings can be read.
func (e *examination) checks() []check {
	checks := []check{
		{"settings", e.checkSettings},
		{"file modes", e.checkModes},
		{"database", e.checkDatabase},
		{"token", e.checkToken},
		{"webhook", e.checkWebhook},
		{"pairing", e.checkPairing},
		{"claude", e.checkProgram},
		{"login", e.checkLogin},
		{"folder", e.checkFolder},
		{"service", e.checkService},
		{"daemon", e.checkDaemon},
		{"port", e.checkPort},
	}
	checks = append(checks, e.featureChecks()...)
	if e.SendTest {
		checks = append(checks, check{"test message", e.sendTest})
	}
	return checks
}

type finding struct {
	Check  string `json:"check"`
	Status string `json:"status"` // ok, failed or skipped
	Detail string `json:"detail"`
}

func (c doctorCommand) Run(ctx context.Context, m *machine) error {
	e := c.examine(m)
	defer func() {
		if e.bot != nil {
			e.bot.Close()
		}
	}()
	var findings []finding
	failures := 0
	for i, check := range e.checks() {
		if i > 0 && e.settingsErr != nil {
			check.run = func(context.Context) (string, error) { return "", skipped("needs the settings") }
		}
		f := e.find(ctx, check)
		if ctx.Err() != nil {
			return errInterrupted
		}
		findings = append(findings, f)
		if f.Status == "failed" {
			failures++
		}
		if !c.JSON {
			fmt.Fprintf(m.out, "%-8s %-13s %s\n", f.Status, f.Check, strings.ReplaceAll(md.Visible(f.Detail), "\n", "\n"+strings.Repeat(" ", 23)))
		}
	}
	if c.JSON {
		if err := printList(m, findings); err != nil {
			return err
		}
	}
	if failures > 0 {
		return fmt.Errorf("%s failed", md.Count(failures, "check"))
	}
	return nil
}

// examine takes the service's view if one is installed, and else this shell's.
func (c doctorCommand) examine(m *machine) *examination {
	e := &examination{doctorCommand: c, shell: m}
	e.manager, e.serviceErr = m.serviceManager()
	if e.serviceErr == nil {
		e.service, e.serviceErr = e.manager.Recorded()
	}
	env := parseEnvironment(os.Environ())
	if e.serviceErr == nil {
		env = serviceEnvironment(e.service)
	}
	e.daemonView, e.settingsErr = env.view()
	e.examined = &machine{paths: e.paths, executable: m.executable, out: m.out}
	return e
}

func (e *examination) find(ctx context.Context, c check) finding {
	detail, err := c.run(ctx)
	status := "ok"
	if err != nil {
		status, detail = "failed", err.Error()
	}
	if _, ok := errors.AsType[skipped](err); ok {
		status = "skipped"
	}
	return finding{c.name, status, config.NewRedactor(e.settings.Secrets()...).Replace(detail)}
}
