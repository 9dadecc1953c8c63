package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduit/channels/telegram/telegramtest"
)

// undoRound has the owner take a turn back, and kills the daemon around the tap. The undo must then
// be finished, and have removed that turn's file and no other.
func (c *chaos) undoRound() {
	if !c.playUntil(func() bool { return c.unanswered() == 0 && c.atRest() }) {
		return
	}
	c.mendTelegram()
	name := c.send()
	c.playUntil(func() bool { return c.unanswered() == 0 && c.atRest() })
	before := c.madeFiles()
	receipt := c.card("Undo", "-"+name)
	c.phone.Tap(receipt, "Undo")
	offer := c.card("Undo files", name)
	c.waitDelivered()
	c.phone.Tap(offer, "Undo files")
	c.playFor(150 * time.Millisecond)
	c.restart()
	c.phone.WaitMessage("the undo of "+name, func(m telegramtest.Message) bool {
		return m.Chat == offer.Chat && m.ID >= offer.ID && strings.Contains(m.Text, "Undone")
	})
	c.undos++
	if after := c.madeFiles(); !slices.Contains(before, name) || !slices.Equal(after, slices.DeleteFunc(slices.Clone(before), func(made string) bool { return made == name })) {
		c.Errorf("undoing %s turned the files %v into %v", name, before, after)
	}
}

// madeFiles names the messages whose job has left its file in the folder.
func (c *chaos) madeFiles() (names []string) {
	paths, err := filepath.Glob(filepath.Join(c.work, "made-*"))
	c.must(err)
	for _, path := range paths {
		names = append(names, strings.TrimPrefix(filepath.Base(path), "made-"))
	}
	return names
}
