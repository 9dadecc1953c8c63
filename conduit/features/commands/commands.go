// Package commands has the chat commands that steer a conversation and report on it.
package commands

import (
	"context"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// Options is what the commands show of the other features.
type Options struct {
	Help Help
	// OtherSessions, if set, adds rows to /sessions, except where others can read it.
	OtherSessions func() ([]conduit.BoardRow, error)
	// LinkTo, if set, gives the link that opens a chat or topic, or "".
	LinkTo func(store.Address) string
	// WithoutTags, if set, takes the buttons and forms out of an answer.
	WithoutTags func(string) string
	// StopOthers, if set, stops what runs in a conversation besides Claude, and counts it.
	StopOthers func(conversation int64) int
	// CheckSandbox, if set, says why commands in a folder have no sandbox.
	CheckSandbox func(folder, mode string) error
	// CheckRestart says why Conduit would not start again with its present settings.
	CheckRestart func(context.Context) error
}

type feature struct {
	*conduit.Deps
	router  *conduit.Router
	options Options
}

// Wire hands the router the commands and their buttons. All but /skills and /mcp work in a
// shared group, where they show only that group's own conversations.
func Wire(r *conduit.Router, d *conduit.Deps, o Options) {
	f := &feature{Deps: d, router: r, options: o}
	chooseModel, chooseMode := r.Slow("model", f.chooseModel), r.Slow("mode", f.chooseMode)
	for _, c := range []conduit.Command{
		{Name: "stop", InShared: true, Aliases: []string{"cancel"}, Help: "Stop what Claude is doing", Run: f.stop},
		{Name: "clear", InShared: true, Aliases: []string{"new"}, Help: "Start a new session", Run: f.clear},
		{Name: "status", InShared: true, Help: "Show the folder and the model", Run: f.showStatus},
		{Name: "model", InShared: true, Help: "Choose the model", Run: chooseModel},
		{Name: "mode", InShared: true, Help: "Choose what Claude may do unasked", Run: chooseMode},
		{Name: "context", InShared: true, Help: "Show how full the context window is", Run: r.Slow("context", f.showContext)},
		{Name: "usage", InShared: true, Help: "Show tokens, cost and limits", Run: f.showUsage},
		{Name: "restart", InShared: true, Help: "Restart Conduit with its current settings", Run: r.Slow("restart", f.restart)},
		{Name: "help", InShared: true, Aliases: []string{"start"}, Help: "List the commands", Run: f.showHelp},
	} {
		r.AddCommand(c)
	}
	r.AddButton(conduit.Button{Name: helpButton, InShared: true, Run: f.showHelp})
	r.AddButton(conduit.Button{Name: modelButton, InShared: true, Run: chooseModel})
	r.AddButton(conduit.Button{Name: modeButton, InShared: true, Run: chooseMode})
	f.wireBoard()
	f.wireClaudeCode()
}

// stop stops Claude. If Claude is idle, it ends what the owner started with /sh or /btw. If there is
// none of that either, it offers to stop the work of other conversations.
func (f *feature) stop(_ context.Context, a *conduit.Action) error {
	now, err := f.router.Conversations.Snapshot(a.Conversation.ID)
	if err != nil {
		return err
	}
	if f.options.StopOthers != nil && now.IsIdle() {
		if stopped := f.options.StopOthers(a.Conversation.ID); stopped > 0 {
			a.Say(outbox.Message{Text: md.Format("Stopping %s.", md.Count(stopped, "command"))})
			return nil
		}
	}
	if now.IsIdle() {
		if offered, err := f.offerToStop(a); offered || err != nil {
			return err
		}
	}
	return f.router.Conversations.Stop(a)
}

func (f *feature) clear(_ context.Context, a *conduit.Action) error {
	return f.router.Conversations.Clear(a, md.Format("Started a new session."), nil)
}

func (f *feature) restart(ctx context.Context, a *conduit.Action) error {
	if err := f.options.CheckRestart(ctx); err != nil {
		why := md.Sentence(err.Error())
		if a.Audience() == store.Group { // it may quote the settings
			why = md.Format("Send /restart in your private chat to see why.")
		}
		a.Say(outbox.Message{Text: md.Paragraphs(md.Format("⚠️ Conduit was not restarted, because it could not start again with the present settings."), why)})
		return nil
	}
	a.Say(outbox.Message{Text: md.Format("Restarting once the running turns have ended.")})
	// The receipt is committed with this, so a redelivered /restart cannot restart again.
	return a.Update(func(tx *store.Tx) error { return f.router.Restart(tx, a.From) })
}
