package conduit_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/conduittest"
	"conduit/conduit/features/commands"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

var seeds = flag.Int("seeds", 40, "how many worlds TestSimulation plays")

const (
	orderingsPerSeed = 50
	stepsPerOrdering = 5
)

// TestSimulation plays the owner against the real core, store and approvals, with a stand-in for
// Claude Code and a clock that moves only when everything waits. Each ordering is a few random
// steps, after which the audit checks that all has ended. The seed fixes the steps and their
// timing, but not the order of goroutines that run at the same instant.
func TestSimulation(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, seed)
				defer func() { w.shutDown() }()
				for range orderingsPerSeed {
					for range stepsPerOrdering {
						w.step()
						time.Sleep(w.someTime())
					}
					w.settle()
					if verdict := w.audit.verdict(); verdict != "" {
						t.Fatal(verdict)
					}
				}
			})
		})
	}
}

// world is one machine, on which daemons come and go.
type world struct {
	*testing.T
	setup    conduit.Setup
	audit    *audit
	chats    []store.Address
	messages int
	last     conduit.Inbound
	*daemon

	mu       sync.Mutex
	random   *rand.Rand
	children []*standIn
	outageTo time.Time
}

// daemon is one run of Conduit.
type daemon struct {
	conduittest.Core
	crashed  atomic.Bool
	shutDown func()
}

func newWorld(t *testing.T, seed uint64) *world {
	core := conduittest.NewCore(t, conduittest.Options{
		Settings: "[claude]\nhang_after = \"40s\"\n[approvals]\ntimeout = \"30s\"\n",
		Env:      func(env map[string]string) { env["CONDUIT_CLAUDE"] = "/bin/sh" }, // it must exist, and is never run
	})
	conduittest.Must(t, core.DB.Update(func(tx *store.Tx) error {
		return approval.AddRule(tx, &store.Rule{Effect: store.Deny, Text: "Bash(rm *)"})
	}))
	conduittest.Must(t, core.DB.Close())
	w := &world{
		T: t, setup: core.Setup, audit: newAudit(), random: rand.New(rand.NewPCG(seed, 1)),
		chats: []store.Address{{Channel: "test", Chat: "1"}, {Channel: "test", Chat: "1", Thread: "2"}},
	}
	w.boot()
	return w
}

func (w *world) boot() {
	d, setup := new(daemon), w.setup
	db, err := store.OpenScratch(setup.Paths.Database())
	conduittest.Must(w, err)
	setup.DB, setup.Log = db, slog.New(errorLog{slog.DiscardHandler, w.audit, &d.crashed})
	setup.StartChild = func(o claude.Options) (conduit.Child, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		child := newStandIn(o, w.audit, w.random.Uint64(), &d.crashed)
		w.children = append(w.children, child)
		return child, nil
	}
	d.Deps = conduit.NewDeps(setup)
	d.Router = conduit.New(d.Deps)
	commands.Wire(d.Router, d.Deps, commands.Options{})
	approval.Wire(d.Router, d.Deps, approval.NewRuleStore(setup.Paths.Home, nil))
	// These take their time as checkpoints do, so that the other steps can fall inside them.
	d.AddTurnHook(conduit.TurnHook{
		BeforeTool: func(context.Context, conduit.Work, store.ToolCall, bool) { time.Sleep(w.someTime()) },
		AfterTools: func(context.Context, conduit.Work) { time.Sleep(w.someTime()) },
	})
	d.AddChannel("test", network{world: w, crashed: &d.crashed}, outbox.Pace{StatusAfter: time.Second, StatusEvery: 3 * time.Second})
	d.Outbox.SetHome(w.chats[0])

	ctx, cancel := context.WithCancel(w.Context())
	started, ended := make(chan struct{}), make(chan error)
	d.AddService(func(context.Context) error {
		close(started)
		return nil
	})
	go func() { ended <- d.Run(ctx) }()
	select {
	case <-started:
	case err := <-ended:
		w.Fatalf("the daemon did not start: %v", err)
	}
	d.shutDown = func() {
		cancel()
		conduittest.Must(w, <-ended)
		_ = db.Close() // a crash has closed it already
	}
	w.daemon = d
}

func (w *world) pick(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.random.IntN(n)
}

func (w *world) someTime() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return someTime(w.random)
}

func (w *world) step() {
	plans := []string{
		planTalk, planTalk, planSlow, planDeaf, planAsk, planAsk, planAsk, planAsk, planAsk, planAsk, planFree, planFree, planBanned, planBackground,
		planFail, planLimit, planHang, planDie, planSkill, planBadSkill, planScarce, planForbidden, planPoison, planHalt, planBlank,
	}
	settings := []string{"/mode acceptEdits", "/mode default", "/model opus", "/model sonnet"}
	switch roll := w.pick(100); {
	case roll < 40:
		w.write(plans[w.pick(len(plans))])
	case roll < 66:
		w.tap()
	case roll < 70:
		w.command(settings[w.pick(len(settings))])
	case roll < 75:
		w.command("/stop")
	case roll < 79:
		w.command("/clear")
	case roll < 82:
		w.deliverAgain()
	case roll < 88:
		w.audit.record(nil, "the owner looks away")
		time.Sleep(time.Duration(25+w.pick(10)) * time.Second) // about when a card times out
	case roll < 92:
		w.killChild()
	case roll < 95:
		w.breakNetwork()
	case roll < 99:
		w.crash()
	default:
		w.audit.record(nil, "the daemon is restarted")
		w.shutDown()
		w.boot()
	}
}

