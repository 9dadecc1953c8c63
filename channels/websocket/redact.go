package websocket

import "conduit/conduit/store"

// Conduit's own secrets are hidden in both directions: a client may be on another machine,
// behind a relay that can read what it passes. The router has hidden those in a status.

func (c *Channel) redactPart(p store.Part) store.Part {
	p.Body = c.redact.Replace(p.Body)
	if p.File != nil {
		file := *p.File
		file.Data = []byte(c.redact.Replace(string(file.Data)))
		p.File = &file
	}
	return p
}
