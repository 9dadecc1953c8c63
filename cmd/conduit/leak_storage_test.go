package main

import (
	"errors"

	"conduit/conduit/store"
)

// storageRows have the notices of what the daemon finds out about its disk and its surroundings.
func storageRows() []leakRow {
	return []leakRow{
		{name: "failed snapshot", shows: "could not take a snapshot", play: func(g *leakRig) {
			g.reportSnapshotFailure(errors.New(g.privateText(long)), true)
		}},
		{name: "problem at the start", shows: "Too old", play: func(g *leakRig) {
			g.update(func(tx *store.Tx) error { return g.tellOfProblems(tx, []string{"too old " + g.privateText(long)}) })
		}},
	}
}
