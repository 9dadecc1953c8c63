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
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/hooks/approval/publish"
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
	Warning          string            `json:"warning,omitempty"`  // why no rule can cover it
	WhyAsks          string            `json:"why_asks,omitempty"` // the reason, if there is no warning
	Side             rules.Side        `json:"side,omitempty"`
	OffersStandard   bool              `json:"offers_standard,omitempty"`
	Outdated         bool              `json:"outdated,omitempty"` // It was allowed, but its file had changed.
	Steps            []step            `json:"steps,omitempty"`    // for a chain
	OffersEdits      bool              `json:"offers_edits,omitempty"`
	Suggestions      []string          `json:"ladder,omitempty"`
	ShowsSuggestions bool              `json:"shows_ladder,omitempty"`
	Everywhere       bool              `json:"everywhere,omitempty"` // A chosen suggestion is saved as a global rule.
	Project          string            `json:"project,omitempty"`    // for a call in a worktree, where a rule is saved
	Saved            []string          `json:"saved,omitempty"`      // Markdown
	Result           *result           `json:"result,omitempty"`
	Overtaken        bool              `json:"overtaken,omitempty"` // The call ran, because the terminal answered first.

	Publications []publish.Publication `json:"publications,omitempty"` // for a push or a pull request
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

type toolPresenter struct{ renderer *md.Renderer }

func (p toolPresenter) Draw(q store.Request) []outbox.Message {
	card := cardOf[toolCard](q)
	head, body := Heading("🔐", cmp.Or(card.Title, claude.ToolName(q.Call.Tool)), q.Source), card.Details.doc()
	published := publicationsText(card.Publications)
	var messages []outbox.Message
	switch size := width(p.renderer.Markdown(body)); {
	case size > fitsChat:
		file := &store.File{Name: "request.txt", Data: []byte(card.Details.plain())}
		messages = append(messages, outbox.Message{File: file, Silent: true})
		body = md.Format("This is too long for the chat. All of it (%d characters) is in `request.txt`, above.", utf8.RuneCount(file.Data))
	case size+width(p.renderer.Markdown(published)) > fitsCard, len(card.Details) > detailsOnCard:
		messages = append(messages, outbox.Message{Text: md.Paragraphs(head, body), Silent: true})
		body = md.Format("This is too long for one card, so all of it is in the message above.")
	}
	text := []md.Doc{head, body, published, card.checklist(q), card.rightsText(q)}
	if q.State.Open() && card.Warning != "" {
		text = append(text, md.Format("⚠️ Take care: %s.", md.Line(md.Visible(card.Warning), 200)))
	}
	switch {
	case q.State != store.Pending:
	case card.ShowsSuggestions:
		text = append(text, card.suggestionsText(q))
	case card.OffersStandard:
		text = append(text, md.Format(standardOffer))
	}
	ending := outcome(q, "Allowed", "Denied")
	if card.Overtaken {
		ending = md.Format("⚠️ **It ran**: it had been allowed at the terminal before it was denied here.")
	}
	if card.Outdated {
		ending = md.Format("🔄 **Not done**: the file changed while this card waited, so you will be asked again.")
	}
	text = append(text, ending, md.Markdown(strings.Join(card.Saved[max(0, len(card.Saved)-3):], "\n")))
	room := fitsMessage - width(p.renderer.Markdown(md.Paragraphs(text...)))
	text = append(text, card.Result.doc(p.renderer, room))
	return append(messages, outbox.Message{Text: md.Paragraphs(text...), Buttons: card.buttons(q)})
}

// checklist is a guide to the command, which is shown whole beside it. A long chain
// shows the steps around the next one.
func (c toolCard) checklist(q store.Request) md.Doc {
	const shown = 10
	if !q.State.Open() {
		return md.Doc{}
	}
	next := c.nextStep()
	from := max(0, min(next-2, len(c.Steps)-shown))
	to := min(from+shown, len(c.Steps))
	var lines []md.Doc
	if from > 0 {
		lines = append(lines, md.Format("☑ %s", md.Count(from, "earlier step")))
	}
	for i := from; i < to; i++ {
		box := "☐"
		if c.Steps[i].ticked() {
			box = "☑"
		}
		lines = append(lines, md.Format("%s %d. %s", box, i+1, md.Code(md.Head(md.Visible(c.Steps[i].Text), 60))))
	}
	if to < len(c.Steps) {
		lines = append(lines, md.Format("and %s", md.Count(len(c.Steps)-to, "more step")))
	}
	return md.Lines(lines...)
}