func (w *world) write(plan string) {
	w.messages++
	id := fmt.Sprint("m", w.messages)
	w.send(id, id+":"+plan)
}

func (w *world) command(text string) {
	w.messages++
	w.send(fmt.Sprint("c", w.messages), text)
}

func (w *world) send(id, text string) {
	at := w.chats[w.pick(5)/4] // most go to one conversation, where they meet
	w.last = conduit.Inbound{Origin: conduittest.From(at), Message: id, Text: text}
	w.audit.ownerWrote(id, text)
	conduittest.Must(w, w.Receive(w.Context(), w.last))
}

func (w *world) deliverAgain() {
	if w.last.Keys != nil {
		w.audit.record(nil, "%s is delivered again", w.last.Message)
		conduittest.Must(w, w.Receive(w.Context(), w.last))
	}
}

func (w *world) tap() {
	messages := w.audit.recentlyTappable()
	if len(messages) == 0 {
		return
	}
	m := messages[w.pick(len(messages))]
	// Always… would save rules, which the audit does not follow.
	buttons := slices.DeleteFunc(slices.Concat(m.Buttons...), func(b store.Button) bool { return b.Label == "Always…" })
	button := buttons[w.pick(len(buttons))]
	w.audit.ownerTapped(m, button)
	_, err := w.Press(w.Context(), conduit.Tap{Origin: conduittest.From(m.at), Message: m.id, Data: button.Data})
	conduittest.Must(w, err)
}

func (w *world) killChild() {
	w.audit.record(nil, "the newest child is killed")
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.children) > 0 {
		w.children[len(w.children)-1].Stop()
	}
}

func (w *world) breakNetwork() {
	w.audit.record(nil, "the network fails")
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outageTo = time.Now().Add(10 * time.Second)
}

// crash cuts the daemon off from the chat, its tools and its database, wherever it has got to.
func (w *world) crash() {
	w.audit.record(nil, "the daemon crashes")
	w.crashed.Store(true)
	conduittest.Must(w, w.DB.Close())
	w.shutDown()
	w.boot()
}

// settle waits, with no help from the owner, until nothing is left to happen.
func (w *world) settle() {
	for waited := time.Duration(0); !w.isQuiet(); waited += 15 * time.Second {
		if waited > 30*time.Minute {
			w.audit.record(func() { w.audit.breach("work is still unfinished") }, "the owner gives up")
			return
		}
		time.Sleep(15 * time.Second)
	}
	conversations, err := w.DB.Conversations()
	conduittest.Must(w, err)
	var held []store.Input
	for _, c := range conversations {
		inputs, err := w.DB.Inputs(c.ID, store.Held)
		conduittest.Must(w, err)
		held = append(held, inputs...)
		w.checkSettings(c)
	}
	w.audit.checkEndings(held)
}

// checkSettings holds a conversation's child to the mode and the model that the owner was told of.
func (w *world) checkSettings(c store.Conversation) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, child := range w.children {
		if has, isLive := child.liveSettings(); isLive && child.session == c.Session && has != (standInSettings{w.Mode(c), c.Model}) {
			w.audit.record(func() { w.audit.breach("a child has %v, not %s and %q", has, w.Mode(c), c.Model) }, "the settings are compared")
		}
	}
}

func (w *world) isQuiet() bool {
	synctest.Wait()
	backlogs, err1 := w.DB.Backlogs()
	turns, err2 := w.DB.OpenTurns()
	undelivered, err3 := w.DB.ChatQueues()
	var slowActions []any
	conduittest.Must(w, errors.Join(err1, err2, err3, w.DB.Var("slow_actions", &slowActions)))
	return len(turns)+len(undelivered)+len(slowActions) == 0 && !slices.ContainsFunc(backlogs, func(b store.Backlog) bool { return b.Queued+b.Running > 0 })
}

// network is a daemon's way to the chats. A delivery arrives some time before it is confirmed.
type network struct {
	conduittest.Verbatim
	world   *world
	crashed *atomic.Bool
}

func (n network) Send(_ context.Context, d outbox.Delivery) (string, error) {
	n.world.mu.Lock()
	isDown := time.Now().Before(n.world.outageTo)
	n.world.mu.Unlock()
	if isDown || n.crashed.Load() {
		return "", errors.New("the network is down")
	}
	id, err := n.world.audit.delivered(d)
	time.Sleep(n.world.someTime() / 10)
	return id, err
}

// errorLog makes a breach of each error that a live daemon logs, such as a turn changing phase out of order.
type errorLog struct {
	slog.Handler
	audit   *audit
	crashed *atomic.Bool
}

func (l errorLog) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelError && !l.crashed.Load()
}

func (l errorLog) Handle(_ context.Context, r slog.Record) error {
	text := r.Message
	r.Attrs(func(a slog.Attr) bool {
		text += " " + a.String()
		return true
	})
	l.audit.record(func() { l.audit.breach("the daemon logged: %s", text) }, "the daemon logs %s", text)
	return nil
}
