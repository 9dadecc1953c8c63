package main

import (
	"net/http"
	"time"

	"conduit/channels/websocket"
	"conduit/conduit/protocol"
)

type chatCommands struct{}

func (d *daemon) wireChat() error {
	channel, err := websocket.New(d.router, websocket.Options{
		Token: d.settings.Chat.Token, PublicAddress: d.publicAddress, AuthWithin: 10 * time.Second, Grace: 3 * time.Second,
	})
	if err != nil {
		return err
	}
	d.router.AddChannel(websocket.Name, channel, websocket.Pace())
	if d.telegram == nil { // reminders, tasks and notices need somewhere to go
		d.router.SetHome(websocket.Address(protocol.DefaultName))
	}
	d.public.Handle("GET /ws", channel)
	d.local.Handle("GET /ws", channel)
	d.local.HandleFunc("GET /chat/token", answerJSON(func(*http.Request) (any, error) { return channel.Token(), nil }))
	return nil
}
