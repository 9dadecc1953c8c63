package page

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"

	"conduit/views/form"
)

const fieldScheme = markPrefix + "field:"

// control writes a field the first time that it is asked for, in elements that a paragraph may hold.
func (b *body) control(index int) string {
	if b.placed[index] {
		return ""
	}
	b.placed[index] = true
	f, escape := b.form.Fields[index], html.EscapeString
	id, values := escape(f.ID), b.page.Unsent[f.ID]
	if b.page.Sent != nil {
		values = b.page.Sent[f.ID]
	}
	question := ""
	if f.Label != "" {
		question = `<span class="question">` + escape(f.Label) + "</span>"
	}
	switch f.Kind {
	case form.Button:
		return fmt.Sprintf(`<button class="choice" name="%s" value="%s" aria-pressed="%t">%[2]s</button>`, id, escape(f.Options[0]), values != nil)
	case form.Text:
		text, placeholder := b.page.Renderer.Redact(strings.Join(values, "")), f.Placeholder
		if b.page.Sent != nil && text != "" { // It is needed no longer, and whoever holds the link could read it.
			text, placeholder = "", "What you wrote is in the chat."
		}
		return fmt.Sprintf(`<label class="field">%s<textarea name="%s" rows="2" placeholder="%s">%s</textarea></label>`,
			question, id, escape(placeholder), escape(text))
	}
	input := "checkbox"
	if f.Kind == form.Select {
		input = "radio"
	}
	var options strings.Builder
	for _, option := range f.Options {
		checked := ""
		if slices.Contains(values, option) {
			checked = " checked"
		}
		fmt.Fprintf(&options, `<label><input type="%s" name="%s" value="%s"%s><span>%[3]s</span></label>`, input, id, escape(option), checked)
	}
	return fmt.Sprintf(`<span class="field" role="group" aria-label="%s">%s<span class="options">%s</span></span>`,
		escape(cmp.Or(f.Label, f.ID)), question, &options)
}
