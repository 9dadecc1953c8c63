package main

import (
	"context"

	"conduit/channels/telegram"
	"conduit/conduit"
	"conduit/conduit/store"
	"conduit/views"
)

func (d *daemon) wireViews() error {
	options := views.Options{Address: d.publicAddress, MayRead: func(folder, path string) bool {
		reason, err := d.policy.CheckRead(conduit.Caller{Folder: folder}, path)
		return reason == "" && err == nil
	}}
	if d.telegram != nil {
		options.Channel, options.BotToken = telegram.Name, d.settings.Telegram.Token
		options.Fits = func(markdown string) bool { return len(d.telegram.Split(markdown)) <= 1 }
	}
	d.views = views.Wire(d.router, options)
	d.public.HandleFunc("GET /view/{id}", d.views.ServePage)
	d.public.HandleFunc("POST /api/action", d.views.ServeAction)
	return nil
}

// diffMessages show a folder's uncommitted changes at an address. There are none if it has
// no changes or no repository. It must not be called inside a transaction.
func (d *daemon) diffMessages(ctx context.Context, folder string, to store.Address) ([]conduit.Message, error) {
	return d.views.Diff(ctx, folder, to)
}
