package main

import (
	"context"

	"conduit/conduit"
	"conduit/conduit/features/commands"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
)

// This file has the order of the chat commands, and the one that belongs to no feature.

// chatHelp arranges the commands for /help. The everyday ones are also Telegram's menu.
func chatHelp() commands.Help {
	return commands.Help{
		Everyday: []string{"stop", "clear", "cd", "diff", "undo", "work", "done", "sessions", "status", "model", "todo", "help"},
		Sections: []commands.Section{
			{Heading: "This conversation", Names: []string{"steps", "jobs", "effort", "mode", "speak", "skills", "mcp", "context"}},
			{Heading: "At once, even while Claude works", Names: []string{"sh", "file", "btw"}},
			{Heading: "Other sessions and pages", Names: []string{"resume", "views", "afk", "msg"}},
			{Heading: "Tasks and memory", Names: []string{"tasks", "remind", "memory", "search", "mail"}},
			{Heading: "Conduit", Names: []string{"rules", "usage", "timezone", "settings", "restart"}},
		},
	}
}

// chatCommands lists all the chat commands, in the order of /help.
func (d *daemon) chatCommands() []conduit.Command {
	return chatHelp().Arrange(d.router.Commands())
}

func explainSettings(_ context.Context, a *conduit.Action) error {
	a.Say(outbox.Message{Text: md.Format("**Settings**\n\n" +
		"Here: /model, /effort, /mode and /cd for this conversation, and /rules for what runs unasked.\n\n" +
		"The rest are on Conduit's machine, where `conduit config` lists them and `conduit config set KEY VALUE` changes one. Then send /restart.\n\n" +
		"/config is Claude Code's own command, and changes its settings for your terminal too.")})
	return nil
}
