package approval

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// A card is one message. Details that are too long for it go before it, in the chat or as a file.
const (
	fitsCard = 1800
	fitsChat = 7000
	// A result may fill the card up to this length.
	fitsMessage = 3700
	// A message has room for only so many pieces of code, however short.
	detailsOnCard = 50
)

// toolCard is the state of a request to run a tool.
type toolCard struct {
	Title            string            `json:"title,omitempty"`
	AlwaysAsks       bool              `json:"always_asks,omitempty"`
	Variants         []conduit.Variant `json:"variants,omitempty"`
	Details          callDetails       `json:"sheet"`
	Warning          string            `json:"warning,omitempty"` // why no rule can cover it
	Steps            []step            `json:"steps,omitempty"`   // for a chain
	OffersEdits      bool              `json:"offers_edits,omitempty"`
	Suggestions      []string          `json:"ladder,omitempty"`
	ShowsSuggestions bool              `json:"shows_ladder,omitempty"`
	Everywhere       bool              `json:"everywhere,omitempty"` // A chosen suggestion is saved as a global rule.
	Saved            []string          `json:"saved,omitempty"`      // Markdown
	Result           *result           `json:"result,omitempty"`
	Overtaken        bool              `json:"overtaken,omitempty"` // The call ran, because the terminal answered first.
}

type step struct {
	rules.Step
	Approved bool
}

func (s step) ticked() bool { return s.Approved || s.Action == rules.Allow }

func (c toolCard) nextStep() int {
	return slices.IndexFunc(c.Steps, func(s step) bool { return !s.ticked() })
}

// allowIfComplete allows a chain once the owner has approved all that the rules do not cover.
func (c toolCard) allowIfComplete(q *store.Request) {
	if c.nextStep() < 0 && slices.ContainsFunc(c.Steps, func(s step) bool { return s.Approved }) {
		settleByOwner(q, store.Allowed, "")
	}
}

type toolPresenter struct{}

func (toolPresenter) Draw(q store.Request) []conduit.Message {
	card := cardOf[toolCard](q)
	head, body := Heading("🔐", cmp.Or(card.Title, conduit.ToolName(q.Call.Tool)), q.Source), card.Details.markdown()
	var messages []conduit.Message
	switch size := width(body); {
	case size > fitsChat:
		file := &store.File{Name: "request.txt", Data: []byte(card.Details.plain())}
		messages = append(messages, conduit.Message{File: file, Silent: true})
		body = fmt.Sprintf("This is too long for the chat. All of it (%d characters) is in `request.txt`, above.", utf8.RuneCount(file.Data))
	case size > fitsCard, len(card.Details) > detailsOnCard:
		messages = append(messages, conduit.Message{Text: md.Paragraphs(head, body), Silent: true})
		body = "This is too long for one card. All of it is above."
	}
	text := []string{head, body, card.checklist(q)}
	if q.State.Open() && card.Warning != "" {
		text = append(text, "⚠️ "+md.Text(md.Line(md.Visible(card.Warning), 200)))
	}
	if q.State == store.Pending && card.ShowsSuggestions {
		text = append(text, card.suggestionsText(q))
	}
	ending := outcome(q, "Allowed", "Denied")
	if card.Overtaken {
		ending = "⚠️ **It ran**: it had been allowed at the terminal before it was denied here."
	}
	text = append(text, ending, strings.Join(card.Saved[max(0, len(card.Saved)-3):], "\n"))
	text = append(text, card.Result.markdown(fitsMessage-width(md.Paragraphs(text...))))
	return append(messages, conduit.Message{Text: md.Paragraphs(text...), Buttons: card.buttons(q)})
}

