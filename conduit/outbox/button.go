package outbox

import (
	"fmt"
	"strconv"
	"strings"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// Button sends its Route back when it is pressed, or else opens URL or copies a text.
type Button struct {
	Label md.Doc
	Route string
	URL   string
	App   bool // open URL inside the chat app, where that can be done

	copied md.Doc
	style  store.ButtonStyle
}

// NewButton makes a button for the handler that was added under name, which gets params.
// A decisive label, such as Allow, gives it a colour. A Doc does not, as it may be Claude's words.
func NewButton[S md.Source](label S, name string, params ...any) Button {
	button := Button{Label: md.Format("%s", label), Route: Route(name, params...)}
	if words, ok := any(label).(string); ok {
		button.style = styleOf(words)
	}
	return button
}

// CopyButton makes a button that puts text on the clipboard. It is left out where that cannot be
// done, so its message must show the text too.
func CopyButton(label, text string) Button {
	return Button{Label: md.Text(label), copied: md.Text(text)}
}

// Row is a keyboard of one row, or no keyboard if there are no buttons.
func Row(buttons ...Button) [][]Button {
	if len(buttons) == 0 {
		return nil
	}
	return [][]Button{buttons}
}

// Ticked marks the current choice among buttons.
func Ticked(label string, current bool) string {
	if current {
		return "✓ " + label
	}
	return label
}

var (
	paramEscaper   = strings.NewReplacer("%", "%25", ":", "%3A")
	paramUnescaper = strings.NewReplacer("%25", "%", "%3A", ":")
)

// Route names the handler of a button or a reply, with its parameters. Telegram allows a
// button's route 64 bytes.
func Route(name string, params ...any) string {
	fields := make([]string, len(params))
	for i, param := range params {
		fields[i] = paramEscaper.Replace(fmt.Sprint(param))
	}
	return name + ":" + strings.Join(fields, ":")
}

// ParseRoute undoes Route.
func ParseRoute(route string) (name string, params Params) {
	name, rest, _ := strings.Cut(route, ":")
	for field := range strings.SplitSeq(rest, ":") {
		params = append(params, paramUnescaper.Replace(field))
	}
	return name, params
}

// Params are the parameters of a route. They may be stale or forged, so one that is missing
// or malformed reads as the zero value.
type Params []string

// Text is the parameter at index i.
func (p Params) Text(i int) string {
	if i >= len(p) {
		return ""
	}
	return p[i]
}

// ID is the parameter at index i, as the id of a row.
func (p Params) ID(i int) int64 {
	id, err := strconv.ParseInt(p.Text(i), 10, 64)
	if err != nil {
		return 0
	}
	return id
}

// Int is the parameter at index i, as a number.
func (p Params) Int(i int) int { return int(p.ID(i)) }

// RenderButtons puts a keyboard in the form in which it is stored and delivered.
func (o *Outbox) RenderButtons(keyboard [][]Button) [][]store.Button {
	return mapButtons(keyboard, func(b Button) store.Button {
		return store.Button{Label: o.renderer.Plain(b.Label), Data: b.Route, URL: b.URL, App: b.App, Copy: o.renderer.Plain(b.copied), Style: b.style}
	})
}

// StoredButtons undoes RenderButtons.
func StoredButtons(keyboard [][]store.Button) [][]Button {
	return mapButtons(keyboard, func(b store.Button) Button {
		return Button{Label: md.Text(b.Label), Route: b.Data, URL: b.URL, App: b.App, copied: md.Text(b.Copy), style: b.Style}
	})
}

func mapButtons[From, To any](keyboard [][]From, convert func(From) To) (converted [][]To) {
	for _, row := range keyboard {
		buttons := make([]To, len(row))
		for i, button := range row {
			buttons[i] = convert(button)
		}
		converted = append(converted, buttons)
	}
	return converted
}
