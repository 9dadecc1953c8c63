package requests_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

const secret = "QQQQ_QQQQ_QQQQ"

var (
	home  = store.Address{Channel: "test", Chat: "home"}
	group = store.Address{Channel: "test", Chat: "group"}
)

// presenter shows a request's source and state.
type presenter struct{}

func (presenter) Draw(q store.Request) []outbox.Message {
	return []outbox.Message{{Text: md.Format("%s is %s", q.Source, q.State)}}
}

func (presenter) Reply(q *store.Request, _ int, words string) error {
	q.State, q.Decision = store.Denied, store.Decision{By: requests.ByOwner, Words: words}
	return nil
}

func (presenter) Resume(q store.Request) string { return "now " + string(q.State) }

type rig struct {
	*testing.T
	*requests.Requests
	db       *store.DB
	chat     conduittest.Chat
	quietEnd time.Time
	late     []string
	options  requests.Options
	stop     func()
}

func withRig(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		g := &rig{T: t, db: conduittest.NewDB(t)}
		renderer, log := md.NewRenderer(secret), slog.New(slog.DiscardHandler)
		out := outbox.New(g.db, renderer, log)
		out.AddChannel("test", &g.chat, outbox.Pace{})
		out.SetHome(home)
		defer out.Flush(time.Second)
		g.options = requests.Options{DB: g.db, Outbox: out, Renderer: renderer, Log: log, QuietUntil: func(time.Time) time.Time { return g.quietEnd }}
		g.start()
		defer func() { g.stop() }()
		test(g)
	})
}

// start does what a new daemon does, which knows only what the database holds.
func (g *rig) start() {
	g.Requests = requests.New(g.options)
	g.AddKind("", presenter{})
	g.OnLateAnswer(func(_ *store.Tx, _ store.Request, prompt string) error {
		g.late = append(g.late, prompt)
		return nil
	})
	conduittest.Must(g, g.db.Update(g.LapsePending))
	g.watch()
}

// watch has deadlines pass and cards ring, until stop.
func (g *rig) watch() {
	ctx, cancel := context.WithCancel(g.Context())
	ended := make(chan error)
	go func() { ended <- g.WatchDeadlines(ctx) }()
	g.stop = func() {
		cancel()
		conduittest.Must(g, <-ended)
	}
}

// open returns the request's id, and where it is sent once it has settled.
func (g *rig) open(q store.Request) (string, chan store.Request) {
	g.Helper()
	if q.To == nil {
		q.To = []store.Address{home}
	}
	settled := make(chan store.Request, 2)
	id, err := g.Open(q, func(q store.Request) { settled <- q })
	conduittest.Must(g, err)
	synctest.Wait()
	return id, settled
}

func (g *rig) reply(id, words string) error {
	defer synctest.Wait()
	return g.db.Update(func(tx *store.Tx) error { return g.Reply(tx, id, 0, words) })
}

func (g *rig) shows(want ...string) {
	g.Helper()
	var got []string
	for _, sent := range g.chat.Sent() {
		got = append(got, sent.To.Chat+": "+sent.Body)
	}
	if !slices.Equal(got, want) {
		g.Errorf("the chats show %q, not %q", got, want)
	}
}

func TestTheFirstAnswerWins(t *testing.T) {
	withRig(t, func(g *rig) {
		id, settled := g.open(store.Request{Source: "a", Deadline: time.Now().Add(time.Minute), AllowLate: true})
		conduittest.Must(t, g.reply(id, "first"))
		if err := g.reply(id, "second"); !errors.Is(err, requests.ErrSettled) {
			t.Errorf("a second answer gave %v", err)
		}
		time.Sleep(time.Hour)
		if q := <-settled; q.Decision.Words != "first" || len(settled) > 0 {
			t.Errorf("the caller heard %+v, and %d more", q, len(settled))
		}
		g.shows("home: a is pending", "home: a is denied")
	})
}

func TestAChangeThatShowsNothingNewSendsNothing(t *testing.T) {
	withRig(t, func(g *rig) {
		id, _ := g.open(store.Request{Source: "a"})
		conduittest.Must(t, g.db.Update(func(tx *store.Tx) error { return g.Change(tx, id, func(*store.Request) error { return nil }) }))
		synctest.Wait()
		g.shows("home: a is pending")
	})
}

func TestOnlyAConversationTakesUpALateAnswer(t *testing.T) {
	withRig(t, func(g *rig) {
		deadline := time.Now().Add(time.Minute)
		childs, childHears := g.open(store.Request{Conversation: 1, Deadline: deadline})
		scripts, scriptHears := g.open(store.Request{Deadline: deadline})
		if child, script := <-childHears, <-scriptHears; child.State != store.Lapsed || script.State != store.Withdrawn {
			t.Errorf("they timed out as %s and %s", child.State, script.State)
		}
		conduittest.Must(t, g.reply(childs, "no"))
		if err := g.reply(scripts, "no"); !errors.Is(err, requests.ErrSettled) || !slices.Equal(g.late, []string{"now denied"}) {
			t.Errorf("the script's gave %v, and the late answers are %q", err, g.late)
		}
	})
}

func TestAnUnattendedJobsCardWaitsOutTheQuietHoursInSilence(t *testing.T) {
	withRig(t, func(g *rig) {
		g.quietEnd = time.Now().Add(8 * time.Hour)
		_, settled := g.open(store.Request{Call: store.ToolCall{Job: "nightly"}, Deadline: time.Now().Add(time.Minute)})
		<-settled
		if late := time.Since(g.quietEnd); late != time.Minute || !g.chat.Sent()[0].Silent {
			t.Errorf("it timed out %s after the quiet hours, and its card is %+v", late, g.chat.Sent()[0])
		}
	})
}

func TestCardsKeepTheAudienceOfTheirRequest(t *testing.T) {
	withRig(t, func(g *rig) {
		g.chat.Share(group)
		for _, q := range []store.Request{{Source: "private"}, {Source: "public", Audience: store.Group}} {
			q.To = []store.Address{group}
			id, _ := g.open(q)
			conduittest.Must(t, g.reply(id, "no"))
		}
		g.shows("home: private is pending", "home: private is denied", "group: public is pending", "group: public is denied")
	})
}

func TestARequestWhoseCardCannotBeDeliveredIsDenied(t *testing.T) {
	withRig(t, func(g *rig) {
		g.chat.Share(home)
		if _, settled := g.open(store.Request{}); (<-settled).State != store.Denied {
			t.Error("it was not denied")
		}
	})
}

func TestTheDecisionLogHoldsNoPartOfASecret(t *testing.T) {
	withRig(t, func(g *rig) {
		input, err := json.Marshal(map[string]string{"command": strings.Repeat("x", 1992) + secret + " and more"})
		conduittest.Must(t, err)
		id, _ := g.open(store.Request{Source: secret, Call: store.ToolCall{Tool: "Bash", Input: input}})
		conduittest.Must(t, g.reply(id, "no"))
		logged, err := g.db.Decisions(1)
		conduittest.Must(t, err)
		conduittest.Holds(t, logged[0].Summary, "xxx"+md.Blanked+"…")
		conduittest.Lacks(t, logged[0].Summary+logged[0].Source, "QQ")
	})
}
