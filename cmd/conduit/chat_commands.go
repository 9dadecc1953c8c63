package main

import (
	"context"

	"conduit/conduit"
	"conduit/conduit/features/commands"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
)

// This file has the order of the chat commands, and the one that belongs to no feature.

func helpSections() []commands.Section {
	return []commands.Section{
		{Heading: "This conversation", Names: []string{"stop", "clear", "status", "steps", "jobs", "model", "effort", "mode", "speak", "skills", "mcp", "context"}},
		{Heading: "At once, even while Claude works", Names: []string{"sh", "file", "btw"}},
		{Heading: "Projects and sessions", Names: []string{"cd", "work", "done", "resume", "diff", "undo", "views", "sessions", "afk", "msg"}},
		{Heading: "Tasks and memory", Names: []string{"tasks", "todo", "remind", "memory", "search", "mail"}},
		{Heading: "Conduit", Names: []string{"rules", "usage", "timezone", "settings", "restart", "help"}},
	}
}

// menu lists the chat commands in the order of /help.
func (d *daemon) menu() []conduit.Command {
	return commands.Arrange(d.router.Commands(), helpSections())
}

func explainSettings(_ context.Context, a *conduit.Action) error {
	a.Say(outbox.Message{Text: md.Format("**Settings**\n\n" +
		"Here: /model, /effort, /mode and /cd for this conversation, and /rules for what runs unasked.\n\n" +
		"The rest are on Conduit's machine, where `conduit config` lists them and `conduit config set KEY VALUE` changes one. Then send /restart.\n\n" +
		"/config is Claude Code's own command, and changes its settings for your terminal too.")})
	return nil
}