// checklist is a guide to the command, which is shown whole beside it. A long chain
// shows the steps around the next one.
func (c toolCard) checklist(q store.Request) string {
	const shown = 10
	if !q.State.Open() {
		return ""
	}
	next := c.nextStep()
	from := max(0, min(next-2, len(c.Steps)-shown))
	to := min(from+shown, len(c.Steps))
	var lines []string
	if from > 0 {
		lines = append(lines, "☑ "+md.Count(from, "earlier step"))
	}
	for i := from; i < to; i++ {
		box := "☐"
		if c.Steps[i].ticked() {
			box = "☑"
		}
		lines = append(lines, fmt.Sprintf("%s %d. %s", box, i+1, md.Code(md.Head(md.Visible(c.Steps[i].Text), 60))))
	}
	if to < len(c.Steps) {
		lines = append(lines, "and "+md.Count(len(c.Steps)-to, "more step"))
	}
	return strings.Join(lines, "\n")
}

func (c toolCard) suggestionsText(q store.Request) string {
	text := "Always allow " + c.scopeWords(q)
	if next := c.nextStep(); next >= 0 {
		text += fmt.Sprintf(", for step %d", next+1)
	}
	text += ":"
	for _, rule := range c.Suggestions {
		text += "\n" + md.Code(rule)
	}
	return text
}

func (c toolCard) scopeWords(q store.Request) string {
	if c.Everywhere {
		return "**everywhere**"
	}
	if q.Call.Task != "" {
		return "for this task"
	}
	return "in " + md.Bold(md.Visible(filepath.Base(q.Call.Folder)))
}

func (c toolCard) buttons(q store.Request) [][]store.Button {
	press := func(label string, args ...any) store.Button { return button(label, kindTool, q, args...) }
	switch {
	case q.State == store.Lapsed:
		return conduit.Row(press("✅ Allow and continue", "allow"), press("❌ Deny", "deny"))
	case q.State != store.Pending:
		return nil
	case c.ShowsSuggestions:
		var rows [][]store.Button
		for _, rule := range c.Suggestions {
			rows = append(rows, []store.Button{press(md.Visible(rule), "save", c.suggestionID(rule))})
		}
		var last []store.Button
		switch {
		case c.Everywhere:
			last = append(last, press("📁 Only here instead", "always"))
		case offersEverywhere(q):
			last = append(last, press("🌐 Everywhere instead", "wide"))
		}
		return append(rows, append(last, press("↩️ Back", "back")))
	}
	rows := conduit.Row(press("✅ Allow", "allow"), press("❌ Deny", "deny"))
	if len(c.Suggestions) > 0 {
		rows[0] = append(rows[0], press("Always…", "always"))
	}
	if next := c.nextStep(); next >= 0 {
		rows = append(rows, []store.Button{press(fmt.Sprint("Tick step ", next+1), "step", next)})
	}
	for i, variant := range c.Variants {
		rows = append(rows, []store.Button{press(variant.Label, "variant", i)})
	}
	if c.OffersEdits {
		rows = append(rows, []store.Button{press("Allow edits in this folder until /clear", "edits")})
	}
	return rows
}

// offersEverywhere reports whether a card may save a global allow rule. One from a shared chat
// may not, because the rule would apply everywhere except there.
func offersEverywhere(q store.Request) bool { return !scopeOf(q).isShared() }

// suggestionID identifies a rule and its scope, so that a stale button cannot save any other.
func (c toolCard) suggestionID(rule string) string {
	sum := sha256.Sum256(fmt.Append(nil, c.Everywhere, rule))
	return fmt.Sprintf("%x", sum[:8])
}

func (toolPresenter) Reply(q *store.Request, _ int, words string) error {
	settleByOwner(q, store.Denied, words)
	return nil
}

func (toolPresenter) Resume(q store.Request) string {
	call := fmt.Sprintf("%s call, whose input was:\n%s", q.Call.Tool, conduit.MarkMaterial(store.Material{Source: "your own call", Text: string(q.Call.Input)}))
	switch {
	case q.State == store.Allowed:
		text := "The owner has now approved your earlier " + call + "\nIt has not run. Make exactly that call again, then carry on with the work."
		if q.Call.Cwd != "" && q.Call.Cwd != q.Call.Folder {
			text += fmt.Sprintf(" It was approved for the directory %q, so cd there first, in a call of its own.", q.Call.Cwd)
		}
		return text
	case q.Decision.Words != "":
		return "The owner has now denied your earlier " + call + "\nThey wrote: " + q.Decision.Words
	}
	return ""
}
