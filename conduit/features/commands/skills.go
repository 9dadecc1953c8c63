package commands

import (
	"context"
	"crypto/sha256"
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

// This file has /skills.

const (
	skillsButton = "skills"
	skillButton  = "skill" // also the route of a reply with a skill's arguments
	skillsPage   = 10
)

// nameKey stands for a name in a button, whose route has no room for a long one.
func nameKey(name string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(name))) }

func (f *feature) skills(ctx context.Context, a *conduit.Action) ([]claude.SlashCommand, error) {
	skills := claude.Skills{Rescan: true}
	if err := f.router.Conversations.Ask(ctx, a.Conversation.ID, &skills); err != nil {
		return nil, fmt.Errorf("ask for the skills: %w", err)
	}
	return skills.List, nil
}

// showSkills serves the command, whose words are a search, and the buttons that turn its pages.
func (f *feature) showSkills(ctx context.Context, a *conduit.Action) error {
	skills, err := f.skills(ctx, a)
	if err != nil {
		return err
	}
	isSearch := len(a.Params) == 0 && a.Args != ""
	if isSearch {
		skills = slices.DeleteFunc(skills, func(skill claude.SlashCommand) bool { return !hasEveryWord(skill, a.Args) })
	}
	if len(skills) == 0 {
		a.Say(outbox.Message{Text: md.Format("No skill was found. Yours go in `~/.claude/skills`, and a project's in its `.claude/skills`.")})
		return nil
	}
	page := outbox.Paginate(len(skills), skillsPage, a.Params.Int(0))
	var lines []md.Doc
	var buttons []outbox.Button
	for _, skill := range skills[page.From:page.To] {
		lines = append(lines, md.Format("- %s: %s", md.Bold(md.Line(skill.Name, 64)), md.Line(skill.Description, 100)))
		buttons = append(buttons, outbox.NewButton(md.Format("/%s", md.Line(skill.Name, 40)), skillButton, nameKey(skill.Name)))
	}
	m := menu(md.Format("**Skills and commands**%s", page.Label()), lines, buttons)
	if isSearch && page.Count > 1 {
		m.Text = md.Paragraphs(m.Text, md.Format("Add a word to find the other %d.", len(skills)-page.To))
	} else {
		m.Text = md.Paragraphs(m.Text, md.Format("Tap one to run it. To search, send `/skills words`."))
		m.Buttons = append(m.Buttons, page.Buttons(func(number int) string { return outbox.Route(skillsButton, number) })...)
	}
	a.Revise(m)
	return nil
}

func hasEveryWord(skill claude.SlashCommand, words string) bool {
	text := strings.ToLower("/" + skill.Name + " " + skill.Description)
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(words)), func(word string) bool { return !strings.Contains(text, word) })
}

// pressSkill runs a skill, but first asks for its arguments if it names any.
func (f *feature) pressSkill(ctx context.Context, a *conduit.Action) error {
	const bare = "bare"
	skills, err := f.skills(ctx, a)
	if err != nil {
		return err
	}
	key, isBare := a.Params.Text(0), a.Params.Text(1) == bare
	i := slices.IndexFunc(skills, func(skill claude.SlashCommand) bool { return nameKey(skill.Name) == key })
	if i < 0 {
		return errors.New("that skill is no longer here: send /skills again")
	}
	skill := skills[i]
	if skill.Arguments != "" && !isBare {
		a.Say(outbox.Message{
			Text:    md.Format("%s takes %s. Reply to this with its arguments.", md.Code("/"+skill.Name), md.Code(md.Line(skill.Arguments, 200))),
			Buttons: outbox.Row(outbox.NewButton("Run it with none", skillButton, key, bare)),
			Reply:   store.ReplyTarget{Route: outbox.Route(skillButton, skill.Name)},
		})
		return nil
	}
	if isBare {
		a.Disarm()
	}
	a.Say(outbox.Message{Text: md.Format("▶️ %s", md.Code("/"+skill.Name))})
	return f.runSkill(a, skill.Name, "")
}

func (f *feature) replyToSkill(_ context.Context, a *conduit.Action) error {
	return f.runSkill(a, a.Params.Text(0), a.Words)
}

// runSkill queues the skill for Claude directly, so that one with the name of a chat command still runs.
func (f *feature) runSkill(a *conduit.Action, name, arguments string) error {
	content := store.Content{Text: strings.TrimSpace("/" + name + " " + arguments), Command: true}
	return a.Update(func(tx *store.Tx) error {
		return f.router.Conversations.Enqueue(tx, store.Input{Conversation: a.Conversation.ID, From: a.From, Message: a.Own, Content: content})
	})
}
