package views

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/git"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	botToken = "7000000001:AAFakeTokenForTestsOnly_0123456789x"
	owner    = 42
	public   = "https://views.example.com"
)

var (
	private  = store.Address{Channel: "phone", Chat: "42"}
	group    = store.Address{Channel: "phone", Chat: "-7"}
	solo     = store.Address{Channel: "phone", Chat: "-8"} // a group that the owner is alone in, at first
	terminal = store.Address{Channel: "terminal", Chat: "main"}
)

// rig is views on a real router and database, with channels that only record. It never
// starts Claude.
type rig struct {
	testing.TB
	*Views
	router   *conduit.Router
	address  string
	ahead    atomic.Int64 // how far the clock has been put forward
	routes   *http.ServeMux
	lastTurn git.Range

	mu     sync.Mutex
	chat   []message
	joined []store.Address // the chats that others can read
}

// message is one that a chat shows.
type message struct {
	store.Part
	id string
	to store.Address
}

func (m message) labels() (labels []string) {
	for _, b := range slices.Concat(m.Buttons...) {
		labels = append(labels, b.Label)
	}
	return labels
}

func newRig(t testing.TB, settings ...string) *rig {
	g := &rig{TB: t, routes: http.NewServeMux(), joined: []store.Address{group}}
	folder := filepath.Join(t.TempDir(), "shop")
	conduittest.Must(t, os.Mkdir(folder, 0o700))
	core := conduittest.NewCore(t, conduittest.Options{Settings: strings.Join(settings, "\n"), Env: func(env map[string]string) {
		env["TELEGRAM_BOT_TOKEN"], env["CONDUIT_WORKDIR"], env["PATH"] = botToken, folder, os.Getenv("PATH")
	}})
	router := core.Router
	router.AddChannel(private.Channel, recorder{g: g}, outbox.Pace{StatusAfter: time.Hour})
	router.AddChannel(terminal.Channel, recorder{g: g}, outbox.Pace{StatusAfter: time.Hour})
	core.Outbox.SetHome(private)
	g.router = router
	g.Views = Wire(router, core.Deps, Options{
		Channel: private.Channel, BotToken: botToken, Address: func() string { return g.address },
		Fits:    func(markdown string) bool { return len(markdown) <= 4000 },
		MayRead: func(string, string) bool { return true },
		LastTurn: func(context.Context, store.Conversation) (git.Range, string, error) {
			if g.lastTurn.Repo == nil {
				return git.Range{}, "", errors.New("no turn has changed a file here")
			}
			return g.lastTurn, g.Config.Claude.Workdir, nil
		},
	})
	g.now = func() time.Time { return time.Now().Add(time.Duration(g.ahead.Load())) }
	g.routes.HandleFunc("GET /view/{id}", g.ServePage)
	g.routes.HandleFunc("POST /api/action", g.ServeAction)

	// A turn goes no further than this, so that its input can be read from the inbox.
	router.AddPromptSource(conduit.PromptSource{InShared: true, Prepare: func(context.Context, *conduit.Prompt) error {
		<-t.Context().Done()
		return context.Canceled
	}})
	conduittest.Run(t, router)
	return g
}

func (g *rig) must(err error) {
	g.Helper()
	conduittest.Must(g.TB, err)
}

// join lets others read a chat. The router finds out with the next message to or from it.
func (g *rig) join(chat store.Address) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.joined = append(g.joined, chat)
}

func (g *rig) readers(chat store.Address) store.Audience {
	g.mu.Lock()
	defer g.mu.Unlock()
	if slices.Contains(g.joined, chat) {
		return store.Group
	}
	return store.Owner
}

func (g *rig) origin(at store.Address) conduit.Origin {
	o := conduittest.From(at)
	o.Audience = g.readers(at)
	return o
}

func (g *rig) conversation(at store.Address) int64 {
	g.Helper()
	c, err := g.router.Conversations.At(g.origin(at))
	g.must(err)
	return c.ID
}

// shown waits for the outbox to empty, and returns the chat.
func (g *rig) shown() []message {
	g.Helper()
	conduittest.Flush(g.TB, g.DB)
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.chat)
}

// during returns the messages that act adds.
func (g *rig) during(act func()) []message {
	g.Helper()
	before := g.shown()
	act()
	return slices.DeleteFunc(g.shown(), func(m message) bool {
		return slices.ContainsFunc(before, func(old message) bool { return old.id == m.id })
	})
}

func (g *rig) latest(m message) message {
	g.Helper()
	chat := g.shown()
	i := slices.IndexFunc(chat, func(now message) bool { return now.id == m.id })
	if i < 0 {
		return message{}
	}
	return chat[i]
}

func (g *rig) send(to store.Address, m outbox.Message) []message {
	g.Helper()
	m.Reply.Conversation = g.conversation(to)
	return g.during(func() {
		g.must(g.DB.Update(func(tx *store.Tx) error { return g.router.Output.Send(tx, to, m) }))
	})
}

