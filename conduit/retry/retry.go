// Package retry has the waits that go between tries.
package retry

import (
	"context"
	"time"
)

// Sleep waits for d, and says false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Backoff doubles first with each failure after the first, up to limit.
func Backoff(failures int, first, limit time.Duration) time.Duration {
	return min(first<<min(max(failures-1, 0), 20), limit)
}
