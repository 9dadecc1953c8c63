package commands

import (
	"context"
	"slices"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file has the buttons that reach a conversation from another chat or topic.

const (
	openButton     = "board-open"
	stopTurnButton = "board-stop"
)

// target is the conversation that a button names, if the action's audience may know of it.
func (f *feature) target(a *conduit.Action) (store.Conversation, bool) {
	c, err := f.DB.Conversation(a.Params.ID(0))
	return c, err == nil && mayKnow(a, c)
}

func (f *feature) stopTurn(_ context.Context, a *conduit.Action) error {
	if c, ok := f.target(a); ok {
		if stopped, err := f.router.Conversations.StopTurn(a, c.ID, a.Params.Text(1)); stopped || err != nil {
			return err
		}
	}
	a.Toast(md.Format("That turn has ended."))
	return nil
}

// offerToStop answers a /stop that has nothing to stop with the work that runs elsewhere, and says
// whether there is any. Telegram Desktop opens a new topic for whatever is typed in its "All" view.
func (f *feature) offerToStop(a *conduit.Action) (bool, error) {
	rows, err := f.conversationRows(a)
	if err != nil {
		return false, err
	}
	var lines []md.Doc
	var buttons [][]outbox.Button
	for _, row := range rows {
		name := md.Line(row.Name, 40)
		switch id := row.conversation.ID; {
		case row.now.Turn != "":
			stop := outbox.NewButton("Stop", stopTurnButton, id, row.now.Turn)
			stop.Label = md.Format("Stop %d. %s", len(lines)+1, name)
			buttons = append(buttons, []outbox.Button{stop})
		case len(row.now.Jobs) > 0:
			buttons = append(buttons, []outbox.Button{outbox.NewButton(md.Format("Jobs of %d. %s", len(lines)+1, name), jobsButton, id)})
		default:
			continue
		}
		row.Result = ""
		lines = append(lines, describeRow(len(lines)+1, row.BoardRow, ""))
	}
	if len(lines) == 0 {
		return false, nil
	}
	a.Say(outbox.Message{Text: md.Paragraphs(md.Format("Claude is doing nothing here. It is at work in these conversations:"), md.Paragraphs(lines...)), Buttons: buttons})
	return true, nil
}

// openConversation shows a conversation's last exchange, in a message through which it can be continued.
func (f *feature) openConversation(_ context.Context, a *conduit.Action) error {
	rows, err := f.conversationRows(a)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(rows, func(row conversationRow) bool { return row.conversation.ID == a.Params.ID(0) })
	if i < 0 {
		a.Toast(md.Format("That conversation is no longer listed."))
		return nil
	}
	row, c := rows[i], rows[i].conversation
	m := outbox.Message{Text: md.Paragraphs(
		md.Lines(md.Bold(row.Name), md.Code(row.Folder), row.State),
		conduit.Exchange(row.Asked, row.Result),
	)}
	if c.Audience() == a.Audience() { // Otherwise a reply would not reach it.
		m.Text, m.Reply = md.Paragraphs(m.Text, md.Format("To write to that conversation from here, reply to this message.")), store.ReplyTarget{Conversation: c.ID}
	}
	var buttons []outbox.Button
	if row.held != "" {
		buttons = append(buttons, conduit.ResumeButton("Continue", row.held))
	}
	if link := f.linkTo(c.Address); link != "" && c.Address != a.From {
		buttons = append(buttons, outbox.Button{Label: md.Text("Go to its topic"), URL: link})
	}
	m.Buttons = outbox.Row(buttons...)
	a.Say(m)
	return nil
}

func (f *feature) linkTo(at store.Address) string {
	if f.options.LinkTo == nil {
		return ""
	}
	return f.options.LinkTo(at)
}
