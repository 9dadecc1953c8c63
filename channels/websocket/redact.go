package websocket

import (
	"slices"

	"conduit/conduit"
	"conduit/conduit/store"
)

// Conduit's own secrets are hidden in both directions: a client may be on another machine,
// behind a relay that can read what it passes.

func (c *Channel) redactPart(p store.Part) store.Part {
	if p.Body = c.redact.Replace(p.Body); p.File != nil {
		file := *p.File
		file.Data = []byte(c.redact.Replace(string(file.Data)))
		p.File = &file
	}
	return p
}

func (c *Channel) redactProgress(p conduit.Progress) conduit.Progress {
	p.Text, p.Tools = c.redact.Replace(p.Text), slices.Clone(p.Tools)
	for i, tool := range p.Tools {
		p.Tools[i].Subject = c.redact.Replace(tool.Subject)
	}
	return p
}
