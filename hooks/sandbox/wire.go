package sandbox

import (
	"context"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/retry"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// DenyRules gives the owner's deny rules for a folder.
type DenyRules func(folder string) ([]rules.Rule, error)

// Wire gives each child a sandbox, where one can start. Its launch hook must come after the one
// that adds the project's settings, and its turn hook after the one that takes checkpoints.
func Wire(r *conduit.Router, d *conduit.Deps, s *Sandboxes, deny DenyRules) {
	k := &keeper{Deps: d, sandboxes: s, denyRules: deny, folders: map[string]*folder{}}
	r.AddLaunchHook(conduit.LaunchHook{InShared: true, Prepare: k.prepare})
	r.AddTurnHook(conduit.TurnHook{InShared: true, BeforeTool: k.beforeTool, AfterCommand: k.afterCommand, AfterTools: k.afterTools})
	r.AddService(k.serve)
}

func (k *keeper) prepare(c store.Conversation, folder string, extras *claude.Extras) error {
	// Without a sandbox the gate asks about more, and /status says why.
	if unavailable := k.sandboxes.Check(folder, k.Mode(c)); unavailable != nil {
		return nil //nolint:nilerr // The turn runs all the same.
	}
	deny, err := k.denyRules(folder)
	if err != nil {
		return err
	}
	extras.Sandbox, err = k.sandboxes.sandbox(folder, c.Audience(), deny, extras.Project)
	return err
}

// serve tidies after a crash, and after commands that outlast their turn. It prunes once a day.
func (k *keeper) serve(ctx context.Context) error {
	const tidyEvery = 30 * time.Second
	var prunedAt time.Time
	for ctx.Err() == nil {
		k.tidyAll(ctx)
		if time.Since(prunedAt) > 24*time.Hour {
			prunedAt = time.Now()
			if err := k.sandboxes.prune(prunedAt); err != nil {
				k.Log.Warn("prune the sandbox's caches", "error", err)
			}
		}
		retry.Sleep(ctx, tidyEvery)
	}
	return nil
}
