package main

import (
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/store"
	"conduit/hooks/terminal"
)

// fillIn answers the queries behind /effort, /skills, /mcp, /jobs and the notice of a full context.
func (p *parrot) fillIn(q claude.Query) {
	const severalPages = 11
	g := p.g
	switch q := q.(type) {
	case *claude.Effort:
		q.Level, q.Levels = "low", []string{"low"}
	case *claude.Skills:
		for i := range severalPages {
			q.List = append(q.List, claude.SlashCommand{Name: g.privateText(100 + i), Description: g.privateText(400), Arguments: g.privateText(400)})
		}
	case *claude.Servers:
		*q = claude.Servers{{Name: g.privateText(200), State: "failed", Error: g.privateText(long)}}
	case *claude.TaskOutput:
		q.Output, q.Truncated = secret[len(secret)/2:]+"\n"+g.words(4*long)+secret[:len(secret)/2], true
	case *claude.ContextUse:
		q.Used, q.Max = 95, 100
	}
}

// boardRows have the board with work in each state, and what Claude Code's own features say.
func boardRows() []leakRow {
	waitOnCard := func(g *leakRig) {
		g.play(func(p *parrot) { p.use("Bash", object{"command": "touch " + g.words(200)}) })
		g.see("touch")
	}
	return []leakRow{
		{name: "board with a card", shows: "Needs you", play: func(g *leakRig) {
			waitOnCard(g)
			g.say("/sessions")
		}},
		{name: "board with terminal sessions", shows: "Sessions", play: func(g *leakRig) {
			g.say(g.words(400))
			g.see("I was told")
			g.hook(terminal.Event{Name: "UserPromptSubmit", Session: "board", Prompt: g.privateText(long)})
			g.settle()
			g.hook(terminal.Event{Name: "Notification", Session: "board", Notification: "permission_prompt", Message: g.privateText(long)})
			g.settle()
			g.say("/sessions")
		}},
		{name: "board after a private turn", shows: "Failed", prepare: seedPrivateTurn, play: func(g *leakRig) { g.say("/sessions") }},
		{name: "board offered by a stop", shows: "It is at work in these conversations", play: func(g *leakRig) {
			waitOnCard(g)
			g.at.Thread = "another topic"
			g.say("/stop")
		}},
		{name: "board with jobs", shows: "In the background", play: func(g *leakRig) {
			g.play(func(p *parrot) {
				call, _ := p.begin("Bash", object{"command": "serve " + g.words(200)})
				p.emit(
					claude.TaskStarted{ID: "1", Call: call.ID, Shell: true, Background: true},
					claude.BackgroundChanged{Tasks: []claude.BackgroundTask{{ID: "1", Description: g.words(long)}}},
					claude.ToolEnded{ID: call.ID},
				)
			})
			g.see("I was told")
			g.say("/jobs")
			g.say("/sessions")
		}},
		{name: "server's question", shows: "An MCP server asks", play: func(g *leakRig) {
			g.at = g.private // A shared chat's child has no servers.
			text := g.privateText(long)
			field := object{"type": "string", "title": text, "description": text, "enum": []string{text}, "default": text}
			schema := object{"properties": object{"a": field, "b": field}}
			g.play(func(p *parrot) {
				p.emit(claude.ServerAsked{Elicitation: claude.Elicitation{Server: text, Text: text + text, Schema: schema.json()}, RequestID: "1"})
				p.await()
			})
		}},
		scripted("compaction", "has been compacted", func(_ *leakRig, p *parrot) { p.emit(claude.Compacted{}) }),
		scripted("full context", "nearly full", func(_ *leakRig, p *parrot) { p.result.Usage.Input = 100_000 }),
	}
}

// seedPrivateTurn gives the chat's conversation a turn from before others could read it.
func seedPrivateTurn(g *leakRig) {
	g.update(func(tx *store.Tx) error {
		turn := store.Turn{ID: store.NewID(), Conversation: g.here.ID, To: g.at, Outcome: store.Failed, Answer: g.privateText(long), StartedAt: time.Now()}
		in := store.Input{Conversation: g.here.ID, From: g.at, Content: store.Content{Text: g.privateText(long)}, State: store.Done, Turn: turn.ID, ReceivedAt: time.Now()}
		if err := tx.AddInput(&in); err != nil {
			return err
		}
		return tx.PutTurn(turn)
	})
}
