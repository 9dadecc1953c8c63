package main

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"conduit/channels/websocket"
	"conduit/channels/websocket/protocol"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
)

const (
	welcome = "**This is a demo, and the model is scripted.** Conduit, this client and Claude Code are real, " +
		"and work in a scratch folder. Whatever you write, the script takes its next step.\n\nType anything, and press Enter."

	streaming = "Text appears as it is written, and **Markdown** is laid out as it comes. Esc would stop me here.\n\n" +
		"| Bed | Crop | Water |\n|---|---|---|\n| North | Tomatoes | every 3 days |\n| South | Basil | daily |\n\n" +
		"That is `watering.yaml`, in a made-up garden. Write anything, and I will ask to change it."

	plan = "north:\n  crop: tomatoes\n  every: 3 days\nsouth:\n  crop: basil\n  every: 1 day\n"

	page = "# The garden this week\n\nOn a phone, a reply that is too long for the chat arrives as its opening and a page like this. " +
		"The demo wrote this one, and Conduit is serving it.\n\n" +
		"| Bed | Crop | Sown | Water | Harvest |\n|---|---|---|---|---|\n| North | Tomatoes | March | every 2 days | August |\n| South | Basil | April | daily | June |\n\n" +
		"## The change\n\n```diff\n north:\n   crop: tomatoes\n-  every: 3 days\n+  every: 2 days\n```\n"

	taskPrompt = "Say which beds in the demo garden need water today."

	ending = "That is the whole script. Try `/tasks`, `/status` or `/help`, or leave with Ctrl+D."
)

// tour is the model's part. Each request gets the next step, whatever it says.
type tour struct {
	folder, address string
	view            string

	mu   sync.Mutex
	next int
}

func (t *tour) file() string { return filepath.Join(t.folder, "watering.yaml") }

// prepare writes the garden's file, the welcome and the page.
func (t *tour) prepare(database string) error {
	t.view = rand.Text()
	now, chat := time.Now(), websocket.Address(protocol.DefaultName)
	return errors.Join(os.WriteFile(t.file(), []byte(plan), 0o600), seed(database, func(tx *store.Tx) error {
		return errors.Join(
			tx.AddEntry(store.Entry{Chat: chat.Chat, Source: "welcome", Message: "welcome", Op: store.Posted, Part: store.Part{Body: welcome}, At: now}),
			tx.PutView(store.View{ID: t.view, To: chat, Page: true, Title: "The garden this week", Source: page, CreatedAt: now, ExpiresAt: now.AddDate(0, 0, 1)}),
		)
	}))
}

func (t *tour) steps() []claudetest.Step {
	type input = map[string]any
	return []claudetest.Step{
		write(streaming),

		claudetest.Tool("Read", input{"file_path": t.file()}),
		claudetest.Together(
			write("An edit needs your approval. Press Tab to go to the card, then y or n."),
			claudetest.Tool("Edit", input{"file_path": t.file(), "old_string": "every: 3 days", "new_string": "every: 2 days"}),
		),
		t.afterEdit,

		write("A long reply can be a page, which Conduit serves. Open it in a browser:\n\n" + t.address + "/view/" + t.view +
			"\n\nA reply can also carry buttons. Press Tab, then 1.\n\n<action id=\"task\">Show me a task</action>"),

		claudetest.Together(
			write("A task is work on a schedule, and making one always asks. Choose the trial run to see its output now."),
			claudetest.Tool("mcp__conduit__create_task", input{"name": "Morning watering", "prompt": taskPrompt, "cron": "0 7 * * *"}),
		),
		write(ending),
	}
}

func (t *tour) afterEdit(r *claudetest.Reply) {
	outcome := "You allowed it, so the file has really changed."
	if now, _ := os.ReadFile(t.file()); string(now) == plan {
		outcome = "You did not allow it, so the file is as it was."
	}
	write(outcome + " With a bot set up, such a card goes to your phone when you are not here.\n\nWrite anything to see a page.")(r)
}

func (t *tour) reply(r *claudetest.Reply) {
	switch {
	case len(r.Tools) == 0: // one of Claude Code's own side requests
		claudetest.Say("ok")(r)
	case r.Said == "" && strings.Contains(r.Latest, taskPrompt):
		claudetest.Say("The basil needs water today. The tomatoes can wait until tomorrow.")(r)
	default:
		t.advance()(r)
	}
}

func (t *tour) advance() claudetest.Step {
	t.mu.Lock()
	defer t.mu.Unlock()
	steps := t.steps()
	t.next++
	return steps[min(t.next, len(steps))-1]
}

// write says text at about a model's pace.
func write(text string) claudetest.Step {
	return func(r *claudetest.Reply) {
		for word := range strings.SplitAfterSeq(text, " ") {
			claudetest.Say(word)(r)
			time.Sleep(35 * time.Millisecond)
		}
	}
}
