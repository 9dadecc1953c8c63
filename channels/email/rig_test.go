package email

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/channels/email/googletest"
	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/conduit/features/files"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// rig is a running router with a triage that the test steps, on a clock of its own.
// Unless useClaude is called, a mail's body is taken for the model's answer.
type rig struct {
	*testing.T
	*Triage
	service  *Service
	router   *conduit.Router
	reminded []string
	fake     *googletest.Server
	model    *claudetest.API
	began    time.Time
	clock    time.Time
	asked    int
	chat     conduittest.Chat
}

var home = store.Address{Channel: "test", Chat: "1"}

const (
	plainVerdict  = `{"category":"Shopping","alert":false,"needs_action":false,"timing":"fyi","reason":""}`
	urgentVerdict = `{"category":"Work","alert":true,"needs_action":true,"timing":"time-sensitive","reason":"Wants an answer."}`
)

func withEvent(verdict, title, start string) string {
	return fmt.Sprintf(`%s,"event":{"title":%q,"start":%q}}`, strings.TrimSuffix(verdict, "}"), title, start)
}

// soon is a date some days after the test began, so that it stays the same past midnight.
func (g *rig) soon(days int) string { return g.began.AddDate(0, 0, days).Format(time.DateOnly) }

func newRig(t *testing.T, settings ...string) *rig {
	g := newUnpairedRig(t, claudetest.Subscription, settings...)
	g.Outbox.SetHome(home) // any sooner, and the router would start a Claude Code for it
	return g
}

// newLoggedOutRig has a Claude Code whose environment holds no login.
func newLoggedOutRig(t *testing.T) *rig {
	g := newUnpairedRig(t, func(env map[string]string) { delete(env, "ANTHROPIC_API_KEY") })
	g.Outbox.SetHome(home)
	return g
}

func newUnpairedRig(t *testing.T, logIn func(env map[string]string), settings ...string) *rig {
	t.Parallel()
	now := time.Now()
	g := &rig{T: t, fake: googletest.New(t), model: claudetest.New(t), began: now, clock: now}
	r := conduittest.NewCore(t, conduittest.Options{
		Model: g.model, Settings: "timezone = 'Europe/Berlin'\n[google]\n" + strings.Join(settings, "\n") + "\n[mail]\nalerts_per_hour = 1000\nalerts_per_sender = 1000",
		Env: func(env map[string]string) {
			logIn(env)
			env["CONDUIT_GOOGLE_URL"] = g.fake.URL
		},
	})
	g.fake.LogIn(r.Paths.GoogleLogin())
	r.AddChannel(home.Channel, &g.chat, outbox.Pace{StatusAfter: time.Hour})
	g.router = r.Router
	deps := *r.Deps // a copy, so that a test can change the settings while the router reads its own
	g.service = newService(&deps, r.Conversations, Options{Reminders: reminders{g}, Files: files.NewAccess(r.Deps, files.Options{Guard: guard})})
	g.restart()
	g.service.addHandlers(g.router)
	t.Cleanup(g.closeAccounts)
	conduittest.Run(t, g.router)
	g.settle()
	return g
}

// reminders stands in for the scheduler.
type reminders struct{ g *rig }

func (reminders) RemindAt(tx *store.Tx, in store.MadeIn, text string, at time.Time) error {
	return tx.AddReminder(&store.Reminder{Text: text, MadeIn: in, NextAt: at})
}

func (r reminders) Remind(_ *store.Tx, _ store.Address, text string) error {
	r.g.reminded = append(r.g.reminded, text)
	return nil
}

func guard(_ conduit.Caller, path string) (string, error) {
	if strings.Contains(path, "denied") {
		return "", errors.New("a rule denies it")
	}
	return "", nil
}

func (g *rig) closeAccounts() {
	for _, a := range g.service.accounts.list() {
		a.close()
	}
}

// restart opens the accounts anew, so that they know only what is on the disk. The rig steps the last of them.
func (g *rig) restart() {
	g.closeAccounts()
	g.service.accounts.replace(nil, nil)
	g.must(g.service.Reload())
	all := g.service.accounts.list()
	g.Triage = all[len(all)-1].triage
	g.now = func() time.Time { return g.clock }
	g.ask = func(_ context.Context, q claude.OneShot) (json.RawMessage, error) {
		if q.Input == harmlessMail {
			return json.RawMessage(plainVerdict), nil
		}
		g.asked++
		return regexp.MustCompile(`\{.*\}`).Find([]byte(q.Input)), nil
	}
}

func (g *rig) calendarTools() calendarTools {
	return calendarTools{g.service.accounts, g.Config.Timezone, g.Renderer}
}

func (g *rig) useClaude() { g.ask = g.router.Conversations.AskOnce }

func (g *rig) must(err error) {
	g.Helper()
	conduittest.Must(g.T, err)
}

// pass works for a length of the rig's time.
func (g *rig) pass(d time.Duration) {
	g.pollAt = time.Time{}
	for end := g.clock.Add(d); g.clock.Before(end); {
		g.clock = g.clock.Add(g.step(g.Context()))
	}
}

// settle works until no mail waits.
func (g *rig) settle() {
	g.Helper()
	g.pollAt = time.Time{}
	for end := g.clock.Add(6 * time.Hour); g.clock.Before(end); {
		wait := g.step(g.Context())
		if wait > 0 && g.server.cause == nil && !g.waiting() {
			return
		}
		g.clock = g.clock.Add(wait)
	}
	g.Fatalf("mail still waits: %v", g.shown.Load().problems)
}

func (g *rig) waiting() bool {
	open, err := g.DB.HasOpenMail(g.account.key, "")
	g.must(err)
	return open
}

// deliver has a mail arrive a second later, by the rig's clock.
func (g *rig) deliver(subject, body string, headers ...string) string {
	g.clock = g.clock.Add(time.Second)
	return g.fake.Store(googletest.Mail{Raw: googletest.Plain(subject, body, headers...), At: g.clock})
}

func (g *rig) wantLabels(id, want string) {
	g.Helper()
	if got := g.fake.Labels(id); got != want {
		g.Errorf("the labels are %q, want %q", got, want)
	}
}

// said gives what the owner has been told since the last call.
func (g *rig) said() []conduittest.Sent {
	g.Helper()
	mark := store.NewID()
	g.must(g.DB.Update(func(tx *store.Tx) error { return g.Outbox.Tell(tx, outbox.Message{Text: md.Text(mark)}) }))
	_, before := g.chat.Next(g.T, mark)
	return before
}

// wantSaid checks that each text is in one message, and that there are no more.
func (g *rig) wantSaid(texts ...string) []conduittest.Sent {
	g.Helper()
	parts := g.said()
	if !slices.EqualFunc(parts, texts, func(p conduittest.Sent, text string) bool { return strings.Contains(p.Body, text) }) {
		g.Fatalf("the owner was told %+v, want %q", parts, texts)
	}
	return parts
}

func (g *rig) press(b store.Button) string {
	g.Helper()
	toast, err := g.router.Press(g.Context(), conduit.Tap{Origin: conduittest.From(home), Data: b.Data})
	g.must(err)
	return toast
}
