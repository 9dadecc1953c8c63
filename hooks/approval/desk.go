package approval

import (
	"context"
	"slices"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// This file has what the cards of terminal sessions have beyond those of Conduit's own children.

const deskButton = "desk"

// HandedBack is Decision.By for a request that the owner has left to the terminal.
const HandedBack = "you, and left to the terminal"

// AtDesk adds to a presenter's cards the buttons that hand back and that show the context.
func AtDesk(p conduit.Presenter) conduit.Presenter { return deskPresenter{p} }

type deskPresenter struct{ conduit.Presenter }

func (p deskPresenter) Draw(q store.Request) []conduit.Message {
	messages, desk := p.Presenter.Draw(q), q.Call.Desk
	if desk == nil {
		return messages
	}
	var row []store.Button
	if desk.HasDialog {
		row = append(row, button("🖥 Hand back", deskButton, q, "back"))
	}
	// A question shows its context unasked.
	if len(desk.Recent) > 0 && !desk.ShowsRecent && q.Kind != kindQuestion {
		row = append(row, button("💬 Context", deskButton, q, "context"))
	}
	if i := slices.IndexFunc(messages, func(m conduit.Message) bool { return len(m.Buttons) > 0 }); i >= 0 && len(row) > 0 {
		messages[i].Buttons = append(messages[i].Buttons, row)
	}
	recent := conduit.Message{Silent: true}
	if desk.ShowsRecent && q.State.Open() {
		recent.Text = md.Paragraphs(Heading("💬", "Context", q.Source), recentText(desk))
	}
	return append(messages, recent)
}

// recentText gives the end of the newest message, and the start of each other.
func recentText(desk *store.Desk) string {
	if desk == nil {
		return ""
	}
	var quotes []string
	for i, said := range desk.Recent {
		who, text := "Assistant", md.Head(said.Text, 240)
		if said.Role == "user" {
			who = "You"
		}
		if i == len(desk.Recent)-1 {
			text = md.Tail(said.Text, 1200)
		}
		quotes = append(quotes, md.Quote(who+": "+strings.TrimSpace(text)))
	}
	return md.Paragraphs(quotes...)
}

func (p *Policy) pressDesk(_ context.Context, a *conduit.Action) error {
	t := parseTap(a.Args)
	return a.Update(func(tx *store.Tx) error {
		return p.router.Requests.Change(tx, t.request, func(q *store.Request) error {
			switch desk := q.Call.Desk; {
			case desk == nil:
			case t.verb == "back" && desk.HasDialog:
				q.State, q.Decision = store.Withdrawn, store.Decision{By: HandedBack}
			case t.verb == "context":
				desk.ShowsRecent = len(desk.Recent) > 0
			}
			return nil
		})
	})
}

// Overtaken corrects the card of a call that was denied here, but had been allowed at the terminal first.
func (p *Policy) Overtaken(request string) error {
	return p.router.Update(func(tx *store.Tx) error {
		return p.router.Requests.Amend(tx, request, onCard(kindTool, func(_ *store.Request, card *toolCard) error {
			card.Overtaken = true
			return nil
		}))
	})
}

// isRemote says whether a call is made on another machine, whose files cannot be seen from here.
func isRemote(call store.ToolCall) bool { return call.Desk != nil && call.Desk.Host != "" }
