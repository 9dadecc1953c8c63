package main

import (
	"path/filepath"

	"conduit/conduit/claude"
	"conduit/conduit/store"
)

// sandboxRows have the cards whose words come from the sandbox, on a machine that has one.
func sandboxRows() []leakRow {
	return []leakRow{
		scripted("card for a host", "For the command", func(g *leakRig, p *parrot) {
			p.begin("Bash", object{"command": "./fetch " + g.words(long)})
			host := claude.Call{ID: store.NewID(), Tool: claude.HostTool, Input: object{"host": g.secrets(200)}.json()}
			p.emit(claude.PermissionAsked{Call: host, RequestID: store.NewID()})
			p.await()
		}),
		scripted("card for leaving the sandbox", "Bash", func(g *leakRig, p *parrot) {
			p.use("Bash", object{"command": "make && cat " + filepath.Join(g.home, g.secrets(200))})
		}),
	}
}
