package conduit

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"
	"testing/synctest"

	"conduit/conduit/store"
)

// bareRouter has no channel, and no Claude Code.
func bareRouter(t *testing.T) *Router {
	db, err := store.Open(filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return New(Setup{DB: db, Log: slog.New(slog.DiscardHandler)})
}

func TestTheDaemonStopsWhileACommandWaitsForAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // which fails on a deadlock
		r := bareRouter(t)
		ctx, stop := context.WithCancel(t.Context())
		r.AddService(func(context.Context) error {
			return r.call(1, func(*conversation) error {
				stop()
				<-r.closing.Done() // as long as save insists
				return nil
			})
		})
		if err := r.Run(ctx); err != nil {
			t.Error(err)
		}
	})
}
