package conduit

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"

	"conduit/conduit/config"
	"conduit/conduit/store"
)

// bareRouter has no channel, and no Claude Code.
func bareRouter(t *testing.T) *Router {
	paths := config.Paths{StateDir: t.TempDir()}
	db, err := store.Open(paths.Database())
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return New(NewDeps(Setup{DB: db, Paths: paths, Log: slog.New(slog.DiscardHandler)}))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheDaemonStopsWhileACommandWaitsForAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // which fails on a deadlock
		r := bareRouter(t)
		ctx, stop := context.WithCancel(t.Context())
		r.AddService(func(context.Context) error {
			return r.Conversations.call(1, func(*conversation) error {
				stop()
				<-r.Conversations.closing.Done() // as long as save would try
				return nil
			})
		})
		if err := r.Run(ctx); err != nil {
			t.Error(err)
		}
	})
}
