package views

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/views/form"
)

// fields are the answer to a form that Claude wrote.
type fields struct {
	form  form.Form
	title string
}

func (f fields) check(given form.Answer) (form.Answer, error) {
	answer, err := f.form.Check(given)
	if err != nil {
		why := err.Error()
		return nil, refusedError(strings.ToUpper(why[:1]) + why[1:] + ".")
	}
	return answer, nil
}

// content quotes all that the model wrote, so that none of it reads as the owner's own words.
func (f fields) content(answer form.Answer) store.Content {
	lines := []string{fmt.Sprintf("I answered the form in your reply %q.", f.title)}
	for _, field := range f.form.Fields {
		var quoted []string
		for _, value := range answer[field.ID] {
			quoted = append(quoted, strconv.Quote(value))
		}
		verb := map[form.Kind]string{form.Button: "pressed", form.Select: "chose", form.Checkbox: "ticked", form.Text: "wrote"}[field.Kind]
		if quoted != nil {
			lines = append(lines, fmt.Sprintf("- %s: I %s %s", field.ID, verb, strings.Join(quoted, ", ")))
		} else if field.Kind != form.Button {
			lines = append(lines, fmt.Sprintf("- %s: I left it empty", field.ID))
		}
	}
	return store.Content{Text: strings.Join(lines, "\n"), Composed: true}
}

// describe shows all of an answer, for the owner.
func (f fields) describe(answer form.Answer) md.Doc {
	var pieces []md.Doc
	for _, field := range f.form.Fields {
		values := answer[field.ID]
		if values == nil {
			continue
		}
		piece := md.Quote(strings.Join(values, "\n"))
		if field.Kind == form.Text {
			piece = md.Block("", values[0])
		}
		pieces = append(pieces, md.Lines(md.Bold(cmp.Or(field.Label, field.Placeholder)), piece))
	}
	return md.Paragraphs(pieces...)
}

func (fields) record(answer form.Answer) form.Answer { return answer }

func (f fields) receipt(answer form.Answer) md.Doc {
	return md.Format("☑️ You answered:\n\n%s", f.describe(answer))
}

func (f fields) proposal(answer form.Answer) md.Doc {
	return md.Format("📝 This answer was given on the page %s. If it is yours, send it to Claude.\n\n%s", md.Bold(f.title), f.describe(answer))
}
