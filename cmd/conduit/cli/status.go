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
	Space *Space `json:"space,omitempty"` // added by the command
}

// Space is how much of the disk Conduit uses, in bytes.
type Space struct {
	Database    int64 `json:"database_bytes"`
	Snapshots   int64 `json:"snapshots_bytes"`
	SentFiles   int64 `json:"sent_files_bytes"`
	Checkpoints int64 `json:"checkpoints_bytes"`
	Free        int64 `json:"free_bytes"` // on the state folder's disk
}

// Health is the daemon's answer to GET /health on its socket. On TCP it gives only a status code.
type Health struct {
	Version      string    `json:"version"`
	Address      string    `json:"address"` // the TCP one
	StartedAt    time.Time `json:"started_at"`
	MemoryBytes  uint64    `json:"memory_bytes"`
	LiveSessions int       `json:"live_sessions"` // conversations that have a Claude process
	Problem      string    `json:"problem,omitempty"`
	IsStandingBy bool      `json:"standing_by,omitempty"` // it has no database, and waits for one
	// A way in that is down is no Problem: the daemon works without it.
	PublicAddress string       `json:"public_address,omitempty"`
	WaysIn        []edge.State `json:"ways_in,omitempty"`
}
