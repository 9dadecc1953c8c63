// Package welcome is what a newly paired owner is shown: their time zone, and three ways to begin.
package welcome

import (
	"context"
	"errors"
	"slices"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	projectButton  = "first-project"
	aboutButton    = "first-about"
	briefingButton = "first-briefing"
)

const aboutPrompt = "I have just set up Conduit, and want to tell you about myself. Ask me three or four short questions in one message, " +
	"such as my name, where I live, the people close to me and what I want help with. When I answer, save what will last to your memory."

const (
	briefingName   = "Morning briefing"
	briefingHour   = 8
	briefingPrompt = "Write my morning briefing. Give today's reminders and open to-dos. If you have tools for my calendar and mail, " +
		"add today's events and any mail that needs me. Add what your memory holds for the coming days, such as a birthday. " +
		"Keep it short, leave out whatever is empty, and use only Conduit's own tools."
)

// Options are what the welcome needs of the scheduler.
type Options struct {
	// ZoneQuestion asks whether the time zone is right. Its buttons are handled elsewhere.
	ZoneQuestion func() outbox.Message
	// FindTask gives store.ErrNotFound if no task has the name.
	FindTask     func(db store.Reader, name string) (store.Task, error)
	AddDailyTask func(tx *store.Tx, a *conduit.Action, name, prompt string, hour int) (store.Task, error)
}

// Welcome greets an owner.
type Welcome struct {
	options Options
	outbox  *outbox.Outbox
	router  *conduit.Router
}

// Wire hands the router the welcome's buttons.
func Wire(r *conduit.Router, d *conduit.Deps, o Options) *Welcome {
	w := &Welcome{options: o, outbox: d.Outbox, router: r}
	r.AddButton(conduit.Button{Name: projectButton, Run: w.chooseProject})
	r.AddButton(conduit.Button{Name: aboutButton, Run: w.askAboutOwner})
	r.AddButton(conduit.Button{Name: briefingButton, Run: w.addBriefing})
	return w
}

// Send queues the welcome. Its buttons stay after a tap, so the offers can be taken in any order.
func (w *Welcome) Send(tx *store.Tx, to store.Address) error {
	offers := outbox.Message{
		Text: md.Format("Take any of these, or just write to Claude. /help lists the commands."),
		Buttons: [][]outbox.Button{
			{outbox.NewButton("📁 Choose a project", projectButton)},
			{outbox.NewButton("👋 Tell Claude about yourself", aboutButton)},
			{outbox.NewButton("☀️ Get a morning briefing", briefingButton)},
		},
	}
	for _, m := range []outbox.Message{w.options.ZoneQuestion(), offers} {
		m.Silent = true // The owner is looking at the chat.
		if err := w.outbox.Send(tx, to, m); err != nil {
			return err
		}
	}
	return nil
}

// chooseProject does what a bare /cd does.
func (w *Welcome) chooseProject(ctx context.Context, a *conduit.Action) error {
	commands := w.router.Commands()
	cd := slices.IndexFunc(commands, func(c conduit.Command) bool { return c.Name == "cd" })
	a.Args = ""
	return commands[cd].Run(ctx, a)
}

func (w *Welcome) askAboutOwner(_ context.Context, a *conduit.Action) error {
	input := store.Input{Conversation: a.Conversation.ID, From: a.From, Content: store.Content{Text: aboutPrompt, Composed: true}}
	a.Toast(md.Format("Claude will ask you a few questions."))
	return a.Update(func(tx *store.Tx) error { return w.router.Conversations.Enqueue(tx, input) })
}

func (w *Welcome) addBriefing(_ context.Context, a *conduit.Action) error {
	return a.Update(func(tx *store.Tx) error {
		_, err := w.options.FindTask(tx.Reader, briefingName)
		if err == nil {
			a.Say(outbox.Message{Text: md.Format("☀️ You have a morning briefing already. /tasks shows it.")})
		}
		if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		a.Say(outbox.Message{Text: md.Format("☀️ Each day at %02d:00, Claude will send your reminders and to-dos, with your calendar and mail once those are set up.\n\n"+
			"Tell Claude to change its time or what it covers. /tasks can run it now, or pause it.", briefingHour)})
		_, err = w.options.AddDailyTask(tx, a, briefingName, briefingPrompt, briefingHour)
		return err
	})
}
