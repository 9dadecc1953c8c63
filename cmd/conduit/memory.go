package main

import (
	"conduit/hooks/memory"
	"conduit/hooks/memory/cairn"
)

func (d *daemon) wireMemory() error {
	cairn.Wire(d.router) // first, so that the turns it hides are not recorded
	memory.Wire(d.router)
	d.wireMCP()
	return nil
}
