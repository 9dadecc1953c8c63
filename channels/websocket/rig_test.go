package websocket_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	ws "github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"conduit/channels/websocket"
	"conduit/channels/websocket/protocol"
	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/store"
)

// rig is the channel on a real router and database. In place of Claude, an intercept
// answers each message with its start and its size.
type rig struct {
	*testing.T
	router  *conduit.Router
	channel *websocket.Channel
	url     string
	phone   chan conduit.Delivery
}

func newRig(t *testing.T, change ...func(*websocket.Options)) *rig {
	t.Parallel()
	g := &rig{T: t, phone: make(chan conduit.Delivery, 100)}
	home := t.TempDir()
	paths := config.Paths{Home: home, ConfigDir: home, StateDir: home}
	env := map[string]string{"CONDUIT_CLAUDE": filepath.Join(home, "no-claude")}
	settings, err := config.Load(paths, func(name string) string { return env[name] })
	g.must(err)
	db, err := store.Open(paths.Database())
	g.must(err)
	t.Cleanup(func() { db.Close() })
	g.router = conduit.New(conduit.Setup{DB: db, Config: settings, Paths: paths, Log: slog.New(slog.DiscardHandler)})
	options := websocket.Options{PublicAddress: func() string { return "https://conduit.example.com" }, AuthWithin: time.Minute, WithoutTags: strings.NewReplacer("<tag>", "").Replace}
	for _, f := range change {
		f(&options)
	}
	g.channel, err = websocket.New(g.router, options)
	g.must(err)
	g.router.AddChannel(websocket.Name, g.channel, websocket.Pace())
	g.router.AddChannel("phone", phone{g.channel, g.phone}, conduit.Pace{})
	g.router.Requests.AddKind("test", presenter{})
	g.router.AddIntercept(func(_ context.Context, a *conduit.Action) error {
		a.Say(conduit.Message{Text: fmt.Sprintf("%.40s: %d", a.Words, len(a.Words)), Kind: store.Answer})
		return nil
	})

	server := httptest.NewUnstartedServer(g.channel)
	server.Config.BaseContext = func(net.Listener) context.Context { return t.Context() }
	serving, done := make(chan struct{}), make(chan error)
	g.router.AddService(func(context.Context) error { close(serving); return nil })
	go func() { done <- g.router.Run(t.Context()) }()
	<-serving
	server.Start()
	g.url = server.URL
	t.Cleanup(func() {
		g.must(<-done)
		server.Close()
	})
	return g
}

func (g *rig) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

// post queues a message, as a feature would.
func (g *rig) post(chat string, m conduit.Message) {
	g.Helper()
	g.must(g.router.Update(func(tx *store.Tx) error { return g.router.Outbox.Send(tx, websocket.Address(chat), m) }))
}

// deliver is the outbox's own call, so the entry is stored when it returns.
func (g *rig) deliver(d conduit.Delivery) string {
	g.Helper()
	d.To = websocket.Address("main")
	id, err := g.channel.Send(g.Context(), d)
	g.must(err)
	return id
}

func (g *rig) until(what string, done func() bool) {
	g.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			g.Fatalf("gave up waiting for %s", what)
		}
	}
}

type client struct {
	*rig
	conn *ws.Conn
}

func (g *rig) dial() client {
	g.Helper()
	conn, _, err := ws.Dial(g.Context(), g.url, nil) //nolint:bodyclose // Dial closes it
	g.must(err)
	conn.SetReadLimit(-1)
	g.Cleanup(func() { _ = conn.CloseNow() })
	return client{g, conn}
}

func (g *rig) join(auth protocol.In) client {
	g.Helper()
	c := g.dial()
	auth.Type, auth.Token = protocol.Auth, g.channel.Token()
	if c.send(auth); c.next().Type != protocol.AuthOK {
		g.Fatalf("%+v was refused", auth)
	}
	return c
}

func (c client) send(v any) {
	c.Helper()
	c.must(wsjson.Write(c.Context(), c.conn, v))
}

func (c client) read() (out protocol.Out, err error) {
	ctx, cancel := context.WithTimeout(c.Context(), time.Minute)
	defer cancel()
	err = wsjson.Read(ctx, c.conn, &out)
	return out, err
}

func (c client) next() protocol.Out {
	c.Helper()
	for {
		out, err := c.read()
		if c.must(err); out.Type != protocol.Ping {
			return out
		}
	}
}

func (c client) await(kind string) protocol.Out {
	c.Helper()
	for {
		if out := c.next(); out.Type == kind {
			return out
		}
	}
}

// expect fails unless the next message of a type has this text.
func (c client) expect(kind, text string) protocol.Out {
	c.Helper()
	out := c.await(kind)
	if out.Text != text {
		c.Fatalf("got the %s %.100q, want %q", kind, out.Text, text)
	}
	return out
}

// closed returns the close code, and all that came before it.
func (c client) closed() (ws.StatusCode, []protocol.Out) {
	var before []protocol.Out
	for {
		out, err := c.read()
		if err != nil {
			return ws.CloseStatus(err), before
		}
		before = append(before, out)
	}
}

// phone stands for the owner's private chat.
type phone struct {
	conduit.Channel
	got chan conduit.Delivery
}

func (phone) Receive(context.Context) error { return nil }

func (p phone) Send(_ context.Context, d conduit.Delivery) (string, error) {
	p.got <- d
	return fmt.Sprint(d.Row), nil
}

type presenter struct{}

func (presenter) Draw(q store.Request) []conduit.Message {
	return []conduit.Message{{Text: q.Source, Buttons: conduit.Row(conduit.Button("Allow", "test", q.ID))}}
}

func (presenter) Reply(*store.Request, int, string) error { return nil }

func (presenter) Resume(store.Request) string { return "" }
