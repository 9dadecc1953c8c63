package outbox

import (
	"errors"
	"fmt"
	"reflect"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// Message is something to say, before it is rendered and a channel has cut it to size.
type Message struct {
	Text md.Doc
	// Footer is a line of Conduit's own under Text. It stays in the chat when Text becomes a page.
	Footer md.Doc
	// Audience is who may read it. Left alone, that is the owner, and the message goes to
	// their private chat if anyone else can read the chat that it is sent to.
	Audience   store.Audience
	Buttons    [][]Button
	File       *store.File // sent after the text
	Silent     bool
	WantsReply bool // in place of buttons, open the reply box on it
	Kind       store.Kind
	Ends       []string // the ids of the owner's messages that this is the end of
	// Unprompted marks news, such as a reminder or a task's output. The chat's Claude is told of it at its next turn.
	Unprompted bool
	// Tag names a message that may change. Sending under the same tag again replaces it.
	Tag   string
	Reply store.ReplyTarget
}

// IsEmpty says whether the message has nothing to show.
func (m Message) IsEmpty() bool { return m.Text.IsEmpty() && m.File == nil }

func (m Message) body() md.Doc { return md.Paragraphs(m.Text, m.Footer) }

// Same says whether two messages would look and behave the same.
func (o *Outbox) Same(a, b Message) bool {
	type rendered struct {
		text    string
		buttons [][]store.Button
		rest    Message
	}
	render := func(m Message) rendered {
		rest := m
		rest.Text, rest.Footer, rest.Buttons = md.Doc{}, md.Doc{}, nil
		return rendered{o.renderer.Markdown(m.body()), o.RenderButtons(m.Buttons), rest}
	}
	return reflect.DeepEqual(render(a), render(b))
}

// Send queues a message, a row for each of its parts.
func (o *Outbox) Send(tx *store.Tx, to store.Address, m Message) error {
	if err := o.RecordPost(tx, to, m); err != nil {
		return err
	}
	return o.queue(tx, store.Outgoing{To: to}, m)
}

// Tell sends an unprompted message to the owner's private chat, if there is one.
func (o *Outbox) Tell(tx *store.Tx, m Message) error {
	home, ok := o.Home()
	if !ok {
		return nil
	}
	m.Unprompted = true
	return o.Send(tx, home, m)
}

// Replace shows m in place of a message that has been sent. With no such id it is the same as Send.
func (o *Outbox) Replace(tx *store.Tx, at store.Address, message string, m Message) error {
	return o.queue(tx, store.Outgoing{To: at, Message: message}, m)
}

// SendCard is Send for a message that shows a request. See Observer.CardLost.
func (o *Outbox) SendCard(tx *store.Tx, to store.Address, request string, m Message) error {
	return o.queue(tx, store.Outgoing{To: to, Request: request}, m)
}

// SetButtons gives a message that has been sent the buttons of m, and leaves its text.
func (o *Outbox) SetButtons(tx *store.Tx, at store.Address, message string, m Message) error {
	return o.add(tx, store.Outgoing{To: at, Audience: m.Audience, Message: message, Part: store.Part{Buttons: o.RenderButtons(m.Buttons)}})
}

// Disarm takes the buttons off the message under a tag, if it has been sent.
func (o *Outbox) Disarm(tx *store.Tx, tag string) error {
	sent, err := tx.SentUnder(tag)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return o.SetButtons(tx, sent.At, sent.Message, Message{})
}

// Remove deletes the message under a tag, whether it has been sent yet or not.
func (o *Outbox) Remove(tx *store.Tx, to store.Address, tag string) error {
	return o.add(tx, store.Outgoing{To: to, Tag: tag, Remove: true})
}

// queue adds rows like the given one. The last has the buttons, and only it makes a sound.
func (o *Outbox) queue(tx *store.Tx, like store.Outgoing, m Message) error {
	parts := o.split(like.To.Channel, m.body())
	if m.File != nil {
		parts = append(parts, store.Part{File: m.File})
	}
	for i, part := range parts {
		row := like
		row.Audience, row.Tag, row.Reply = m.Audience, m.Tag, m.Reply
		row.Part = part
		row.Part.Kind = m.Kind
		if i == len(parts)-1 {
			row.Part.Buttons = o.RenderButtons(m.Buttons)
			row.Part.Ends, row.Part.Silent, row.Part.WantsReply = m.Ends, m.Silent, m.WantsReply
		} else {
			row.Part.Silent, row.Message = true, ""
			if m.Tag != "" {
				row.Tag = fmt.Sprint(m.Tag, "/", i)
			}
		}
		if err := o.add(tx, row); err != nil {
			return err
		}
	}
	return nil
}

func (o *Outbox) split(channel string, text md.Doc) []store.Part {
	if ch, ok := o.channels[channel]; ok {
		return ch.Split(o.renderer.Markdown(text))
	}
	// The channel has been switched off, so the sender will pass this on to another.
	if markdown := o.renderer.Markdown(text); markdown != "" {
		return []store.Part{{Plain: markdown}}
	}
	return nil
}
