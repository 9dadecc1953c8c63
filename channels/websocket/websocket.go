// Package websocket is the channel behind /ws. Whatever is said in one of its chats is
// appended to a stored transcript, and each client reads that at its own pace, so an
// absent or slow client loses nothing and holds up nobody. docs/protocol.md has the messages.
package websocket

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"conduit/conduit"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// Name is the Channel of this package's addresses.
const Name = "terminal"

const tokenVar = "chat.token"

// Pace is quick enough for text to appear as it is written.
func Pace() outbox.Pace { return outbox.Pace{StatusEvery: 50 * time.Millisecond} }

// Address is the chat that a client reaches under a name.
func Address(name string) store.Address { return store.Address{Channel: Name, Chat: name} }

// IsScript says whether an address is a script's, which has a thread of its own.
func IsScript(at store.Address) bool { return at.Channel == Name && at.Thread != "" }

// Options are what a Channel needs besides its router.
type Options struct {
	Token         string        // generated and kept, if empty
	PublicAddress func() string // the one named site whose pages may connect, or empty
	// Commands lists the chat commands in the order in which a client offers them.
	Commands func() []conduit.Command
	// WithoutTags takes the buttons and forms out of an answer that was given in another chat.
	WithoutTags func(string) string
	AuthWithin  time.Duration // how long a socket may stay unauthenticated
	// Grace is how long a chat's client may be away before its requests go to the owner's
	// private chat. It covers a reconnection.
	Grace time.Duration
}

// Channel serves /ws.
type Channel struct {
	*conduit.Deps
	router  *conduit.Router
	options Options
	started time.Time
	changed chan struct{} // a card or a client has come or gone

	mu       sync.Mutex
	closed   bool
	sessions map[*session]bool
	leftAt   map[string]time.Time // by chat, for no longer than the grace
	turns    []liveTurn           // oldest first
	serving  sync.WaitGroup
}

// New makes the channel, and a token if there is none yet.
func New(r *conduit.Router, d *conduit.Deps, o Options) (*Channel, error) {
	if o.Token == "" {
		if err := d.DB.Var(tokenVar, &o.Token); err != nil {
			return nil, err
		}
	}
	if o.Token == "" {
		o.Token = rand.Text()
		if err := d.DB.Update(func(tx *store.Tx) error { return tx.SetVar(tokenVar, o.Token) }); err != nil {
			return nil, err
		}
	}
	d.Renderer.AddSecrets(o.Token)
	c := &Channel{
		Deps: d, router: r, options: o, started: time.Now(),
		changed: make(chan struct{}, 1), sessions: map[*session]bool{}, leftAt: map[string]time.Time{},
	}
	r.Output.KeepRemarksApart(Name)
	r.AddPruner((*store.Tx).PruneTranscripts)
	r.AddTurnHook(conduit.TurnHook{InShared: true, Ended: func(tx *store.Tx, e *conduit.Ending) error {
		if e.Turn.To.Channel != Name {
			tx.OnCommit(func() { c.turnEndedElsewhere(e.Conversation.ID) })
		}
		return nil
	}})
	return c, nil
}

// Token is what a client must present.
func (c *Channel) Token() string { return c.options.Token }

// Receive keeps requests where the owner is until ctx ends, and then waits for the
// clients to be sent away. Their messages arrive through ServeHTTP.
func (c *Channel) Receive(ctx context.Context) error {
	c.keepRequestsVisible(ctx)
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.serving.Wait()
	return nil
}

// ServeHTTP serves one client, until it leaves or the request's context ends.
func (c *Channel) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if !c.allowsOrigin(req) {
		http.Error(w, "pages from other sites may not connect", http.StatusForbidden)
		return
	}
	if !c.admit() {
		http.Error(w, "Conduit is stopping", http.StatusServiceUnavailable)
		return
	}
	defer c.serving.Done()
	conn, err := websocket.Accept(w, req, &websocket.AcceptOptions{InsecureSkipVerify: true}) // allowsOrigin is stricter
	if err != nil {
		return // Accept has answered
	}
	defer conn.CloseNow() //nolint:errcheck // most often closed already
	newSession(c, conn).run(req.Context())
}

func (c *Channel) admit() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.serving.Add(1)
	}
	return !c.closed
}

// allowsOrigin does not trust a name just because it matches Host: any site can point its
// own name at this machine.
func (c *Channel) allowsOrigin(req *http.Request) bool {
	header := req.Header.Get("Origin")
	if header == "" {
		return true
	}
	origin, err := url.Parse(header)
	if err != nil || origin.Host == "" {
		return false
	}
	if public, err := url.Parse(c.options.PublicAddress()); err == nil && strings.EqualFold(origin.Host, public.Host) {
		return true
	}
	_, notLiteral := netip.ParseAddr(origin.Hostname())
	return strings.EqualFold(origin.Host, req.Host) && (notLiteral == nil || origin.Hostname() == "localhost")
}

// signal wakes whoever waits on ch, which has room for one.
func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
