package email

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"google.golang.org/api/calendar/v3"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const (
	// The dot would be defanged, after which the secret could not be found.
	secret      = "Zq7secret.made-up-0123456789abcdef"
	secretStart = "Zq7"
)

// across puts the secret where a cut after limit characters leaves its start.
func across(limit int) string { return strings.Repeat("x", limit-20) + " " + secret }

func TestTriageCutsNoSecret(t *testing.T) {
	g := newRig(t)
	g.Renderer.AddSecrets(secret)
	g.ask = func(_ context.Context, q claude.OneShot) (json.RawMessage, error) {
		conduittest.Lacks(t, q.Input, secretStart)
		return json.RawMessage(withEvent(strings.Replace(urgentVerdict, "Wants an answer.", across(300), 1), across(100), g.soon(3))), nil
	}
	hidden := strings.Replace(across(200), "made", "ma\u200bde", 1)
	g.deliver(across(200), across(judgedLength), "From: "+across(120)+" <a@example.org>")
	id := g.deliver("second", across(excerptLength))
	g.settle()
	m, err := g.DB.Mail(id)
	g.must(err)
	seen := []string{m.Excerpt, g.fake.Events()[0].Summary, defang(g.Renderer, hidden, 200)}
	for _, notice := range g.wantSaid("Mail from", "Added to your calendar", "second") {
		seen = append(seen, notice.Body)
	}
	for _, text := range seen {
		conduittest.Holds(t, text, md.Blanked)
		conduittest.Lacks(t, text, secretStart)
	}
}

func TestToolsCutNoSecret(t *testing.T) {
	g := newRig(t)
	g.Renderer.AddSecrets(secret)
	blanked := func(output string, err error) {
		t.Helper()
		g.gives(md.Blanked)(output, err)
		conduittest.Lacks(t, output, secretStart)
	}
	mail, ctx := g.service.mailTools(), t.Context()
	g.deliver("short", across(200))
	id := g.deliver(across(300), across(readLength))
	blanked(mail.search(ctx, caller, searchInput{}))
	blanked(mail.captions.of(id))
	blanked(mail.read(ctx, caller, readInput{ID: id}))

	day := &calendar.EventDateTime{Date: g.soon(2)}
	g.fake.AddEvent(calendar.Event{Summary: across(1024), Location: across(200), Description: across(400), Start: day, End: &calendar.EventDateTime{Date: g.soon(3)}})
	blanked(g.calendarTools().list(ctx, caller, listInput{}))
}

func TestNothingOfMailWorksInASharedGroup(t *testing.T) {
	g := newRig(t)
	club := store.Address{Channel: home.Channel, Chat: "club"}
	g.chat.Share(club)
	inClub := func() conduit.Origin {
		o := conduittest.From(club)
		o.Audience = store.Group
		return o
	}
	id := g.deliver("dentist", withEvent(plainVerdict, "Dentist", g.soon(3)))
	g.settle()
	undo := g.wantSaid("Added to your calendar")[0].Buttons[0][0]

	g.must(g.router.Receive(t.Context(), conduit.Inbound{Origin: inClub(), Text: "/mail"}))
	g.chat.Next(t, "Others can read this chat")
	_, err := g.router.Press(t.Context(), conduit.Tap{Origin: inClub(), Data: undo.Data})
	g.must(err)
	g.chat.Next(t, "Others can read this chat")
	if m, err := g.DB.Mail(id); err != nil || m.State != store.MailDone {
		t.Errorf("the tap left the mail as %+v (%v)", m, err)
	}
}
