package checkpoints

import (
	"context"
	"time"

	"conduit/conduit/config"
	"conduit/conduit/features/checkpoints/snapshot"
)

// This file tells the rules how much of what a command does could be undone.

// surveyLimit is short, as a conversation's loop waits for the survey.
const surveyLimit = 5 * time.Second

func newStore(paths config.Paths, env []string) *snapshot.Store {
	return snapshot.NewStore(snapshot.Options{Dir: paths.Checkpoints(), Env: env, Exclude: []string{paths.StateDir, paths.ConfigDir}})
}

// Cover says whether a conversation's work has a checkpoint, and lists on demand what that leaves
// out. Before the turn's first command, the list is of what one would leave out.
func (cs *Checkpoints) Cover(conversation int64, folder string) (hasCheckpoint bool, unrecorded func() []string) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if rec := cs.recordings[conversation]; rec != nil && rec.isCovered && rec.folder == folder {
		paths := rec.unrecorded
		return true, func() []string { return paths }
	}
	return false, func() []string {
		paths, _ := survey(cs.snapshots, folder) // A folder that cannot be surveyed gets no checkpoint, and so asks.
		return paths
	}
}

// Foresee is Cover with no daemon, for a turn that has not begun.
func Foresee(settings config.Checkpoints, paths config.Paths, env []string, folder string) (hasCheckpoint bool, unrecorded func() []string) {
	if !settings.Enabled {
		return false, nil
	}
	leftOut, err := survey(newStore(paths, env), folder)
	return err == nil, func() []string { return leftOut }
}

func survey(snapshots *snapshot.Store, folder string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), surveyLimit)
	defer cancel()
	return snapshots.Survey(ctx, folder)
}
