package approval

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"

	"conduit/conduit"
	"conduit/conduit/lazy"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	rulesButton  = "rules"
	rulesPerPage = 10
)

// rulesCommand is /rules, /rules allow RULE, /rules deny RULE and /rules preset NAME.
func (p *Policy) rulesCommand(_ context.Context, a *conduit.Action) error {
	verb, rest, page := a.Args, "", 0
	if end := strings.IndexFunc(a.Args, unicode.IsSpace); end >= 0 {
		verb, rest, page = a.Args[:end], asTyped(strings.TrimSpace(a.Args[end:])), math.MaxInt // a new rule is the last
	}
	return p.changeRules(a, page, func(tx *store.Tx) error {
		switch strings.ToLower(verb) {
		case "", "list":
			return nil
		case "allow", "add":
			return AddRule(tx, &store.Rule{Effect: store.Allow, Text: rest, Scope: p.Folder(a.Conversation), Origin: "/rules"})
		case "deny":
			return AddRule(tx, &store.Rule{Effect: store.Deny, Text: rest, Origin: "/rules"})
		case "preset":
			if rest == "" {
				return nil // the list has a button for each
			}
			return SetPreset(tx, rest, "/rules")
		}
		return errors.New("send `/rules allow Bash(make *)`, `/rules deny Bash(rm *)` or `/rules preset cautious`. /rules alone lists them, with a button to remove each")
	})
}

// asTyped undoes what a phone's keyboard makes of a command. A deny rule for "—force" would stop nothing.
func asTyped(rule string) string {
	if !strings.HasPrefix(strings.ToLower(rule), "bash") {
		return rule
	}
	rule = strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'", "\u00a0", " ").Replace(rule)
	return dashedOption().ReplaceAllString(rule, " --$1")
}

var dashedOption = lazy.Regexp(` —(\w)`)

func (p *Policy) pressRules(_ context.Context, a *conduit.Action) error {
	page, verb := a.Params.Int(0), a.Params.Text(1)
	return p.changeRules(a, page, func(tx *store.Tx) error {
		switch verb {
		case "preset":
			return SetPreset(tx, a.Params.Text(2), "/rules")
		case "remove":
			return removeListed(tx, a.Params.ID(2), p.scopeAt(a))
		}
		return nil
	})
}

// removeListed passes over a rule that has gone, or that the chat's list does not have.
func removeListed(tx *store.Tx, id int64, here scope) error {
	saved, err := tx.Rules()
	if err != nil {
		return err
	}
	listed, _ := listedRules(saved, here)
	if slices.ContainsFunc(listed, func(rule store.Rule) bool { return rule.ID == id }) {
		_, err = tx.RemoveRule(id)
	}
	return err
}

// scopeAt is the scope of the calls that are made in an action's chat.
func (p *Policy) scopeAt(a *conduit.Action) scope {
	return scopeOf(store.Request{
		Conversation: a.Conversation.ID,
		Audience:     a.Audience(),
		Call:         store.ToolCall{Folder: p.Folder(a.Conversation)},
	})
}

// changeRules makes a change, and answers with the list as it then stands.
func (p *Policy) changeRules(a *conduit.Action, page int, change func(*store.Tx) error) error {
	return a.Update(func(tx *store.Tx) error {
		if err := change(tx); err != nil {
			return err
		}
		saved, err := tx.Rules()
		if err != nil {
			return err
		}
		a.Revise(rulesPage(saved, page, p.scopeAt(a)))
		return p.Reconsider(tx)
	})
}

// listedRules gives the rules that a chat may be shown, with a note on those that it may not.
// A rule can name the owner's files, so a shared chat sees only those that were saved for it.
func listedRules(saved []store.Rule, here scope) (listed []store.Rule, note md.Doc) {
	listed = slices.DeleteFunc(slices.Clone(saved), isPreset)
	if !here.isShared() {
		return listed, md.Doc{}
	}
	listed = slices.DeleteFunc(listed, func(rule store.Rule) bool { return !here.includes(rule) })
	applying := len(listed)
	listed = slices.DeleteFunc(listed, func(rule store.Rule) bool { return rule.Scope == "" && rule.Conversation == 0 })
	note = md.Format("Others can read this chat, so here any preset counts as cautious, and allow rules saved for everywhere do not apply.")
	if unlisted := applying - len(listed); unlisted > 0 {
		note = md.Format("%s Deny rules saved for everywhere do, but only your private chat lists them. You have %s.", note, md.Count(unlisted, "such rule"))
	}
	return listed, note
}

func rulesPage(saved []store.Rule, number int, here scope) outbox.Message {
	listed, note := listedRules(saved, here)
	page := outbox.Paginate(len(listed), rulesPerPage, number)

	presets := []md.Doc{{}, md.Format("A preset is a ready-made set of rules for what Claude may do without asking.")}
	var choices []outbox.Button
	for _, choice := range PresetChoices(saved) {
		if choice.Chosen {
			presets[0] = md.Format("**Preset**: %s", choice.Name)
		}
		presets = append(presets, md.Format("- **%s**: %s", choice.Name, choice.Description))
		choices = append(choices, outbox.NewButton(outbox.Ticked(choice.Name, choice.Chosen), rulesButton, page.Number, "preset", choice.Name))
	}
	buttons := slices.Collect(slices.Chunk(choices, 2))

	list := []md.Doc{md.Format("**Rules**%s", page.Label())}
	if len(listed) == 0 {
		list[0] = md.Format("**Rules**: none yet. Tapping Always… on a card saves one, and so does `/rules allow RULE` or `/rules deny RULE`.")
	}
	for _, rule := range listed[page.From:page.To] {
		list = append(list, md.Format("- %s %s %s", rule.Effect, md.Code(md.Head(rule.Text, 150)), md.Line(Reach(rule), 100)))
		label := md.Format("🗑 %s %s", rule.Effect, md.Line(md.Visible(rule.Text), 50))
		buttons = append(buttons, []outbox.Button{outbox.NewButton(label, rulesButton, page.Number, "remove", rule.ID)})
	}
	buttons = append(buttons, page.Buttons(func(number int) string { return outbox.Route(rulesButton, number, "page") })...)
	return outbox.Message{Text: md.Paragraphs(md.Lines(presets...), note, md.Lines(list...)), Buttons: buttons}
}
