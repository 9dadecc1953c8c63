package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file has /model and /mode. Each handler serves both its command and its buttons.

const (
	modelButton = "model"
	modeButton  = "mode"
)

func (f *feature) chooseModel(ctx context.Context, a *conduit.Action) error {
	var info claude.Info
	if err := f.router.Conversations.Ask(ctx, a.Conversation.ID, &info); err != nil {
		return err
	}
	if a.Args == "" {
		a.Say(modelMenu(info.Models, f.Model(a.Conversation)))
		return nil
	}
	choice := a.Args
	for _, model := range info.Models {
		if strings.EqualFold(choice, model.Value) || strings.EqualFold(choice, model.Name) {
			choice = model.Value
		}
	}
	a.Revise(outbox.Message{Text: md.Format("The model is now %s.", md.Bold(choice))})
	if err := f.router.Conversations.Reconfigure(ctx, a, claude.SetModel{Model: choice}, func(c *store.Conversation) { c.Model = choice }); err != nil {
		return fmt.Errorf("the model was not changed: %w", err)
	}
	return nil
}

func modelMenu(models []claude.Model, current string) outbox.Message {
	var lines []md.Doc
	var buttons []outbox.Button
	for _, model := range models {
		lines = append(lines, md.Format("- %s: %s", md.Bold(model.Name), model.Description))
		buttons = append(buttons, outbox.NewButton(outbox.Ticked(model.Name, model.Value == current), modelButton, model.Value))
	}
	return menu(md.Format("**Model**: %s", current), lines, buttons)
}

func menu(heading md.Doc, lines []md.Doc, buttons []outbox.Button) outbox.Message {
	return outbox.Message{Text: md.Paragraphs(heading, md.Lines(lines...)), Buttons: slices.Collect(slices.Chunk(buttons, 2))}
}

type modeChoice struct{ mode, meaning string }

func (f *feature) modes(c store.Conversation, info claude.Info) []modeChoice {
	modes := []modeChoice{
		{claude.ModeDefault, "asks about whatever /rules does not allow"},
		{claude.ModeAcceptEdits, "also edits files in its folder without asking"},
		{claude.ModePlan, "only reads, then proposes a plan"},
	}
	model := f.Model(c)
	if slices.ContainsFunc(info.Models, func(m claude.Model) bool { return m.SupportsAuto && (m.Value == model || m.Resolved == model) }) {
		modes = append(modes, modeChoice{claude.ModeAuto, "Claude Code's own check decides what needs asking"})
	}
	if f.Config.Claude.Mode == claude.ModeBypass {
		modes = append(modes, modeChoice{claude.ModeBypass, "runs everything without asking"})
	}
	return modes
}

func (f *feature) chooseMode(ctx context.Context, a *conduit.Action) error {
	var info claude.Info
	if err := f.router.Conversations.Ask(ctx, a.Conversation.ID, &info); err != nil {
		return err
	}
	modes := f.modes(a.Conversation, info)
	typed := strings.ToLower(strings.NewReplacer(" ", "", "-", "", "_", "").Replace(a.Args))
	if i := slices.IndexFunc(modes, func(choice modeChoice) bool { return strings.ToLower(choice.mode) == typed }); i >= 0 {
		return f.setMode(ctx, a, modes[i])
	}
	if strings.HasPrefix(typed, "bypass") {
		return errors.New("bypassing permissions can only be turned on in config.toml, with `claude.mode`")
	}
	m := modeMenu(modes, f.Mode(a.Conversation))
	if typed != "" {
		m.Text = md.Paragraphs(md.Format("There is no mode %s here.", md.Code(md.Line(a.Args, 40))), m.Text)
	}
	a.Say(m)
	return nil
}

func (f *feature) setMode(ctx context.Context, a *conduit.Action, choice modeChoice) error {
	a.Revise(outbox.Message{Text: md.Format("The mode is now **%s**: %s.", choice.mode, choice.meaning)})
	if err := f.router.Conversations.Reconfigure(ctx, a, claude.SetMode{Mode: choice.mode}, func(c *store.Conversation) { c.Mode = choice.mode }); err != nil {
		return fmt.Errorf("the mode was not changed: %w", err)
	}
	return nil
}

func modeMenu(modes []modeChoice, current string) outbox.Message {
	var lines []md.Doc
	var buttons []outbox.Button
	for _, choice := range modes {
		lines = append(lines, md.Format("- **%s**: %s", choice.mode, choice.meaning))
		buttons = append(buttons, outbox.NewButton(outbox.Ticked(choice.mode, choice.mode == current), modeButton, choice.mode))
	}
	return menu(md.Format("**Mode**: %s", current), lines, buttons)
}
