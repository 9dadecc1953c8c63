package main

import (
	"conduit/conduit/features/memory"
	"conduit/conduit/features/memory/cairn"
)

func (d *daemon) wireMemory() error {
	cairn.Wire(d.router) // first, so that the turns it hides are not recorded
	memory.Wire(d.router)
	d.wireMCP()
	return nil
}
