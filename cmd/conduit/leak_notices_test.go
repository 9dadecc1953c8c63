package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-telegram/bot/models"

	"conduit/channels/edge"
	"conduit/channels/telegram"
	"conduit/channels/telegram/telegramtest"
	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/features/memory/cairn"
	"conduit/conduit/store"
	"conduit/hooks/terminal"
)

// scripted is a row in which Claude follows a script.
func scripted(name, shows string, script func(*leakRig, *parrot)) leakRow {
	return leakRow{name: name, shows: shows, play: func(g *leakRig) { g.play(func(p *parrot) { script(g, p) }) }}
}

func (row leakRow) after(prepare func(*leakRig)) leakRow {
	row.prepare = prepare
	return row
}

// turnRows have what the core says of a turn.
func turnRows() []leakRow {
	background := func(g *leakRig) []claude.BackgroundTask {
		return []claude.BackgroundTask{{ID: "1", Description: g.words(long)}}
	}
	noPublicAddress := func(g *leakRig) { g.config.HTTP.BaseURL = "" }
	return []leakRow{
		scripted("answer", "I was told", func(*leakRig, *parrot) {}),
		scripted("long answer", "Chapter", func(g *leakRig, p *parrot) {
			p.result.Text = "# Chapter " + g.words(400) + "\n\n" + strings.Repeat(g.words(long)+"\n\n", 5)
		}).after(noPublicAddress),
		scripted("page", "Chapter", func(g *leakRig, p *parrot) {
			p.result.Text = "# Chapter " + g.words(400) + "\n\n" + strings.Repeat(g.words(long)+"\n\n", 5)
		}),
		scripted("form", "Choose", func(g *leakRig, p *parrot) {
			p.result.Text = fmt.Sprintf("Choose.\n\n<action id=\"a\" type=\"checkbox\" label=\"%s\">\n- %[1]s\n- b\n</action>\n<action id=\"b\">%[1]s</action>", g.words(600))
		}),
		{name: "answer from a page", shows: "Chapter", play: func(g *leakRig) {
			g.play(func(p *parrot) {
				p.result.Text = "# Chapter\n\n" + strings.Repeat(g.words(long)+"\n\n", 5) + `<action id="note" type="text">Why?</action>`
			})
			g.settle()
			g.answerOnPage("note", g.words(900))
		}},
		{name: "pages with no public address", shows: "1. ", play: func(g *leakRig) { g.say("/views") }, prepare: noPublicAddress},
		scripted("remark", "First", func(g *leakRig, p *parrot) {
			p.emit(claude.Text{Text: "First " + g.words(long)})
			p.begin("Read", object{"file_path": g.words(200)})
		}),
		scripted("failed turn", "could not finish", func(g *leakRig, p *parrot) { p.fail(g.words(long)) }),
		scripted("interrupted turn", "Interrupted", func(g *leakRig, p *parrot) {
			p.begin("Bash", object{"command": g.words(long)})
			p.exit()
		}),
		scripted("hung turn", "seems hung", func(g *leakRig, p *parrot) {
			p.silence.Store(int64(g.config.Claude.HangAfter * 3 / 2))
			p.await()
		}).after(func(g *leakRig) { g.config.Claude.HangAfter = 100 * time.Millisecond }),
		scripted("lost background work", "Background work", func(g *leakRig, p *parrot) {
			p.emit(claude.BackgroundChanged{Tasks: background(g)})
			p.exit()
		}),
		scripted("suspension", "usage limit", func(g *leakRig, p *parrot) {
			p.emit(claude.Failure{Kind: claude.FailedLimit, Window: claude.WindowFiveHour, ResetsAt: time.Now().Add(time.Hour)})
			p.fail(g.secrets(long)) // every chat is told these words
		}),
		{name: "lost session", shows: "no longer has", prepare: func(g *leakRig) {
			g.update(func(tx *store.Tx) error {
				_, err := tx.ChangeConversation(g.here.ID, func(c *store.Conversation) { c.Session, c.Answered = lostSession, true })
				return err
			})
		}, play: func(g *leakRig) { g.say(g.words(long)) }},
		{name: "status", shows: "Stopped", prepare: func(g *leakRig) { g.pace.StatusAfter = 0 }, play: func(g *leakRig) {
			g.play(func(p *parrot) {
				p.emit(claude.BackgroundChanged{Tasks: background(g)})
				p.begin("TodoWrite", object{"todos": []object{{"content": g.words(long), "status": "in_progress"}}})
				p.begin("mcp__"+g.words(200), object{"file_path": "/" + g.words(long)})
				p.begin("Bash", object{"command": g.words(long)})
				p.emit(claude.TextBegan{}, claude.TextDelta{Text: g.words(long) + " Drafting " + secret[:len(secret)/2]})
				p.await()
			})
			g.see("Drafting")
			g.say(g.words(long))
			g.see("1 queued")
			g.say("/status")
			g.say("/stop")
		}},
		{name: "others join during a turn", shows: "I was told", play: func(g *leakRig) {
			g.at = telegram.Address(otherChat)
			running, joined := make(chan struct{}), make(chan struct{})
			defer close(joined)
			g.script.Store(new(func(*parrot) {
				close(running)
				<-joined
			}))
			g.say(g.privateText(long))
			<-running
			// The message has the chat's refused row sent again. No sender can notice others who join
			// between its question and its delivery.
			g.awaitOutbox()
			g.chat.Share(g.at)
		}},
		{name: "crash", shows: "Interrupted", prepare: func(g *leakRig) {
			turn := store.Turn{ID: store.NewID(), Conversation: g.here.ID, To: g.at, LastTool: "Bash", StartedAt: time.Now()}
			child := store.Child{Family: claude.Family{Mark: store.NewID()}, To: g.at, Background: background(g)}
			g.update(func(tx *store.Tx) error {
				return errors.Join(tx.PutTurn(turn), tx.PutChild(child), tx.AddInput(g.input(store.Running, turn.ID)))
			})
		}},
		{name: "restore", shows: "restored from a backup", prepare: func(g *leakRig) {
			g.update(func(tx *store.Tx) error {
				return errors.Join(tx.AddInput(g.input(store.Queued, "")), conduit.SettleRestored(tx, g.config.NewRenderer()))
			})
		}},
	}
}

