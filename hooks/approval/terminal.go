package approval

import (
	"context"
	"slices"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

// This file has what the cards of terminal sessions have beyond those of Conduit's own children.

const terminalButton = "desk"

// HandedBack is Decision.By for a request that the owner has left to the terminal.
const HandedBack = "you, and left to the terminal"

// WithTerminalButtons adds to a presenter's cards the buttons that hand back and that show the context.
func WithTerminalButtons(p requests.Presenter) requests.Presenter { return terminalPresenter{p} }

type terminalPresenter struct{ requests.Presenter }

func (p terminalPresenter) Draw(q store.Request) []outbox.Message {
	messages, terminal := p.Presenter.Draw(q), q.Call.Terminal
	if terminal == nil {
		return messages
	}
	var row []outbox.Button
	if terminal.HasDialog {
		row = append(row, outbox.NewButton("🖥 Hand back", terminalButton, q.ID, "back"))
	}
	// A question shows its context unasked.
	if len(terminal.Recent) > 0 && !terminal.ShowsRecent && q.Kind != kindQuestion {
		row = append(row, outbox.NewButton("💬 Context", terminalButton, q.ID, "context"))
	}
	if i := slices.IndexFunc(messages, func(m outbox.Message) bool { return len(m.Buttons) > 0 }); i >= 0 && len(row) > 0 {
		messages[i].Buttons = append(messages[i].Buttons, row)
	}
	recent := outbox.Message{Silent: true}
	if terminal.ShowsRecent && q.State.Open() {
		recent.Text = md.Paragraphs(Heading("💬", "Context", q.Source), recentText(terminal))
	}
	return append(messages, recent)
}

// recentText gives the end of the newest message, and the start of each other.
func recentText(terminal *store.TerminalCaller) md.Doc {
	if terminal == nil {
		return md.Doc{}
	}
	var quotes []md.Doc
	for i, said := range terminal.Recent {
		who, text := "Assistant", md.Head(strings.TrimSpace(said.Text), 240)
		if said.Role == "user" {
			who = "You"
		}
		if i == len(terminal.Recent)-1 {
			text = md.Tail(strings.TrimSpace(said.Text), 1200)
		}
		quotes = append(quotes, md.Quote(md.Format("%s: %s", who, text)))
	}
	return md.Paragraphs(quotes...)
}

func (p *Policy) pressTerminal(_ context.Context, a *conduit.Action) error {
	request, verb := a.Params.Text(0), a.Params.Text(1)
	return a.Update(func(tx *store.Tx) error {
		return p.Requests.Change(tx, request, func(q *store.Request) error {
			switch terminal := q.Call.Terminal; {
			case terminal == nil:
			case verb == "back" && terminal.HasDialog:
				q.State, q.Decision = store.Withdrawn, store.Decision{By: HandedBack}
			case verb == "context":
				terminal.ShowsRecent = len(terminal.Recent) > 0
			}
			return nil
		})
	})
}

// Overtaken corrects the card of a call that was denied here, but had been allowed at the terminal first.
func (p *Policy) Overtaken(request string) error {
	return p.DB.Update(func(tx *store.Tx) error {
		return p.Requests.Amend(tx, request, onCard(kindTool, func(_ *store.Request, card *toolCard) error {
			card.Overtaken = true
			return nil
		}))
	})
}

// isRemote says whether a call is made on another machine, whose files cannot be seen from here.
func isRemote(call store.ToolCall) bool { return call.Terminal != nil && call.Terminal.Host != "" }
