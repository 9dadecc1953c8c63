package websocket_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	ws "github.com/coder/websocket"

	"conduit/channels/websocket"
	"conduit/channels/websocket/protocol"
	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

func TestOnlyTheTokenOpensAChat(t *testing.T) {
	g := newRig(t)
	g.post(outbox.Message{Text: md.Format("private")})
	token := g.channel.Token()
	for name, first := range map[string]any{
		"no token":           protocol.In{Type: protocol.Auth},
		"half the token":     protocol.In{Type: protocol.Auth, Token: token[:len(token)/2]},
		"a message":          protocol.In{Type: protocol.Message, Token: token, Text: "hello"},
		"no object":          "auth",
		"too much":           protocol.In{Type: protocol.Auth, Token: strings.Repeat("x", 5000)},
		"a reserved name":    protocol.In{Type: protocol.Auth, Token: token, UserID: "#1"},
		"a name with escape": protocol.In{Type: protocol.Auth, Token: token, UserID: "a\x1b[2J"},
		"no Telegram":        protocol.In{Type: protocol.Auth, Token: token, Attach: protocol.AttachHome},
	} {
		c := g.dial()
		c.send(first)
		if code, said := c.closed(); code != protocol.CloseRefused || len(said) != 1 || said[0].Type != protocol.AuthFail {
			t.Errorf("%s: closed with %d after %+v", name, code, said)
		}
	}
	g.join(protocol.In{}).expect(protocol.Notice, "private")
}

func TestAGeneratedTokenIsKeptAndNeverReachesClaude(t *testing.T) {
	g := newRig(t)
	deps := conduit.NewDeps(g.core.Setup)
	again, err := websocket.New(conduit.New(deps), deps, websocket.Options{})
	g.must(err)
	if again.Token() != g.channel.Token() || len(again.Token()) < 26 {
		t.Errorf("the token was %q, then %q", g.channel.Token(), again.Token())
	}
	c := g.join(protocol.In{})
	c.send(protocol.In{Type: protocol.Message, Text: g.channel.Token()})
	c.expect(protocol.Result, "‹secret›: 12")
}

func TestTheAckSaysWhetherAMessageHeldASecret(t *testing.T) {
	g := newRig(t)
	c := g.join(protocol.In{})
	for text, want := range map[string]bool{"hello": false, "it is " + g.channel.Token(): true} {
		c.send(protocol.In{Type: protocol.Message, Text: text})
		if c.await(protocol.Ack).Redacted != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestASilentSocketIsClosed(t *testing.T) {
	g := newRig(t, func(o *websocket.Options) { o.AuthWithin = time.Millisecond })
	if code, _ := g.dial().closed(); code != protocol.CloseRefused {
		t.Errorf("closed with %d", code)
	}
}

func TestOnlyOwnPagesMayConnect(t *testing.T) {
	g := newRig(t)
	for _, c := range []struct {
		origin, host string
		want         int
	}{
		{g.url, "", http.StatusSwitchingProtocols},
		{"https://conduit.example.com", "conduit.example.com", http.StatusSwitchingProtocols},
		{"", "edge.example.com", http.StatusSwitchingProtocols},
		{"https://example.com", "", http.StatusForbidden},
		{"null", "", http.StatusForbidden},
		{"http://127.0.0.1:1", "", http.StatusForbidden},
		{"http://rebound.example.com", "rebound.example.com", http.StatusForbidden},
	} {
		conn, resp, err := ws.Dial(t.Context(), g.url, &ws.DialOptions{Host: c.host, HTTPHeader: http.Header{"Origin": {c.origin}}}) //nolint:bodyclose // Dial closes it
		if err == nil {
			g.must(conn.CloseNow())
		}
		if resp == nil || resp.StatusCode != c.want {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestANewerClientReplacesTheOlderButAScriptDoesNot(t *testing.T) {
	g := newRig(t)
	first := g.join(protocol.In{UserID: "Desk "})
	script := g.join(protocol.In{UserID: "desk", Thread: "a"})
	first.send(protocol.In{Type: protocol.Message, Text: "mine"})
	first.expect(protocol.Result, "mine: 4")
	script.send(protocol.In{Type: protocol.Message, Text: "script"})
	script.expect(protocol.Result, "script: 6")
	first.expect(protocol.Result, "script: 6")

	g.join(protocol.In{UserID: "desk"})
	if code, _ := first.closed(); code != protocol.CloseReplaced {
		t.Errorf("closed with %d", code)
	}
}

func TestNoSecretReachesAClient(t *testing.T) {
	const token = "a_made_up*token_for_this"
	g := newRig(t, func(o *websocket.Options) { o.Token = token })
	c := g.join(protocol.In{})
	g.post(outbox.Message{Text: md.Join(" ", md.Markdown(token), md.Text(token)), Kind: store.Card, File: &store.File{Data: []byte(token)}})
	c.expect(protocol.Request, "‹secret› ‹secret›")
	if file := c.await(protocol.Request).File; string(file.Data) != "‹secret›" {
		t.Errorf("a file holds %q", file.Data)
	}
}

func TestASecretInATitleIsBlankedBeforeTheListOfChoicesCutsIt(t *testing.T) {
	g := newRig(t)
	g.core.Outbox.SetHome(store.Address{Channel: "phone", Chat: "1"})
	token := g.channel.Token()
	_, err := g.core.Conversations.At(conduit.Origin{From: store.Address{Channel: "phone", Chat: "2"}, Title: strings.Repeat("x", 60) + token})
	g.must(err)
	c := g.dial()
	c.send(protocol.In{Type: protocol.Auth, Token: token, Attach: "nothing"})
	choices := c.await(protocol.AuthFail).Text
	conduittest.Holds(t, choices, "x‹secret›")
	conduittest.Lacks(t, choices, token[:8])
}
