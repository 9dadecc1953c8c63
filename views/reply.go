package views

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/views/changes"
	"conduit/views/form"
)

// In bytes of Markdown.
const (
	openingSize = 1200     // about a phone's screen
	restSize    = 32 << 10 // for one tap: a chat takes some 20 messages a minute, and cards wait behind them
	surelyLong  = 64 << 10 // not worth asking whether it fits
)

// maxAttached is the largest page that is sent as a file, which cannot be compressed.
const maxAttached = 5 << 20

var errPrivate = errors.New("others can read this chat, so open that page from /views in your private chat")

// present gives a reply its page and its form, if it needs any. Only one that is too long is cut to its opening.
func (vs *Views) present(tx *store.Tx, to store.Address, m outbox.Message) ([]outbox.Message, error) {
	source := vs.Renderer.Markdown(m.Text)
	f := form.Parse(source)
	text := chatText(vs.Renderer, f)
	hasPages := vs.hasPages(to)
	makesPages := hasPages && vs.Config.Views.LongReplies
	isLong := makesPages && (len(text) > surelyLong || !vs.options.Fits(text))
	// The chat shows a wide table as a block for each row. Its columns are easier to compare on a page.
	offersPage := makesPages && !isLong && hasWideTable(text)
	if !isLong && !offersPage && len(f.Fields) == 0 {
		return []outbox.Message{m}, nil
	}
	author, err := authorOf(tx, to, m)
	if err != nil {
		return nil, err
	}
	v := vs.newView(author, to, m.Audience, source)
	formHasLink := needsSubmit(f) && vs.link(v.ID) != ""
	if offersPage && !formHasLink {
		m.Buttons = slices.Concat(outbox.Row(vs.offerButton(v)), m.Buttons)
	}
	v.Title, v.Buttons = vs.Renderer.Plain(title(text)), vs.Outbox.RenderButtons(m.Buttons)
	if isLong {
		v.Tag = "form:" + v.ID
		m.Text, v.Rest = opening(text)
		return vs.withPage(tx, v, m, f)
	}
	v.Page = offersPage || hasPages && needsSubmit(f)
	if len(f.Fields) > 0 {
		v.Tag = cmp.Or(m.Tag, "form:"+v.ID)
		m.Text, m.Tag, m.Buttons = md.Markdown(text).Or(md.Format(choosePrompt)), v.Tag, vs.formKeyboard(v, f)
	}
	return []outbox.Message{m}, tx.PutView(v)
}

// offerButton leads to the page of a reply that is whole in the chat. With no link, a tap attaches the page.
func (vs *Views) offerButton(v store.View) outbox.Button {
	if link := vs.link(v.ID); link != "" {
		return openButton(link)
	}
	return outbox.NewButton("📄 As a page", pageButton, v.ID)
}

// authorOf is the conversation that wrote m, or else the one at its address, or else zero.
func authorOf(tx *store.Tx, to store.Address, m outbox.Message) (int64, error) {
	if m.Reply.Conversation != 0 {
		return m.Reply.Conversation, nil
	}
	here, err := tx.ConversationAt(to)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	}
	return here.ID, err
}

// pageMessages returns a page's opening, followed by the page itself if no link leads to it.
func (vs *Views) pageMessages(v store.View, diff *changes.Set, opening outbox.Message) ([]outbox.Message, error) {
	link := vs.link(v.ID)
	opening.Buttons = pageKeyboard(v, link)
	if link != "" {
		return []outbox.Message{opening}, nil
	}
	attached, err := vs.attach(v, diff, following(opening))
	return []outbox.Message{opening, attached}, err
}

// following is an empty message to go after an opening. Only the opening rings, so that the notification has its words.
func following(opening outbox.Message) outbox.Message {
	return outbox.Message{Audience: opening.Audience, Silent: true, Kind: opening.Kind, Reply: opening.Reply}
}

