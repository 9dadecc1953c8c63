package approval

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const rulesPerPage = 10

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
			return AddRule(tx, &store.Rule{Effect: store.Allow, Text: rest, Scope: p.router.Folder(a.Conversation), Origin: "/rules"})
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
	return regexp.MustCompile(` —(\w)`).ReplaceAllString(rule, " --$1")
}

func (p *Policy) pressRules(_ context.Context, a *conduit.Action) error {
	t := parseTap(a.Args)
	page, _ := strconv.Atoi(t.request)
	return p.changeRules(a, page, func(tx *store.Tx) error {
		switch t.verb {
		case "preset":
			return SetPreset(tx, t.arg, "/rules")
		case "remove":
			id, _ := strconv.ParseInt(t.arg, 10, 64)
			if _, err := tx.RemoveRule(id); !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
		return nil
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
		here := scopeOf(store.Request{
			Conversation: a.Conversation.ID,
			Audience:     a.Conversation.Audience(),
			Call:         store.ToolCall{Folder: p.router.Folder(a.Conversation)},
		})
		if here.isShared() {
			// Others read this list, so it holds only the rules that apply here.
			saved = slices.DeleteFunc(saved, func(rule store.Rule) bool { return !here.includes(rule) })
		}
		a.Revise(rulesPage(saved, page, here))
		return p.Reconsider(tx)
	})
}

func rulesPage(saved []store.Rule, page int, here scope) conduit.Message {
	pages := slices.Collect(slices.Chunk(slices.DeleteFunc(slices.Clone(saved), isPreset), rulesPerPage))
	page = max(0, min(page, len(pages)-1))
	press := func(label string, page int, verb string, arg any) store.Button {
		return conduit.Button(label, "rules", fmt.Sprint(page, ":", verb, ":", arg))
	}

	presets := []string{"**Preset**: "}
	var choices []store.Button
	for _, choice := range PresetChoices(saved) {
		if choice.Chosen {
			presets[0] += choice.Name
		}
		presets = append(presets, "- **"+choice.Name+"**: "+md.Text(choice.Description))
		choices = append(choices, press(conduit.Ticked(choice.Name, choice.Chosen), page, "preset", choice.Name))
	}
	if here.isShared() {
		presets = append(presets, "\nOthers can read this chat, so here any preset counts as cautious, and allow rules saved for everywhere do not apply.")
	}
	m := conduit.Message{Buttons: slices.Collect(slices.Chunk(choices, 2))}

	list := []string{"**Rules**: none yet. Always… on a card saves one, and so does `/rules allow RULE` or `/rules deny RULE`."}
	if len(pages) > 0 {
		list[0] = "**Rules**"
		for _, rule := range pages[page] {
			list = append(list, fmt.Sprintf("- %s %s %s", rule.Effect, md.Code(md.Head(rule.Text, 150)), md.Text(md.Line(Reach(rule), 100))))
			m.Buttons = append(m.Buttons, []store.Button{press(fmt.Sprint("🗑 ", rule.Effect, " ", md.Line(md.Visible(rule.Text), 50)), page, "remove", rule.ID)})
		}
	}
	if len(pages) > 1 {
		m.Buttons = append(m.Buttons, []store.Button{press(fmt.Sprintf("Next page (%d/%d)", page+1, len(pages)), (page+1)%len(pages), "page", "")})
	}
	m.Text = md.Paragraphs(strings.Join(presets, "\n"), strings.Join(list, "\n"))
	return m
}
