package main

import (
	"fmt"

	"conduit/channels/telegram"
	"conduit/hooks"
)

// wire joins the features. Each wireX is beside its subcommand.
func (d *daemon) wire() error {
	d.policy = hooks.Wire(d.router, d.ruleBook(d.settings))
	for _, wire := range []func() error{d.wireTelegram, d.wireRules, d.wireStatus, d.wireHealth} {
		if err := wire(); err != nil {
			return err
		}
	}
	return nil
}

func (d *daemon) wireTelegram() (err error) {
	if d.settings.Telegram.Token == "" {
		fmt.Fprintln(d.out, "Telegram is off, as there is no bot token: run `conduit setup` in a terminal, or set TELEGRAM_BOT_TOKEN.")
		return nil
	}
	if d.telegram, err = telegram.New(d.router, telegram.Options{Telegram: d.settings.Telegram, Console: d.out}); err == nil {
		d.router.AddChannel(telegram.Name, d.telegram, telegram.Pace())
	}
	return err
}
