package commands

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file has /context and /usage.

func (f *feature) showContext(ctx context.Context, a *conduit.Action) error {
	var use claude.ContextUse
	if err := f.router.Conversations.Ask(ctx, a.Conversation.ID, &use); err != nil {
		return fmt.Errorf("ask for the context use: %w", err)
	}
	spent, err := f.DB.UsageSince(a.Conversation.ID, time.Now().Add(-24*time.Hour))
	if err != nil {
		return err
	}
	lines := []md.Doc{md.Format("**Context: %d%% used**, %s of %s tokens", 100*use.Used/max(use.Max, 1), tokens(int64(use.Used)), tokens(int64(use.Max)))}
	for _, category := range use.Categories {
		if category.Kind == "used" {
			lines = append(lines, md.Format("- %s: %s", category.Name, tokens(int64(category.Tokens))))
		}
	}
	a.Say(outbox.Message{Text: md.Paragraphs(
		md.Lines(lines...),
		md.Format("Last 24 hours here: %s", DescribeUsage(spent)),
		md.Format("/compact makes room, and /clear starts afresh."),
	)})
	return nil
}

func (f *feature) showUsage(_ context.Context, a *conduit.Action) error {
	var only int64 // the one conversation to count, or zero for all
	if a.Audience() == store.Group {
		only = a.Conversation.ID
	}
	now := time.Now()
	lines := []md.Doc{md.Format("**Usage**, at API list prices")}
	for _, period := range []struct {
		name  string
		since time.Time
	}{{"Today", f.Midnight()}, {"Last 7 days", now.AddDate(0, 0, -7)}, {"Last 30 days", now.AddDate(0, 0, -30)}} {
		used, err := f.DB.UsageSince(only, period.since)
		if err != nil {
			return err
		}
		if now.Sub(period.since) <= f.Config.Storage.KeepFinished+time.Hour {
			lines = append(lines, md.Format("- %s: %s", period.name, DescribeUsage(used)))
		}
	}
	windows, err := f.DB.RateLimits()
	if err != nil {
		return err
	}
	var limits []md.Doc
	for _, name := range slices.Sorted(maps.Keys(windows)) {
		limits = append(limits, f.describeLimit(windows[name]))
	}
	plan := md.Lines(limits...)
	if !plan.IsEmpty() {
		plan = md.Lines(md.Format("**Your plan**, as of Claude's last answer"), plan)
	}
	a.Say(outbox.Message{Text: md.Paragraphs(plan, md.Lines(lines...))})
	return nil
}

// describeLimit is empty for a window that has reset since its last report.
func (f *feature) describeLimit(w claude.RateLimit) md.Doc {
	resets := time.Unix(w.ResetsAt, 0)
	if !resets.After(time.Now()) {
		return md.Doc{}
	}
	var used md.Doc
	switch {
	case w.Status == claude.LimitCovered:
		used = md.Format("reached, so **extra usage is being paid for**; ")
	case w.Status == claude.LimitReached:
		used = md.Format("**reached**, ")
	case w.Utilization != nil:
		used = md.Format("%.0f%% used, ", *w.Utilization*100)
	}
	return md.Format("- The %s: %sresets %s", w.Name(), used, resets.In(f.Config.Timezone.Location()).Format("Mon 2 Jan 15:04"))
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