func (c toolCard) suggestionsText(q store.Request) md.Doc {
	var forStep md.Doc
	if next := c.nextStep(); next >= 0 {
		forStep = md.Format(", for step %d", next+1)
	}
	lines := []md.Doc{md.Format("Always allow %s%s%s:", c.scopeWords(q.Call), c.sideWords(), forStep)}
	for _, rule := range c.Suggestions {
		lines = append(lines, md.Code(rule))
	}
	if c.bound(q) != store.Unbound && slices.ContainsFunc(c.Suggestions, func(rule string) bool { return strings.HasSuffix(rule, " *)") }) {
		lines = append(lines, md.Format("`*` stands for any further words, except a path outside the folder or a forced push."))
	}
	return md.Lines(lines...)
}

// scopeWords says where a suggestion would apply. It shortens the folder, so the call must be blanked.
func (c toolCard) scopeWords(call store.ToolCall) md.Doc {
	if c.Everywhere {
		return md.Format("**everywhere**")
	}
	if call.Job != "" {
		return md.Format("for this task")
	}
	if c.Project != "" {
		return md.Format("in %s and its worktrees", md.Bold(md.Visible(filepath.Base(c.Project))))
	}
	return md.Format("in %s", md.Bold(md.Visible(filepath.Base(call.Folder))))
}

func (c toolCard) buttons(q store.Request) [][]outbox.Button {
	press := func(label string, params ...any) outbox.Button {
		return outbox.NewButton(label, kindTool, append([]any{q.ID}, params...)...)
	}
	switch {
	case q.State == store.Lapsed:
		return append(outbox.Row(press("✅ Allow and continue", "allow"), press("❌ Deny", "deny")), outbox.Row(diffButtons(q, c.Publications)...)...)
	case q.State != store.Pending:
		return nil
	case c.ShowsSuggestions:
		var rows [][]outbox.Button
		for _, rule := range c.Suggestions {
			rows = append(rows, []outbox.Button{press(c.suggestionLabel(rule), "save", c.suggestionID(rule))})
		}
		var last []outbox.Button
		switch {
		case c.Everywhere:
			last = append(last, press("📁 Only here instead", "always"))
		case offersEverywhere(q):
			last = append(last, press("🌐 Everywhere instead", "wide"))
		}
		return append(rows, append(last, press("↩️ Back", "back")))
	}
	rows := outbox.Row(press("✅ Allow", "allow"), press("❌ Deny", "deny"))
	if len(c.Suggestions) > 0 {
		rows[0] = append(rows[0], press("Always…", "always"))
	}
	rows = append(rows, outbox.Row(diffButtons(q, c.Publications)...)...)
	if next := c.nextStep(); next >= 0 {
		rows = append(rows, []outbox.Button{press(fmt.Sprint("Tick step ", next+1), "step", next)})
	}
	for i, variant := range c.Variants {
		rows = append(rows, []outbox.Button{press(variant.Label, "variant", i)})
	}
	if c.OffersEdits {
		rows = append(rows, []outbox.Button{press("Allow edits in this folder until /clear", "edits")})
	}
	if c.OffersStandard {
		rows = append(rows, []outbox.Button{press(standardButton, "standard")})
	}
	return rows
}

// offersEverywhere reports whether a card may save a global allow rule. One from a shared chat
// may not, because the rule would apply everywhere except there.
func offersEverywhere(q store.Request) bool { return !scopeOf(q).isShared() }

// suggestionID identifies a rule and its scope, so that a stale button cannot save any other.
func (c toolCard) suggestionID(rule string) string {
	sum := sha256.Sum256(fmt.Append(nil, c.Everywhere, c.suggestionLabel(rule)))
	return fmt.Sprintf("%x", sum[:8])
}

func (toolPresenter) Resume(q store.Request) string {
	call := fmt.Sprintf("%s call, whose input was:\n%s", q.Call.Tool, conduit.MarkMaterial(store.Material{Source: "your own call", Text: string(q.Call.Input)}))
	switch {
	case q.State == store.Allowed && q.Call.Tool == claude.HostTool:
		return "The owner has now let the sandbox make this connection:\n" + conduit.MarkMaterial(store.Material{Source: "your own command", Text: string(q.Call.Input)}) +
			"\nRun the command that needed it again, then carry on with the work."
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
