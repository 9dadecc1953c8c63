package store

import "conduit/conduit/claude"

const rateLimitVar = "claude.rate_limits"

// RateLimits has the latest report on each of a subscription's usage windows, by window.
func (r Reader) RateLimits() (map[string]claude.RateLimit, error) {
	windows := map[string]claude.RateLimit{}
	err := r.Var(rateLimitVar, &windows)
	return windows, err
}

// PutRateLimit records a report.
func (tx *Tx) PutRateLimit(limit claude.RateLimit) error {
	windows, err := tx.RateLimits()
	if err != nil {
		return err
	}
	windows[limit.Window] = limit
	return tx.SetVar(rateLimitVar, windows)
}
