package commands

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	effortButton  = "effort"
	defaultEffort = "default"
)

// chooseEffort serves /effort and its buttons.
func (f *feature) chooseEffort(ctx context.Context, a *conduit.Action) error {
	var effort claude.Effort
	if err := f.router.Conversations.Ask(ctx, a.Conversation.ID, &effort); err != nil {
		return fmt.Errorf("ask for the effort: %w", err)
	}
	choices := append(effort.Levels, defaultEffort)
	typed := strings.NewReplacer(" ", "", "-", "", "_", "", "extra", "x", "auto", defaultEffort).Replace(strings.ToLower(a.Args))
	switch {
	case slices.Contains(choices, typed):
		return f.setEffort(ctx, a, typed)
	case len(effort.Levels) == 0:
		a.Say(outbox.Message{Text: md.Format("This model has no levels of effort. /model chooses another.")})
		return nil
	}
	m := effortMenu(choices, cmp.Or(a.Conversation.Effort, defaultEffort), effort.Level)
	if typed != "" {
		m.Text = md.Paragraphs(md.Format("There is no level %s here.", md.Code(md.Line(a.Args, 40))), m.Text)
	}
	a.Say(m)
	return nil
}

func (f *feature) setEffort(ctx context.Context, a *conduit.Action, choice string) error {
	level := choice
	if choice == defaultEffort {
		level = ""
	}
	a.Revise(outbox.Message{Text: md.Format("The effort is now %s.", md.Bold(choice))})
	if err := f.router.Conversations.Reconfigure(ctx, a, claude.SetEffort{Level: level}, func(c *store.Conversation) { c.Effort = level }); err != nil {
		return fmt.Errorf("the effort was not changed: %w", err)
	}
	return nil
}

func effortMenu(choices []string, chosen, inForce string) outbox.Message {
	heading := md.Format("**Effort**: %s", chosen)
	if inForce != chosen {
		heading = md.Format("%s, which runs as %s", heading, inForce)
	}
	var buttons []outbox.Button
	for _, choice := range choices {
		buttons = append(buttons, outbox.NewButton(outbox.Ticked(choice, choice == chosen), effortButton, choice))
	}
	return menu(heading, []md.Doc{md.Format("With more, Claude thinks longer, and uses more tokens.")}, buttons)
}
