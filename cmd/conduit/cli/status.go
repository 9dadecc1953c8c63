package cli

import (
	"time"

	"conduit/channels/edge"
	"conduit/conduit"
)

// Status is the daemon's answer to GET /status, and what `conduit status --json` prints.
type Status struct {
	Daemon *Health `json:"daemon"` // null if it is not running
	conduit.Report
}

// Health is the daemon's answer to GET /health on its socket. On TCP it gives only a status code.
type Health struct {
	Version      string    `json:"version"`
	Address      string    `json:"address"` // the TCP one
	StartedAt    time.Time `json:"started_at"`
	MemoryBytes  uint64    `json:"memory_bytes"`
	LiveSessions int       `json:"live_sessions"` // conversations that have a Claude process
	Problem      string    `json:"problem,omitempty"`
	// A way in that is down is no Problem: the daemon works without it.
	PublicAddress string       `json:"public_address,omitempty"`
	WaysIn        []edge.State `json:"ways_in,omitempty"`
}