// withPage stores a reply's view, and returns its opening followed by whatever else shows it.
func (vs *Views) withPage(tx *store.Tx, v store.View, opening outbox.Message, f form.Form) ([]outbox.Message, error) {
	v.Page, v.Cut = true, true
	ends := opening.Ends
	opening.Ends = nil
	messages, err := vs.pageMessages(v, nil, opening)
	if err != nil {
		return nil, err
	}
	// The fields are usually at the end, which the opening does not reach.
	if len(f.Fields) > 0 {
		follower := following(opening)
		follower.Text, follower.Tag, follower.Buttons = formText(f), v.Tag, vs.formKeyboard(v, f)
		messages = append(messages, follower)
	}
	messages[len(messages)-1].Ends = ends
	return messages, tx.PutView(v)
}

// pageKeyboard is for the message that a view begins with.
func pageKeyboard(v store.View, link string) [][]outbox.Button {
	var row []outbox.Button
	if link != "" {
		row = append(row, openButton(link))
	}
	if v.Rest != "" {
		row = append(row, showRestButton(v, underOpening))
	}
	return slices.Concat(outbox.Row(row...), outbox.StoredButtons(v.Buttons))
}

func openButton(link string) outbox.Button {
	return outbox.Button{Label: md.Format("📄 Open"), URL: link, App: true}
}

// The places of a Show the rest button.
const (
	underOpening = "o"
	underPart    = "p"
)

// showRestButton names how much is left, so that a second tap on it posts nothing more.
func showRestButton(v store.View, place string) outbox.Button {
	return outbox.NewButton("Show the rest", restButton, v.ID, len(v.Rest), place)
}

// attach adds a view's page to a message, or its text if the page would be too large.
func (vs *Views) attach(v store.View, diff *changes.Set, m outbox.Message) (outbox.Message, error) {
	name := fileName(vs.Renderer.Plain(md.Head(v.Title, 40)))
	html, err := vs.pageOf(v, diff).Render()
	m.File = &store.File{Name: name + ".html", Data: html}
	if len(html) > maxAttached {
		m.File = &store.File{Name: name + ".md", Data: []byte(vs.Renderer.Markdown(vs.wholeText(v, diff)))}
	}
	return m, err
}

// wholeText is what a view's page shows, for where there can be no page.
func (vs *Views) wholeText(v store.View, diff *changes.Set) md.Doc {
	if diff != nil {
		return md.Paragraphs(md.Markdown(v.Source), diffBlock(*diff))
	}
	return md.Markdown(replaceFields(vs.Renderer, form.Parse(v.Source), spellOut))
}

func fileName(title string) string {
	words := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) || unicode.Is(unicode.Variation_Selector, r)
	})
	return cmp.Or(strings.Join(words, "-"), "page")
}

func (vs *Views) showRest(_ context.Context, a *conduit.Action) error {
	id, left, place := a.Params.Text(0), a.Params.Int(1), a.Params.Text(2)
	return a.Update(func(tx *store.Tx) error {
		v, err := tx.View(id)
		if errors.Is(err, store.ErrNotFound) {
			return errors.New("that reply is too old, and is no longer kept: ask Claude for it again")
		}
		if err != nil {
			return err
		}
		if !availableIn(v, a.Conversation) {
			return errPrivate
		}
		if v.Rest == "" || left != len(v.Rest) {
			a.Toast(md.Format("That is already in the chat."))
			return nil
		}
		part, rest := cut(v.Rest, restSize)
		v.Rest = rest
		m := outbox.Message{Text: md.Markdown(part), Audience: v.Audience, Silent: true, Kind: store.Remark, Reply: store.ReplyTarget{Conversation: v.Conversation}}
		if v.Rest != "" {
			m.Buttons = outbox.Row(showRestButton(v, underPart))
		}
		if err := tx.PutView(v); err != nil {
			return err
		}
		if err := vs.Outbox.Send(tx, a.From, m); err != nil {
			return err
		}
		if place == underPart {
			return vs.Outbox.SetButtons(tx, a.From, a.Message, outbox.Message{})
		}
		return vs.dropRestButton(tx, a, v)
	})
}

// dropRestButton leaves the opening its other buttons.
func (vs *Views) dropRestButton(tx *store.Tx, a *conduit.Action, v store.View) error {
	link := vs.link(v.ID)
	v.Rest = ""
	if vs.expired(v) {
		link = ""
	}
	return vs.Outbox.SetButtons(tx, a.From, a.Message, outbox.Message{Buttons: pageKeyboard(v, link), Audience: v.Audience})
}
