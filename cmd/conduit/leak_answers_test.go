package main

import (
	"fmt"
	"strings"

	"conduit/conduit/claude"
)

// answerRows have what goes with an answer: its brief remarks, its images and the page of its table.
func answerRows() []leakRow {
	remark := func(g *leakRig, p *parrot) {
		p.emit(claude.Text{Text: "Brief " + secret})
		p.begin("Read", object{"file_path": g.words(200)})
	}
	return []leakRow{
		scripted("brief remark in an answer", "Earlier", func(g *leakRig, p *parrot) {
			remark(g, p)
			p.result.Text = "Saved."
		}),
		scripted("brief remark of a failed turn", "Earlier", func(g *leakRig, p *parrot) {
			remark(g, p)
			p.fail("It broke.")
		}),
		scripted("image that is not attached", "Not attached", func(g *leakRig, p *parrot) {
			p.result.Text = fmt.Sprintf("![a](<%s>) ![b](<%s%s>)", g.words(400), secret, strings.Repeat("x", 100-len(secret)/2))
		}),
		scripted("wide table", "Plans", func(g *leakRig, p *parrot) {
			p.result.Text = "Plans\n\n| a | b |\n|-|-|\n| c | " + g.words(400) + " |"
		}).after(func(g *leakRig) { g.config.HTTP.BaseURL = "" }),
	}
}
