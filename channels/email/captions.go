package email

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

const maxCaptions = 1000

// captions name mails on cards, by sender and subject. A card cannot wait for a server, and
// must not take Claude's word, so they are noted as Claude searches and reads.
type captions struct {
	db       store.Reader
	renderer *md.Renderer

	mu     sync.Mutex
	latest []caption // oldest first
}

type caption struct{ id, text string }

func (c *captions) text(from, subject string) string {
	return c.renderer.Plain(md.Format("%s: %s", md.Line(cmp.Or(from, "an unknown sender"), 300), md.Line(cmp.Or(subject, "(no subject)"), 300)))
}

func (c *captions) note(id, from, subject string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest = append(slices.DeleteFunc(c.latest, func(old caption) bool { return old.id == id }), caption{id, c.text(from, subject)})
	c.latest = slices.Delete(c.latest, 0, max(len(c.latest)-maxCaptions, 0))
}

// of also knows the mails that triage has told the owner of, as Claude is given those with a reply.
func (c *captions) of(id string) (string, error) {
	if err := checkID(id); err != nil {
		return "", err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.latest, func(known caption) bool { return known.id == id }); i >= 0 {
		return c.latest[i].text, nil
	}
	m, err := c.db.Mail(id)
	if errors.Is(err, store.ErrNotFound) || err == nil && m.From == "" {
		return "", fmt.Errorf("the card must name the mail %s: find it with mail_search or mail_read, then make this call again", id)
	}
	return c.text(m.From, m.Subject), err
}