// reply is Claude answering in the private chat.
func (g *rig) reply(text string) []message {
	g.Helper()
	return g.send(private, outbox.Message{Text: md.Markdown(text), Kind: store.Answer})
}

func (g *rig) say(at store.Address, text, replyTo string) []message {
	g.Helper()
	return g.during(func() {
		g.must(g.router.Receive(g.Context(), conduit.Inbound{Origin: g.origin(at), Text: text, Message: store.NewID(), ReplyTo: replyTo}))
	})
}

func (g *rig) button(m message, label string) store.Button {
	g.Helper()
	button, ok := conduittest.Button(m.Part, label)
	if !ok {
		g.Fatalf("no %q among %q", label, m.labels())
	}
	return button
}

func (g *rig) tap(m message, label string) (added []message, toast string) {
	g.Helper()
	return g.tapData(m, g.button(m, label).Data)
}

func (g *rig) tapData(m message, data string) (added []message, toast string) {
	g.Helper()
	added = g.during(func() {
		var err error
		toast, err = g.router.Press(g.Context(), conduit.Tap{Origin: g.origin(m.to), Message: m.id, Data: data})
		g.must(err)
	})
	return added, toast
}

// viewID reads the id from a message's link.
func (g *rig) viewID(m message) string {
	g.Helper()
	return strings.TrimPrefix(g.button(m, "Open").URL, public+"/view/")
}

// inputs is what a conversation has been given.
func (g *rig) inputs(at store.Address) (all []store.Input) {
	g.Helper()
	id := g.conversation(at)
	// One transaction, since the conversation's loop moves inputs from state to state.
	g.must(g.DB.Update(func(tx *store.Tx) error {
		for _, state := range []store.InputState{store.Done, store.Held, store.Running, store.Queued} {
			inputs, err := tx.Inputs(id, state)
			if err != nil {
				return err
			}
			all = append(all, inputs...)
		}
		return nil
	}))
	return all
}

// answered fails unless the private chat has had just one input, which holds every piece.
func (g *rig) answered(pieces ...string) store.Input {
	g.Helper()
	inputs := g.inputs(private)
	if len(inputs) != 1 {
		g.Fatalf("the inputs are %+v", inputs)
	}
	g.holds(inputs[0].Text, pieces...)
	return inputs[0]
}

func (g *rig) unanswered() {
	g.Helper()
	if inputs := g.inputs(private); len(inputs) > 0 {
		g.Fatalf("Claude was given %+v", inputs)
	}
}

func (g *rig) holds(text string, pieces ...string) {
	g.Helper()
	conduittest.Holds(g.TB, text, pieces...)
}

func (g *rig) request(method, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	g.routes.ServeHTTP(w, httptest.NewRequest(method, path, strings.NewReader(body)))
	return w
}

func (g *rig) post(id, initData string, answer map[string][]string) int {
	body, _ := json.Marshal(submission{id, answer, initData})
	return g.request(http.MethodPost, "/api/action", string(body)).Code
}

// launchData is initData as Telegram documents it.
func launchData(token string, user int64, at time.Time) string {
	date, who := fmt.Sprint(at.Unix()), fmt.Sprintf(`{"id":%d,"first_name":"Zoë & co"}`, user)
	key := hmac.New(sha256.New, []byte("WebAppData"))
	key.Write([]byte(token))
	mac := hmac.New(sha256.New, key.Sum(nil))
	fmt.Fprintf(mac, "auth_date=%s\nquery_id=Q\nsignature=S\nuser=%s", date, who)
	return url.Values{"user": {who}, "auth_date": {date}, "query_id": {"Q"}, "signature": {"S"}, "hash": {fmt.Sprintf("%x", mac.Sum(nil))}}.Encode()
}

// recorder keeps the chat as it stands, and refuses what Telegram would.
type recorder struct {
	conduittest.Verbatim
	g *rig
}

func (r recorder) Audience(_ context.Context, chat store.Address) (store.Audience, error) {
	return r.g.readers(chat), nil
}

func (r recorder) Send(_ context.Context, d outbox.Delivery) (string, error) {
	g := r.g
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, b := range slices.Concat(d.Part.Buttons...) {
		if len(b.Data) > 64 {
			g.Errorf("Telegram would refuse the data %q", b.Data)
		}
	}
	i := slices.IndexFunc(g.chat, func(m message) bool { return m.id == d.Message })
	switch {
	case d.Row == 0 && (d.Op != outbox.Show || i < 0): // progress
	case d.Message == "":
		g.chat = append(g.chat, message{d.Part, fmt.Sprint(d.Row), d.To})
		return fmt.Sprint(d.Row), nil
	case i < 0:
		return "", outbox.ErrGone
	case d.Op == outbox.Remove:
		g.chat = slices.Delete(g.chat, i, i+1)
	case d.Part.Body == "":
		g.chat[i].Buttons = d.Part.Buttons
	default:
		g.chat[i].Part = d.Part
	}
	return d.Message, nil
}
