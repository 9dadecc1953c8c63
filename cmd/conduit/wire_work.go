package main

import (
	"conduit/channels/telegram"
	"conduit/channels/websocket"
	"conduit/conduit/features/work"
)

func (d *daemon) wireWork() error {
	topics := map[string]work.Topics{websocket.Name: &websocket.NamedChats{DB: d.deps.DB, Conversations: d.router.Conversations}}
	if d.telegram != nil {
		topics[telegram.Name] = d.telegram
	}
	planted := func(folder string) string {
		git, done := d.sandboxes.Git(folder, nil)
		defer done()
		return git.Planted(folder)
	}
	d.work = work.Wire(d.router, d.deps, work.Options{
		Topics: topics, IsScript: websocket.IsScript, ShowDiff: d.views.ShowRange, CheckSettings: d.sandboxes.CheckSettings, Planted: planted,
	})
	return nil
}
