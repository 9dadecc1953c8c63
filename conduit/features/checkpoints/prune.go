package checkpoints

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"conduit/conduit/features/checkpoints/snapshot"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

func (cs *Checkpoints) pruneHourly(ctx context.Context) {
	for {
		if err := cs.prune(ctx); err != nil && ctx.Err() == nil {
			cs.Log.Error("prune the checkpoints", "error", err)
		}
		if !retry.Sleep(ctx, time.Hour) {
			return
		}
	}
}

// prune drops what is too old. While the rest takes too much room, it halves the age that is
// kept, down to the last hour.
func (cs *Checkpoints) prune(ctx context.Context) error {
	settings := cs.Config.Checkpoints
	for keep := settings.Keep; ; keep = max(keep/2, time.Hour) {
		if err := cs.dropBefore(ctx, time.Now().Add(-keep)); err != nil {
			return err
		}
		size, err := cs.snapshots.Size()
		if err != nil || size <= settings.MaxSizeMB*1_000_000 || keep <= time.Hour {
			return err
		}
	}
}

func (cs *Checkpoints) dropBefore(ctx context.Context, cutoff time.Time) error {
	if err := cs.DB.Update(func(tx *store.Tx) error { return tx.PruneCheckpoints(cutoff) }); err != nil {
		return err
	}
	checkpoints, checkpointsErr := cs.DB.Checkpoints()
	undos, undosErr := cs.DB.Undos()
	if err := errors.Join(checkpointsErr, undosErr); err != nil {
		return err
	}
	needed := map[string][]snapshot.ID{}
	need := func(folder string, ids ...string) {
		for _, id := range ids {
			if id != "" {
				needed[folder] = append(needed[folder], snapshot.ID(id))
			}
		}
	}
	for _, c := range checkpoints {
		need(c.Folder, c.Before, c.After)
	}
	for _, u := range undos {
		var plan snapshot.Plan
		if err := json.Unmarshal(u.Plan, &plan); u.State != store.Undone && err != nil {
			return fmt.Errorf("read the plan of an undo: %w", err)
		}
		need(u.Folder, u.Before, u.After, string(plan.Base))
	}
	return cs.snapshots.Prune(ctx, needed)
}
