package conduit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

func (r *Router) addOwnCommands() {
	chooseModel, chooseMode := r.Slow("model", r.chooseModel), r.Slow("mode", r.chooseMode)
	r.commands = []Command{
		{Name: "stop", Aliases: []string{"cancel"}, Help: "Stop what Claude is doing", Run: r.inLoop((*conversation).stop)},
		{Name: "clear", Aliases: []string{"new"}, Help: "Start a new session (also /new)", Run: func(_ context.Context, a *Action) error {
			return r.Clear(a, "Started a new session.", nil)
		}},
		{Name: "status", Help: "Show what this conversation is doing", Run: r.showStatus},
		{Name: "model", Help: "Choose the model", Run: chooseModel},
		{Name: "mode", Help: "Choose what Claude may do unasked", Run: chooseMode},
		{Name: "context", Help: "Show how full the context window is", Run: r.Slow("context", r.showContext)},
		{Name: "usage", Help: "Show tokens, cost and limits", Run: r.showUsage},
		{Name: "sessions", Help: "List the conversations", Run: r.showSessions},
		{Name: "restart", Help: "Restart Conduit with its current settings", Run: r.Slow("restart", r.askRestart)},
		{Name: "help", Aliases: []string{"start"}, Help: "List the commands", Run: r.showHelp},
	}
	r.AddButton("stop", r.onTurn((*conversation).stop))
	r.AddButton("now", r.onTurn((*conversation).sendNow))
	r.AddButton("resume", r.resume)
	r.AddButton("resend", r.Outbox.resend)
	r.AddButton("unhold", r.hold.retry)
	r.AddButton("model", chooseModel)
	r.AddButton("mode", chooseMode)
}

func (r *Router) inLoop(act func(*conversation, *Action) error) Handler {
	return func(_ context.Context, a *Action) error {
		return r.call(a.Conversation.ID, func(c *conversation) error { return act(c, a) })
	}
}

func (r *Router) command(name string) (Command, bool) {
	name = strings.ToLower(name)
	for _, c := range r.commands {
		if c.Name == name || slices.Contains(c.Aliases, name) {
			return c, true
		}
	}
	return Command{}, false
}

func (r *Router) showHelp(_ context.Context, a *Action) error {
	lines := []string{"Write to talk to Claude Code on your machine. What you send while it works is queued for its next turn."}
	section := ""
	for _, c := range r.commands {
		if c.section != section {
			section = c.section
			lines = append(lines, "\n"+md.Bold(section))
		}
		lines = append(lines, "/"+c.Name+" · "+md.Text(c.Help))
	}
	lines = append(lines, "\nAny other command, such as /compact or a skill, goes to Claude.")
	a.Say(Message{Text: md.Paragraphs(strings.Join(lines, "\n"), md.Paragraphs(r.help...))})
	return nil
}

func (r *Router) showStatus(_ context.Context, a *Action) error {
	row, state, model := a.Conversation, "Idle", ""
	var jobs []claude.Job
	err := r.call(row.ID, func(c *conversation) error {
		if turns := c.turns(); len(turns) > 0 {
			state, _ = c.state(turns[0])
			state += " · " + Elapsed(time.Since(turns[0].StartedAt))
		}
		if c.child != nil {
			model, jobs = c.child.model, c.child.jobs
		}
		return nil
	})
	if err != nil {
		return err
	}
	report, err := r.Report()
	if err != nil {
		return err
	}
	lines := []string{
		md.Bold(state),
		"Folder: " + md.Code(r.Folder(row)),
		"Model: " + md.Text(cmp.Or(model, r.Model(row))),
		"Mode: " + r.Mode(row),
	}
	for _, job := range jobs {
		lines = append(lines, "In the background: "+md.Code(r.excerpt(job.Description, 80)))
	}
	for _, c := range report.Conversations {
		if c.ID == row.ID && c.Backlog() != "" {
			lines = append(lines, "Waiting: "+c.Backlog())
		}
	}
	for _, q := range report.Outbox {
		if q.Failed > 0 && !row.Shared {
			lines = append(lines, "Undelivered: "+md.Count(q.Failed, "message")+" ("+md.Text(q.Failure)+")")
		}
	}
	if row.Session != "" && !row.Fork {
		lines = append(lines, "\nTo go on at the desk:\n"+md.Block("bash", "cd "+shellescape.Quote(r.Folder(row))+" && claude --resume "+shellescape.Quote(row.Session)))
	}
	if report.Hold.ID != "" {
		lines = append(lines, "\n"+report.Hold.Describe(r.Config.Timezone))
	}
	a.Say(Message{Text: strings.Join(lines, "\n")})
	return nil
}

