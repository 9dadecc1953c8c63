package views

import (
	"context"
	"errors"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const listLength = 8

// list shows live pages by day, for /views and its buttons, whose parameter is how many to skip.
// Its links are made now, so they follow a changed address.
func (vs *Views) list(_ context.Context, a *conduit.Action) error {
	skip := max(a.Params.Int(0), 0)
	pages, err := vs.DB.Pages(a.Conversation, vs.now(), skip, listLength+1)
	if err != nil {
		return err
	}
	if len(pages) == 0 {
		a.Revise(outbox.Message{Text: md.Format("There are no pages now. Long replies and /diff make them.")})
		return nil
	}
	var days []string
	lines := map[string][]md.Doc{}
	var buttons [][]outbox.Button
	for i, p := range pages[:min(len(pages), listLength)] {
		number, made := skip+i+1, vs.local(p.CreatedAt)
		day := made.Format("Monday 2 January")
		if lines[day] == nil {
			days = append(days, day)
		}
		lines[day] = append(lines[day], md.Format("%d. %s %s", number, made.Format("15:04"), p.Title))
		button := outbox.NewButton(md.Format("📄 %d. %s", number, md.Line(p.Title, buttonLabel)), pageButton, p.ID)
		if link := vs.link(p.ID); link != "" && vs.hasPages(a.From) {
			button = outbox.Button{Label: button.Label, URL: link, App: true}
		}
		buttons = append(buttons, []outbox.Button{button})
	}
	var paragraphs []md.Doc
	for _, day := range days {
		paragraphs = append(paragraphs, md.Bold(day), md.Lines(lines[day]...))
	}
	var previous, next string
	if skip > 0 {
		previous = outbox.Route(listButton, skip-listLength)
	}
	if len(pages) > listLength {
		next = outbox.Route(listButton, skip+listLength)
	}
	a.Revise(outbox.Message{Text: md.Paragraphs(paragraphs...), Buttons: append(buttons, outbox.PageButtons(previous, next)...)})
	return nil
}

// sendPage attaches a page again, or posts its text where there are no pages.
func (vs *Views) sendPage(_ context.Context, a *conduit.Action) error {
	v, err := vs.DB.View(a.Params.Text(0))
	if errors.Is(err, store.ErrNotFound) || err == nil && vs.expired(v) {
		return errors.New("that page has expired: /views lists those that you can still open")
	}
	if err != nil {
		return err
	}
	if !availableIn(v, a.Conversation) {
		return errPrivate
	}
	diff, err := changesOf(vs.DB.Reader, v)
	if err != nil {
		return err
	}
	m := outbox.Message{Silent: true, Reply: store.ReplyTarget{Conversation: v.Conversation}}
	if vs.hasPages(a.From) {
		if m, err = vs.attach(v, diff, m); err != nil {
			return err
		}
	} else {
		m.Text, m.Kind = vs.wholeText(v, diff), store.Remark
	}
	a.Say(m)
	return nil
}
