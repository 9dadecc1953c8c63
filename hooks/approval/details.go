package approval

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// callDetails describes a call on its card. It leaves out no part of the call's input.
type callDetails []conduit.Detail

// arguments are a call's input. Each is taken out as it is shown, so that the rest can be listed.
type arguments map[string]json.RawMessage

func (a arguments) text(key string) (string, bool) {
	var text *string
	if json.Unmarshal(a[key], &text) != nil || text == nil {
		return "", false
	}
	return *text, true
}

func (a arguments) take(key string) (string, bool) {
	text, ok := a.text(key)
	if ok {
		delete(a, key)
	}
	return text, ok
}

// Describe gives what a card would show of a call that has not run yet.
func (p *Policy) Describe(q store.Request) []conduit.Detail {
	call := q.Call
	var s callDetails
	if p.Renderer.Plain(md.Line(call.Tool, 100)) != call.Tool { // The heading may have cut the name.
		s = append(s, conduit.Detail{Label: "Tool", Text: call.Tool})
	}
	var args arguments
	if json.Unmarshal(call.Input, &args) != nil {
		return append(s, conduit.Detail{Language: "json", Text: string(redactJSON(p.Renderer, call.Input))})
	}
	if !strings.HasPrefix(call.Tool, "mcp__") {
		if description, _ := args.take("description"); description != "" {
			s = append(s, conduit.Detail{Text: description, Prose: true})
		}
		if command, ok := args.take("command"); ok {
			s = append(s, conduit.Detail{Language: "bash", Text: command})
			if call.Cwd != "" && call.Cwd != call.Folder {
				s = append(s, conduit.Detail{Label: "In", Text: call.Cwd})
			}
		}
		s = append(s, p.describeFile(q, args)...)
	}
	if call.HasSandbox { // The card says in words that a command leaves it.
		delete(args, "dangerouslyDisableSandbox")
	}
	for key, value := range args {
		args[key] = redactJSON(p.Renderer, value) // It may be shown as JSON, which escapes a secret.
	}
	return slices.Concat(s, args.rest(), describeHost(call), describeSkill(call))
}

// rest lists the arguments that have not been taken.
func (a arguments) rest() (s callDetails) {
	for _, key := range slices.Sorted(maps.Keys(a)) {
		e := conduit.Detail{Label: key}
		if strings.TrimSpace(key) == "" {
			e.Label = `"` + key + `"`
		}
		// A value that is only white space is shown as JSON, where it is visible.
		e.Text, _ = a.text(key)
		if strings.TrimSpace(e.Text) == "" {
			e.Text = indented(a[key])
		}
		if strings.Contains(e.Text, "\n") || len(e.Text) > 200 {
			e.Language = "text"
			if key == "diff" {
				e.Language = "diff"
			}
		}
		s = append(s, e)
	}
	return s
}

// indented leaves a deep value as it is, since its margins would grow with the square of its depth.
func indented(value json.RawMessage) string {
	const deepest = 12
	tokens := json.NewDecoder(bytes.NewReader(value))
	tokens.UseNumber()
	for depth := 0; depth <= deepest; {
		switch token, err := tokens.Token(); {
		case err != nil: // The value is valid JSON, so this is its end.
			var out bytes.Buffer
			_ = json.Indent(&out, value, "", "  ")
			return out.String()
		case token == json.Delim('['), token == json.Delim('{'):
			depth++
		case token == json.Delim(']'), token == json.Delim('}'):
			depth--
		}
	}
	return string(value)
}

func (s callDetails) doc() md.Doc {
	var paragraphs [][]md.Doc // Each is a list of lines.
	add := func(line md.Doc) { paragraphs = append(paragraphs, []md.Doc{line}) }
	inList := false // Consecutive one-line details share a paragraph.
	for _, e := range s {
		var label md.Doc
		if e.Label != "" {
			label = md.Format("%s:", md.Visible(strings.ReplaceAll(e.Label, "\n", "⏎")))
		}
		labelledLine := e.Label != "" && !e.Prose && e.Language == ""
		switch {
		case e.Prose:
			// Set apart as a quote, since Claude wrote it and it could imitate the card.
			add(md.Quote(md.Visible(e.Text)))
		case e.Language != "":
			add(md.Paragraphs(label, md.Block(e.Language, e.Text)))
		case inList && labelledLine:
			last := len(paragraphs) - 1
			paragraphs[last] = append(paragraphs[last], md.Join(" ", label, md.Code(e.Text)))
		default:
			add(md.Join(" ", label, md.Code(e.Text)))
		}
		inList = labelledLine
	}
	pieces := make([]md.Doc, len(paragraphs))
	for i, lines := range paragraphs {
		pieces[i] = md.Lines(lines...)
	}
	return md.Paragraphs(pieces...)
}

func (s callDetails) plain() string {
	var out strings.Builder
	for _, e := range s {
		if e.Label != "" {
			out.WriteString(e.Label + ":\n")
		}
		if e.Prose { // Unquoted, it could pass for the start of the command.
			e.Text = "> " + strings.ReplaceAll(e.Text, "\n", "\n> ")
		}
		out.WriteString(e.Text + "\n\n")
	}
	return md.Visible(out.String())
}

// width is how much of a message text takes up, as Telegram counts once tabs are spaces.
func width(text string) int { return len(utf16.Encode([]rune(text))) + 3*strings.Count(text, "\t") }

// legible is md.Visible for prose. It first drops the variation selector, which only colours
// an emoji and would otherwise be spelt out.
func legible(text string) string { return md.Visible(strings.ReplaceAll(text, "\ufe0f", "")) }
