package main

import (
	"time"

	"google.golang.org/api/calendar/v3"

	"conduit/conduit/store"
)

// mailAccountRows have the notices about sent mail, held alerts, meetings and the login.
func mailAccountRows() []leakRow {
	sent := func(state store.SendState) func(*leakRig) {
		return func(g *leakRig) {
			m := store.SentMail{Account: "removed", Recipients: g.privateText(900), Subject: g.privateText(900), State: state, SentAt: time.Now().AddDate(0, 0, -2)}
			g.update(func(tx *store.Tx) error { return tx.AddSentMail(&m) })
		}
	}
	return []leakRow{
		{name: "mail in doubt", shows: "not known whether", prepare: sent(store.MailSending)},
		{name: "mail not filed", shows: "not among your sent mail", prepare: sent(store.MailUnfiled)},
		{name: "mail held back", shows: "held back", prepare: func(g *leakRig) {
			g.seedMail(store.Mail{State: store.MailDone, Batch: "held", Reading: g.reading()})
			g.update(func(tx *store.Tx) error { return tx.SetVar("mail.ration", object{"held": "held"}) })
		}},
		{name: "mail's meeting", shows: "🔔", prepare: func(g *leakRig) {
			g.config.Mail.RemindBefore = 48 * time.Hour
			at := &calendar.EventDateTime{DateTime: time.Now().Add(time.Hour).Format(time.RFC3339)}
			g.gmail.AddEvent(calendar.Event{Summary: g.privateText(900), Location: g.privateText(900), Start: at, End: at})
		}},
		{name: "mail's login ends", shows: "login ends on", prepare: func(g *leakRig) {
			g.write(g.paths.GoogleLogin(), `{"refresh_token":"made-up","ends":"`+time.Now().Add(time.Hour).Format(time.RFC3339)+`"}`)
		}},
	}
}
