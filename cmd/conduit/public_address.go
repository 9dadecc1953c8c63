package main

import (
	"sync/atomic"
	"time"

	"conduit/channels/edge"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// publicAddress is where the owner's phone reaches the TCP routes. It changes as the edge and
// the tunnel come and go.
type publicAddress struct {
	fallback string                 // for when neither is up
	learnt   atomic.Pointer[string] // from the best of them that is up
}

// newPublicAddress falls back on the configured address, unless that is only the name of a way in.
func newPublicAddress(s config.Config) *publicAddress {
	if s.HTTP.BaseURL == s.Edge.URL || s.HTTP.BaseURL == s.Tunnel.Address(s.HTTP) {
		return &publicAddress{}
	}
	return &publicAddress{fallback: s.HTTP.BaseURL}
}

// get is empty while there is no address.
func (p *publicAddress) get() string {
	if learnt := p.learnt.Load(); learnt != nil && *learnt != "" {
		return *learnt
	}
	return p.fallback
}

// learn takes the address of the best way in that is up, or "".
func (p *publicAddress) learn(address string) { p.learnt.Store(&address) }

// reportOutage tells of a long outage and of its end, as links, webhooks and OwnTracks stop without a sign.
func (d *daemon) reportOutage(way edge.State) {
	text := md.Format("✅ The %s is back.", way.Name)
	if way.Address == "" {
		text = md.Format("⚠️ The %s has been down for %s, so links and webhooks that use it do not work.\n\n%s",
			way.Name, md.Elapsed(time.Since(way.Since)), md.Code(way.Problem))
	}
	err := d.deps.DB.Update(func(tx *store.Tx) error { return d.deps.Outbox.Tell(tx, outbox.Message{Text: text, Silent: true}) })
	if err != nil {
		d.deps.Log.Error("report on the "+way.Name, "error", err)
	}
}