// cardRows have a card of each kind, and the notices of the rules.
func cardRows() (rows []leakRow) {
	for _, c := range []struct {
		name, shows, tool string
		input             func(*leakRig) object
	}{
		{"command card", "touch", "Bash", func(g *leakRig) object {
			return object{"command": "touch " + g.words(long), "description": g.words(long)}
		}},
		{"short command card", "touch", "Bash", func(g *leakRig) object { return object{"command": "touch " + g.words(120)} }},
		{"chain card", "mkdir", "Bash", func(g *leakRig) object {
			return object{"command": fmt.Sprintf("mkdir %s && %[1]s now | tee %[1]s", g.words(400))}
		}},
		{"write card", "Write", "Write", func(g *leakRig) object { return object{"file_path": g.words(200), "content": g.words(4 * long)} }},
		{"edit card", "Edit", "Edit", func(g *leakRig) object {
			return object{"file_path": g.words(200), "old_string": g.words(long), "new_string": "new " + g.words(long)}
		}},
		{"fetch card", "example.invalid", "WebFetch", func(g *leakRig) object {
			return object{"url": "https://example.invalid/" + g.words(long), "prompt": g.words(long)}
		}},
		{"card of another server's tool", "lookup", "mcp__other__lookup", func(g *leakRig) object { return object{g.words(200): g.words(long)} }},
		{"question card", "Which", "AskUserQuestion", func(g *leakRig) object {
			options := []object{{"label": g.words(400), "description": g.words(long)}, {"label": "Neither"}}
			return object{"questions": []object{{"question": "Which " + g.words(long), "header": g.words(200), "options": options}}}
		}},
		{"plan card", "Plan", "ExitPlanMode", func(g *leakRig) object { return object{"plan": g.words(4 * long)} }},
		{"task card", "Watering", claude.ToolPrefix + "create_task", func(g *leakRig) object {
			return object{"name": "Watering " + secret, "prompt": g.words(long), "cron": "0 7 * * *"}
		}},
		{"denied by a rule", "I was told", "Bash", func(g *leakRig) object { return object{"command": "curl " + g.words(long)} }},
		{"allowed by a rule", "allowed by your rules", "Bash", func(g *leakRig) object { return object{"command": "echo " + g.words(long)} }},
	} {
		row := scripted(c.name, c.shows, func(g *leakRig, p *parrot) { p.use(c.tool, c.input(g)) })
		rows = append(rows, row.after(func(g *leakRig) {
			g.update(func(tx *store.Tx) error {
				return errors.Join(tx.AddRule(&store.Rule{Effect: store.Deny, Text: "Bash(curl *)"}),
					tx.AddRule(&store.Rule{Effect: store.Allow, Text: "Bash(echo *)", Conversation: g.here.ID}))
			})
		}))
	}
	return slices.Concat(rows, []leakRow{pushRow(), ringRow()}, sandboxRows(), typedAnswerRows())
}

