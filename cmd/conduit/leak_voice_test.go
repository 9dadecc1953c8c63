package main

import (
	"conduit/channels/telegram/telegramtest"
	"conduit/conduit"
	"conduit/conduit/store"
)

func voiceRows() []leakRow {
	speak := func(g *leakRig) {
		g.say("/speak on")
		g.play(func(*parrot) {})
		if !g.shared { // where nothing is spoken
			g.see("not speak")
		}
	}
	return []leakRow{
		{name: "failed speech", play: speak, prepare: func(g *leakRig) { g.config.Voice.SpeakCommand = g.failingProgram("speak") }},
		{name: "note with no transcriber", shows: "no transcriber", play: (*leakRig).sendVoiceNote},
		{name: "held note", shows: "gets the rest", play: func(g *leakRig) {
			note := store.Attachment{Kind: "voice", Ref: "missing", Source: g.words(200)}
			g.phone.Refuse(telegramtest.Scope{Method: "getFile"}, 500, g.words(long))
			g.must(g.router.Receive(g.t.Context(), conduit.Inbound{Origin: g.origin(g.at), Text: g.words(200), Attachments: []store.Attachment{note}}))
		}},
	}
}
