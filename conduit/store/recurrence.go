package store

import "time"

// Recurrence is when a task or a reminder repeats. With neither Cron nor RRule, only its Zone counts.
type Recurrence struct {
	Cron  string `json:"cron,omitempty"`
	RRule string `json:"rrule,omitempty"` // RFC 5545
	Zone  string `json:"zone,omitempty"`  // empty for the owner's
	// Starts and Ends are dates, with or without a time, on the zone's own clock.
	Starts string `json:"starts,omitempty"`
	Ends   string `json:"ends,omitempty"`
	// No time up to Skipped is kept, nor any before PausedUntil.
	Skipped     time.Time `json:"skipped,omitzero"`
	PausedUntil time.Time `json:"paused_until,omitzero"`
}

// Repeats says whether there is a schedule.
func (r Recurrence) Repeats() bool { return r.Cron != "" || r.RRule != "" }
