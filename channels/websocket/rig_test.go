package websocket_test

import (
	"context"
	"net"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	ws "github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"conduit/channels/websocket"
	"conduit/channels/websocket/protocol"
	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// rig is the channel on a real router and database. In place of Claude, a reply handler
// answers each message with its start and its size.
type rig struct {
	*testing.T
	core    conduittest.Core
	channel *websocket.Channel
	url     string
	phone   conduittest.Chat // the owner's private chat
}

func newRig(t *testing.T, change ...func(*websocket.Options)) *rig {
	t.Parallel()
	g := &rig{T: t, core: conduittest.NewCore(t, conduittest.Options{})}
	options := websocket.Options{PublicAddress: func() string { return "https://conduit.example.com" }, AuthWithin: time.Minute, WithoutTags: strings.NewReplacer("<tag>", "").Replace}
	options.Commands = g.core.Commands
	for _, f := range change {
		f(&options)
	}
	var err error
	g.channel, err = websocket.New(g.core.Router, g.core.Deps, options)
	g.must(err)
	g.core.AddChannel(websocket.Name, g.channel, websocket.Pace())
	g.core.AddChannel("phone", &g.phone, outbox.Pace{})
	g.core.Requests.AddKind("test", presenter{})
	g.core.AddReply(conduit.Reply{Name: conduit.NoReply, Run: func(_ context.Context, a *conduit.Action) error {
		a.Say(outbox.Message{Text: md.Format("%.40s: %d", a.Words, len(a.Words)), Kind: store.Answer})
		return nil
	}})

	server := httptest.NewUnstartedServer(g.channel)
	server.Config.BaseContext = func(net.Listener) context.Context { return t.Context() }
	t.Cleanup(server.Close)
	conduittest.Run(t, g.core.Router)
	server.Start()
	g.url = server.URL
	return g
}

func (g *rig) must(err error) {
	g.Helper()
	conduittest.Must(g.T, err)
}

// post queues a message, as a feature would.
func (g *rig) post(m outbox.Message) {
	g.Helper()
	g.must(g.core.DB.Update(func(tx *store.Tx) error { return g.core.Outbox.Send(tx, websocket.Address("main"), m) }))
}

// deliver is the outbox's own call, so the entry is stored when it returns.
func (g *rig) deliver(d outbox.Delivery) string {
	g.Helper()
	d.To = websocket.Address("main")
	id, err := g.channel.Send(g.Context(), d)
	g.must(err)
	return id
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
	c.send(auth)
	if c.next().Type != protocol.AuthOK {
		g.Fatalf("%+v was refused", auth)
	}
	return c
}

func (c client) send(v any) {
	c.Helper()
	c.must(wsjson.Write(c.Context(), c.conn, v))
}

func (c client) read() (out protocol.Out, err error) {
	ctx, cancel := context.WithTimeout(c.Context(), conduittest.Patience)
	defer cancel()
	err = wsjson.Read(ctx, c.conn, &out)
	return out, err
}

func (c client) next() protocol.Out {
	c.Helper()
	for {
		out, err := c.read()
		c.must(err)
		if out.Type != protocol.Ping {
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

type presenter struct{}

func (presenter) Draw(q store.Request) []outbox.Message {
	return []outbox.Message{{Text: md.Text(q.Source), Buttons: outbox.Row(outbox.NewButton("Allow", "test", q.ID))}}
}

func (presenter) Reply(*store.Request, int, string) error { return nil }

func (presenter) Resume(store.Request) string { return "" }