// featureRows have what the features send by themselves.
func featureRows() []leakRow {
	runTask := func(script func(*leakRig, *parrot)) func(*leakRig) {
		return func(g *leakRig) {
			g.script.Store(new(func(p *parrot) { script(g, p) }))
			g.say("/task " + localTaskID + " run")
		}
	}
	return []leakRow{
		scripted("tools that list", "I was told", func(_ *leakRig, p *parrot) {
			for _, tool := range []string{"list_tasks", "list_reminders", "recall", "read_instructions", "list_places", "where_am_i"} {
				p.useUnasked(tool, object{})
			}
			p.useUnasked("show_task", object{"id": privateTaskID})
			p.useUnasked("search_history", object{"query": searchWord})
		}),
		scripted("sent file", "Here it is", func(g *leakRig, p *parrot) {
			path := filepath.Join(p.options.Dir, g.words(200))
			g.write(path, g.words(long))
			p.use(claude.ToolPrefix+"send_file", object{"path": path, "caption": "Here it is " + g.words(long)})
		}),
		{name: "memory notices", shows: "Saved", play: func(g *leakRig) {
			g.at = g.private // a shared group has no memory tools
			g.play(func(p *parrot) {
				p.useUnasked("remember", object{"fact": g.privateText(900), "replaces": 1})
			})
		}},
		{name: "task result", shows: "I was told", play: runTask(func(*leakRig, *parrot) {})},
		{name: "task pause", shows: "is paused", play: runTask(func(g *leakRig, p *parrot) { p.fail(g.secrets(long)) }), prepare: func(g *leakRig) {
			g.changeTask(localTaskID, func(task *store.Task) { task.Failures = 2 })
		}},
		{name: "task from before others joined", shows: "I was told", prepare: func(g *leakRig) {
			g.changeTask("earlier", func(task *store.Task) { task.Requested = true })
		}},
		{name: "reminders", shows: "🔔", prepare: func(g *leakRig) {
			g.update(func(tx *store.Tx) (err error) {
				for _, id := range []int64{2, 4, 6} { // one of each chat and audience
					reminder, readErr := tx.Reminder(id)
					reminder.NextAt = time.Now().Add(-time.Hour)
					err = errors.Join(err, readErr, tx.SaveReminder(reminder))
				}
				return err
			})
		}},
		{name: "edge notices", shows: "has been down", play: func(g *leakRig) {
			g.reportOutage(edge.State{Name: "edge", Address: publicURL})
			g.reportOutage(edge.State{Name: "edge", Problem: g.privateText(long), Since: time.Now()})
		}},
		{name: "failed transcriber", shows: "not transcribe", play: (*leakRig).sendVoiceNote, prepare: func(g *leakRig) {
			g.config.Voice.Command = g.failingProgram("transcribe")
		}},
		{name: "transcript", shows: "Transcript", play: (*leakRig).sendVoiceNote, prepare: func(g *leakRig) {
			g.config.Voice.Command = "echo " + g.words(long) + " #"
		}},
		{name: "failed Cairn hook", shows: "Cairn", prepare: func(g *leakRig) {
			g.config.Memory.CairnDir = filepath.Join(g.home, "cairn")
			g.write(cairn.Python(g.config.Memory.CairnDir), "#!/bin/sh\nexec "+g.failingProgram("python")+"\n")
		}, play: func(g *leakRig) {
			g.at = g.private // a shared group runs no hooks
			g.say(g.privateText(long))
		}},
		{name: "pin", shows: "Got the pin", play: func(g *leakRig) { g.phone.Say("", telegramtest.Location(models.Location{Latitude: 48, Longitude: 11})) }},
		anonymousRow(),
	}
}

