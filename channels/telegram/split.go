package telegram

import (
	"conduit/channels/telegram/tghtml"
	"conduit/conduit/store"
)

// Split renders Markdown as Telegram HTML, in parts that fit.
func (c *Channel) Split(markdown string) []store.Part {
	var parts []store.Part
	for _, part := range tghtml.Render(markdown, c.commandNames()...) {
		parts = append(parts, store.Part{Body: part.HTML, Plain: part.Plain})
	}
	return parts
}

// commandNames lists Conduit's commands, and those of Claude Code that its messages point to.
func (c *Channel) commandNames() []string {
	names := []string{"compact", "config", "context"}
	for _, command := range c.options.Commands() {
		names = append(names, command.Name)
		names = append(names, command.Aliases...)
	}
	return names
}
