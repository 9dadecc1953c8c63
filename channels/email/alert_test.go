package email

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

// pressOn taps a button of a message by a word of its label, and gives the next message that holds want.
func (g *rig) pressOn(m conduittest.Sent, label, want string) conduittest.Sent {
	g.Helper()
	for _, row := range m.Buttons {
		for _, b := range row {
			if strings.Contains(b.Label, label) {
				g.press(b)
				next, _ := g.chat.Next(g.T, want)
				return next
			}
		}
	}
	g.Fatalf("there is no button %q in %+v", label, m.Buttons)
	return m
}

func (g *rig) command(text, want string) conduittest.Sent {
	g.Helper()
	g.must(g.router.Receive(g.Context(), conduit.Inbound{Origin: conduittest.From(home), Text: text}))
	answer, _ := g.chat.Next(g.T, want)
	return answer
}

func TestTheOwnersRulesAloneDecideWhatAlerts(t *testing.T) {
	g := newRig(t)
	const rule = "Always alert me about fraud warnings, cancelled flights and the school's list."
	g.must(os.WriteFile(g.Paths.MailRules(), []byte(rule), 0o600))
	answer, inputs := g.ask, ""
	g.ask = func(ctx context.Context, q claude.OneShot) (json.RawMessage, error) {
		conduittest.Holds(t, q.Instructions, rule)
		inputs += q.Input
		return answer(ctx, q)
	}
	alerting := func(category string) string {
		return fmt.Sprintf(`{"category":%q,"alert":true,"needs_action":false,"timing":"ordinary","reason":""}`, category)
	}
	fraud := g.deliver("fraud", alerting("Automated"), "Auto-Submitted: auto-generated")
	g.deliver("flight", alerting("Travel"), "Precedence: bulk")
	g.deliver("school", alerting("Newsletter"), "List-Id: <parents.school.example.org>", "To: other@example.org", "Cc: OWNER@example.com")
	g.deliver("a person whom the rules leave out", strings.Replace(urgentVerdict, `"alert":true`, `"alert":false`, 1))
	g.settle()
	g.wantSaid("fraud", "flight", "school")
	g.wantLabels(fraud, "Conduit/Actionable Conduit/Automated INBOX UNREAD")
	conduittest.Holds(t, inputs, "List: <parents.school.example.org>", "a list or a machine sent it. The owner is only in Cc.")
}

func TestRulesThatTheOwnerNeverEditedFollowTheDefault(t *testing.T) {
	t.Parallel()
	rules, err := ReadRules("testdata/former-rules.md")
	if err != nil || rules != defaultRules || !strings.Contains(rules, "fraud warning") {
		t.Errorf("the rules are %q (%v)", rules, err)
	}
}

func TestNoSenderCanFloodTheChatAndNoAlertIsLost(t *testing.T) {
	g := newRig(t)
	g.settings.AlertsPerHour, g.settings.AlertsPerSender = 4, 2
	from := func(name string, n int) {
		for i := range n {
			g.deliver(fmt.Sprint(name, " ", i), urgentVerdict, "From: "+name+"@example.org")
			g.settle()
		}
	}
	from("loud", maxInDigest+5)
	g.restart()
	g.settings.AlertsPerHour, g.settings.AlertsPerSender = 4, 2
	g.deliverSettled(withEvent(plainVerdict, "Visit", g.soon(3)))
	for _, name := range []string{"ann", "bob", "cat"} {
		from(name, 1)
	}
	g.wantSaid("loud 0", "loud 1", "Added to your calendar", "ann 0", "bob 0")
	g.pass(time.Hour + time.Minute)
	if digest := g.wantSaid("held back 19 mails")[0]; digest.Silent || !strings.Contains(digest.Body, "cat 0") {
		t.Errorf("the digest is %+v", digest)
	}
	from("loud", 1)
	g.pass(2 * time.Hour)
	g.wantSaid("Mail from")
}

func TestOffersToChangeAnEventCannotFloodTheChat(t *testing.T) {
	g := newRig(t)
	booked := g.book()
	g.settings.AlertsPerSender = 1
	for range 3 {
		g.deliverSettled(changing(plainVerdict, 1, true))
	}
	g.pass(time.Hour + time.Minute)
	g.wantSaid("Remove from", "moves or cancels an appointment")
	g.wantCalendar(booked)
}

func TestAnAlertsButtonsArchiveRemindAndMute(t *testing.T) {
	g := newRig(t)
	id := g.deliver("Contract", urgentVerdict, "From: Ann <Ann@example.org>")
	g.settle()
	alert := g.pressOn(g.wantSaid("Contract")[0], "Archive", "Archived")
	g.wantLabels(id, "Conduit/Actionable Conduit/Time-Sensitive Conduit/Work UNREAD")

	alert = g.pressOn(g.pressOn(g.pressOn(alert, "Remind", "Contract"), "Back", "Contract"), "Remind", "Contract")
	alert = g.pressOn(alert, "3 hours", "You get a reminder on")
	open, err := g.DB.OpenReminders()
	if err != nil || len(open) != 1 || !strings.Contains(open[0].Text, "Contract") || time.Until(open[0].NextAt).Round(time.Hour) != 3*time.Hour {
		t.Errorf("the reminders are %+v (%v)", open, err)
	}

	alert = g.pressOn(alert, "Mute", "no more alerts")
	conduittest.Holds(t, alert.Body, "Archived")
	muted := g.deliver("again", urgentVerdict, "From: Another name <ANN@example.org>")
	g.deliver("from another", urgentVerdict)
	g.settle()
	g.wantSaid("from another")
	g.wantLabels(muted, filedUrgent)
	g.command("/mail", "Muted: `ann@example.org`")
	g.pressOn(g.pressOn(alert, "Unmute", "Contract"), "Mute", "no more alerts")
	g.command("/mail unmute bob@example.org", "not muted")
	g.command("/mail Unmute <Ann@example.org>", "can alert you again")
	g.deliverSettled(urgentVerdict, "From: ann@example.org")
	g.wantSaid("Mail from")

	g.must(g.DB.Update(func(tx *store.Tx) error { return tx.PruneMails(googleKey, g.clock.Add(time.Hour), "") }))
	if toast := g.press(alert.Buttons[0][0]); !strings.Contains(toast+fmt.Sprint(g.said()), "too long ago") {
		t.Errorf("a tap on a forgotten mail gave %q", toast)
	}
}

func TestTheOwnerIsWarnedOnceBeforeASevenDayLoginEnds(t *testing.T) {
	g := newRig(t)
	warn := func(daysOn float64) {
		g.warnOfLoginExpiry(t.Context(), time.Now().Add(time.Duration(daysOn*24)*time.Hour))
	}
	warn(6.5)
	g.wantSaid()
	g.fake.LimitGrants(7 * 24 * time.Hour)
	for range 2 {
		g.fake.LogIn(g.Paths.GoogleLogin())
		g.settle()
		warn(5)
		g.wantSaid()
		warn(6.25)
		g.restart()
		warn(6.5)
		g.settle()
		warn(6.75)
		conduittest.Holds(t, g.wantSaid("Your Google login ends on")[0].Body, "`conduit google login`", "`conduit mail add`")
	}
}
