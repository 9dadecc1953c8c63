package main

import "path/filepath"

// undoRows have a turn that changes files, twice, so that an earlier turn can be offered too.
func undoRows() []leakRow {
	change := func(g *leakRig, length int) {
		g.play(func(p *parrot) {
			if _, ok := p.begin("Bash", object{"command": "./change " + g.words(long)}); ok {
				g.write(filepath.Join(p.options.Dir, g.words(length)), g.words(long))
			}
		})
		g.settle()
	}
	undo := func(g *leakRig) {
		g.say("/undo")
		g.see("Undo this turn")
	}
	return []leakRow{
		{name: "receipt", shows: "1 file", play: func(g *leakRig) { change(g, 200) }},
		{name: "undo of an earlier turn", shows: "Undo this turn", play: func(g *leakRig) {
			change(g, 100)
			change(g, 200)
			undo(g)
		}},
	}
}
