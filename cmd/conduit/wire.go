package main

import (
	"fmt"
	"os"
	"path/filepath"

	"conduit/channels/telegram"
	"conduit/cmd/conduit/cli"
	"conduit/conduit/config"
	"conduit/hooks/approval"
)

// wire joins the features. Each wireX is beside its subcommand.
func (d *daemon) wire() error {
	d.policy = approval.Wire(d.router, newRuleStore(d.Machine, d.settings))
	for _, wire := range []func() error{
		d.wireTelegram, d.wireChat, d.wireEdge, d.wireViews, d.wireFiles, d.wireRules, d.wireTasks, d.wireMemory, d.wireMCP,
		d.wireAFK, d.wireGoogle, d.wirePlaces, d.wireSettings, d.wireStatus, d.wireHealth,
	} {
		if err := wire(); err != nil {
			return err
		}
	}
	d.router.ArrangeCommands("This conversation", "stop", "clear", "status", "model", "mode", "context")
	d.router.ArrangeCommands("Projects and sessions", "cd", "resume", "diff", "views", "sessions", "afk", "msg")
	d.router.ArrangeCommands("Tasks and memory", "tasks", "todo", "memory", "search", "mail")
	d.router.ArrangeCommands("Conduit", "rules", "usage", "settings", "restart", "help")
	return nil
}

// publicAddress is where the owner's phone reaches the TCP routes, or empty. It may change.
func (d *daemon) publicAddress() string {
	if learnt := d.learnt.Load(); learnt != nil {
		return *learnt
	}
	return d.settings.HTTP.BaseURL
}

func (d *daemon) wireTelegram() error {
	if d.settings.Telegram.Token == "" {
		fmt.Fprintln(d.Out, "Telegram is off, as there is no bot token: run `conduit setup` in a terminal, or set TELEGRAM_BOT_TOKEN.")
		return nil
	}
	channel, err := telegram.New(d.router, telegram.Options{Telegram: d.settings.Telegram, Console: d.Out})
	if err != nil {
		return err
	}
	d.telegram = channel
	d.router.AddChannel(telegram.Name, channel, telegram.Pace())
	return nil
}

func newRuleStore(m *cli.Machine, settings config.Config) *approval.RuleStore {
	protected := []string{m.Paths.ConfigDir, m.Paths.StateDir, m.Executable}
	for _, dir := range []string{os.Getenv("CLAUDE_CONFIG_DIR"), settings.Env["CLAUDE_CONFIG_DIR"]} {
		if filepath.IsAbs(dir) {
			protected = append(protected, dir)
		}
	}
	return approval.NewRuleStore(m.Paths.Home, protected)
}
