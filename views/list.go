package views

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/views/form"
)

const listLength = 8

func (vs *Views) listCommand(_ context.Context, a *conduit.Action) error { return vs.list(a, 0) }

func (vs *Views) turnList(_ context.Context, a *conduit.Action) error {
	skip, _ := strconv.Atoi(a.Args)
	return vs.list(a, max(skip, 0))
}

// list shows live pages by day. Its links are made now, so they follow a changed address.
func (vs *Views) list(a *conduit.Action, skip int) error {
	pages, err := vs.router.DB.Pages(a.Conversation, vs.now(), skip, listLength+1)
	if err != nil {
		return err
	}
	if len(pages) == 0 {
		a.Revise(conduit.Message{Text: "There are no pages now. Long replies and /diff make them."})
		return nil
	}
	var m conduit.Message
	day := ""
	for i, p := range pages[:min(len(pages), listLength)] {
		made := vs.local(p.CreatedAt)
		if heading := made.Format("Monday 2 January"); heading != day {
			day, m.Text = heading, m.Text+"\n"+md.Bold(heading)+"\n\n"
		}
		m.Text += fmt.Sprintf("%d. %s %s\n", skip+i+1, made.Format("15:04"), md.Text(p.Title))
		button := conduit.Button(fmt.Sprintf("📄 %d. %s", skip+i+1, md.Line(p.Title, buttonLabel)), pageButton, p.ID)
		if link := vs.link(p.ID); link != "" && vs.hasPages(a.From) {
			button = store.Button{Label: button.Label, URL: link, App: true}
		}
		m.Buttons = append(m.Buttons, []store.Button{button})
	}
	var turns []store.Button
	if skip > 0 {
		turns = append(turns, conduit.Button("Newer", listButton, strconv.Itoa(skip-listLength)))
	}
	if len(pages) > listLength {
		turns = append(turns, conduit.Button("Older", listButton, strconv.Itoa(skip+listLength)))
	}
	m.Text = strings.TrimSpace(m.Text)
	if turns != nil {
		m.Buttons = append(m.Buttons, turns)
	}
	a.Revise(m)
	return nil
}

// sendPage attaches a page again, or posts its text where there are no pages.
func (vs *Views) sendPage(_ context.Context, a *conduit.Action) error {
	v, err := vs.router.DB.View(a.Args)
	if errors.Is(err, store.ErrNotFound) || err == nil && vs.expired(v) {
		return errors.New("that page has expired")
	}
	if err != nil {
		return err
	}
	if a.Conversation.Shared && (!v.Shared || v.To != a.From) {
		return errPrivate
	}
	m := conduit.Message{Silent: true, Reply: store.ReplyTarget{Conversation: v.Conversation}}
	if !vs.hasPages(a.From) {
		m.Text, m.Kind = form.Parse(v.Source).Replace(func(_ int, f form.Field) string { return spell(f) }), store.Remark
	} else if m, err = vs.attach(v, m); err != nil {
		return err
	}
	a.Say(m)
	return nil
}