func (r *Router) showSessions(_ context.Context, a *Action) error {
	const most = 20
	report, err := r.Report()
	if err != nil {
		return err
	}
	listed := slices.DeleteFunc(report.Conversations, func(c ConversationReport) bool { return a.Conversation.Shared && c.ID != a.Conversation.ID })
	lines := []string{"**Conversations**"}
	for _, c := range listed[:min(len(listed), most)] {
		line := fmt.Sprintf("- %s: %s, active %s ago", md.Text(md.Line(c.Name, 80)), c.State, Elapsed(time.Since(c.ActiveAt)))
		if c.Backlog() != "" {
			line += ", " + c.Backlog()
		}
		if c.ID == a.Conversation.ID {
			line += " (this one)"
		}
		lines = append(lines, line)
	}
	if len(listed) > most {
		lines = append(lines, fmt.Sprintf("- and %d older", len(listed)-most))
	}
	for _, listing := range r.listings {
		if !a.Conversation.Shared {
			lines = append(append(lines, ""), listing()...)
		}
	}
	a.Say(Message{Text: strings.Join(lines, "\n")})
	return nil
}

// ContextUse asks a conversation's child how full its window is, starting it if need be.
func (r *Router) ContextUse(ctx context.Context, conversation int64) (claude.ContextUse, error) {
	process, _, err := r.readyChild(ctx, conversation)
	if err != nil {
		return claude.ContextUse{}, err
	}
	return process.ContextUse(ctx)
}

func (r *Router) showContext(ctx context.Context, a *Action) error {
	use, err := r.ContextUse(ctx, a.Conversation.ID)
	if err != nil {
		return fmt.Errorf("ask for the context use: %w", err)
	}
	lines := []string{fmt.Sprintf("**Context: %d%% used**, %s of %s tokens", 100*use.Used/max(use.Max, 1), tokens(int64(use.Used)), tokens(int64(use.Max)))}
	for _, category := range use.Categories {
		if category.Kind == "used" {
			lines = append(lines, "- "+md.Text(category.Name)+": "+tokens(int64(category.Tokens)))
		}
	}
	spent, err := r.DB.UsageSince(a.Conversation.ID, time.Now().Add(-24*time.Hour))
	a.Say(Message{Text: md.Paragraphs(strings.Join(lines, "\n"), "Last 24 hours here: "+DescribeUsage(spent), "/compact makes room, and /clear starts afresh.")})
	return err
}

func (r *Router) showUsage(_ context.Context, a *Action) error {
	now, scope, lines := time.Now(), int64(0), []string{"**Usage**, at API list prices"}
	if a.Conversation.Shared {
		scope = a.Conversation.ID
	}
	for _, period := range []struct {
		name  string
		since time.Time
	}{{"Today", r.midnight()}, {"Last 7 days", now.AddDate(0, 0, -7)}, {"Last 30 days", now.AddDate(0, 0, -30)}} {
		used, err := r.DB.UsageSince(scope, period.since)
		if err != nil {
			return err
		}
		if now.Sub(period.since) <= r.Config.Storage.KeepFinished+time.Hour {
			lines = append(lines, "- "+period.name+": "+DescribeUsage(used))
		}
	}
	var windows map[string]claude.RateLimit
	if err := r.DB.Var(rateLimitVar, &windows); err != nil {
		return err
	}
	var limits []string
	for _, w := range windows {
		if resets := time.Unix(w.ResetsAt, 0); resets.After(now) {
			line := "- " + md.Text(strings.ReplaceAll(w.Window, "_", "-")) + " limit: "
			if w.Status == "rejected" {
				line += "reached, "
			} else if w.Utilization != nil {
				line += fmt.Sprintf("%.0f%% used, ", *w.Utilization*100)
			}
			limits = append(limits, line+"resets "+resets.In(r.Config.Timezone).Format("Mon 15:04"))
		}
	}
	slices.Sort(limits)
	a.Say(Message{Text: strings.Join(append(lines, limits...), "\n")})
	return nil
}

// DescribeUsage puts usage in a few plain words.
func DescribeUsage(u store.Usage) string {
	return fmt.Sprintf("$%.2f (%s in, %s cached, %s out)", u.Cost, tokens(u.Input), tokens(u.Cached), tokens(u.Output))
}

func tokens(n int64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return fmt.Sprint(n)
}
