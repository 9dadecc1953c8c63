package main

import "path/filepath"

// directRows run /sh and /file in the private chat, whose buttons are then pressed in the shared one too.
func directRows() []leakRow {
	return []leakRow{
		{name: "shell output", shows: "Its last lines", play: func(g *leakRig) {
			g.at = g.private
			g.write(filepath.Join(g.config.Claude.Workdir, "output"), g.privateText(50*long))
			g.say("/sh cat output")
		}},
		{name: "shell status", shows: "⏳", play: func(g *leakRig) {
			g.at = g.private
			g.write(filepath.Join(g.config.Claude.Workdir, "output"), g.privateText(long)+secret[:len(secret)/2])
			g.say("/sh cat output; sleep 600 # " + g.privateText(400))
		}},
		{name: "shell readings", shows: "Nothing has run", play: func(g *leakRig) {
			g.at = g.private
			g.say("/sh echo “" + g.privateText(400) + "”")
		}},
		{name: "files and folders", shows: "in this chat?", play: func(g *leakRig) {
			g.at = g.private
			for _, name := range []string{g.privateText(200), ".env"} {
				g.write(filepath.Join(g.config.Claude.Workdir, name), g.privateText(long))
				g.say("/file " + name)
			}
			g.say("/file")
		}},
	}
}
