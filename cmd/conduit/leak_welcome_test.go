package main

import "conduit/conduit/store"

func welcomeRows() []leakRow {
	return []leakRow{{name: "welcome", shows: "just write to Claude", play: func(g *leakRig) {
		g.update(func(tx *store.Tx) error { return g.welcome.Send(tx, g.private) })
	}}}
}