// mailRows have the notices of triage. Its model is a program that fails.
func mailRows() []leakRow {
	return []leakRow{
		{name: "mail alert", shows: "could not be triaged", prepare: func(g *leakRig) {
			g.seedMail(store.Mail{State: store.MailNew, Attempts: 9, Reading: g.reading()})
		}},
		{name: "mail's event", shows: "Added to your calendar", prepare: func(g *leakRig) {
			g.seedMail(store.Mail{State: store.MailJudged, Reading: g.reading()})
		}},
		{name: "mail's amendment", shows: "from your calendar?", prepare: func(g *leakRig) {
			reading := g.reading()
			reading.Event.ID = "gone"
			was := *reading.Event
			reading.Event.Was, reading.Event.Cancelled = &was, true
			g.seedMail(store.Mail{State: store.MailJudged, Reading: reading})
		}},
		{name: "mail digest", shows: "Caught up", prepare: func(g *leakRig) {
			reading := g.reading()
			reading.Event.Added = true
			g.seedMail(store.Mail{State: store.MailDone, Batch: "backlog", Reading: reading})
			g.seedMail(store.Mail{State: store.MailDone, Batch: "backlog", Reading: reading})
			g.update(func(tx *store.Tx) error { return tx.SetVar("mail.batch", "backlog") })
		}},
	}
}

// terminalRows have the notices and cards of the owner's own sessions and scripts.
func terminalRows() (rows []leakRow) {
	for _, c := range []struct {
		name, shows string
		event       func(text string) terminal.Event
	}{
		{"start", "Session started", func(string) terminal.Event { return terminal.Event{Name: "SessionStart"} }},
		{"end", "Session ended", func(text string) terminal.Event { return terminal.Event{Name: "SessionEnd", Reason: text} }},
		{"compaction", "Compacting", func(text string) terminal.Event { return terminal.Event{Name: "PreCompact", Trigger: text} }},
		{"alert", "Claude Code", func(text string) terminal.Event { return terminal.Event{Name: "Notification", Message: text} }},
		{"subagent", "Subagent", func(text string) terminal.Event {
			return terminal.Event{Name: "SubagentStop", Agent: "1", AgentType: text, LastWords: text}
		}},
		{"finish", "inished", func(text string) terminal.Event { return terminal.Event{Name: "Stop", LastWords: text, Headless: true} }},
		{"follow-up", "inished", func(text string) terminal.Event { return terminal.Event{Name: "Stop", LastWords: text} }},
		{"card", "touch", func(text string) terminal.Event {
			return terminal.Event{Name: "PermissionRequest", Tool: "Bash", Input: object{"command": "touch " + text + " && " + text}.json()}
		}},
		{"script's question", "Deploy", func(text string) terminal.Event {
			return terminal.Event{Question: "Deploy " + text, Options: []string{text, "No"}, Title: text}
		}},
		{"script's notice", "Notice", func(text string) terminal.Event {
			return terminal.Event{Text: text, File: &store.File{Name: text, Data: []byte(text)}}
		}},
	} {
		rows = append(rows, leakRow{name: "terminal " + c.name, shows: c.shows, play: func(g *leakRig) {
			g.hook(c.event(g.privateText(long)))
			g.see(c.shows)
			g.say(g.words(long)) // a session that waits makes this ambiguous
		}})
	}
	return rows
}
