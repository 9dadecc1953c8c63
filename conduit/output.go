package conduit

import (
	"slices"
	"strings"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// Output passes what Claude writes through the features' filters.
type Output struct {
	deps         *Deps
	filters      []OutputFilter
	attachers    []Attacher
	remarksApart []string // channels
}

// An Attacher returns the messages that follow an answer or a remark of a conversation, such as the
// pictures that it shows. It sees the whole text, before any filter cuts it. Its messages are silent,
// and keep the audience. If it fails, there are none.
type Attacher func(tx *store.Tx, m outbox.Message) ([]outbox.Message, error)

// AddAttacher adds one. It works in a shared group too.
func (o *Output) AddAttacher(a Attacher) { o.attachers = append(o.attachers, a) }

// KeepRemarksApart has each brief remark sent to a channel as a message of its own, and never folded
// into the answer. It is for a channel where a message costs nothing, and a script may read the answer.
func (o *Output) KeepRemarksApart(channel string) { o.remarksApart = append(o.remarksApart, channel) }

func (o *Output) keepsRemarksApart(to store.Address) bool {
	return slices.Contains(o.remarksApart, to.Channel)
}

// Hide takes the features' own markup out of something that Claude wrote.
func (o *Output) Hide(text string) string {
	for _, f := range o.filters {
		if f.Hide != nil {
			text = f.Hide(text)
		}
	}
	return text
}

// Doc is something that Claude wrote, as the text of a message. It is empty if nothing of it would show.
func (o *Output) Doc(text string) md.Doc {
	text = strings.TrimSpace(o.Hide(text))
	if md.IsBlank(text) {
		return md.Doc{}
	}
	return md.Markdown(text)
}

// hideInDraft is Hide for text that is still being written.
func (o *Output) hideInDraft(text string) string {
	text = o.Hide(text)
	for _, f := range o.filters {
		if f.HideInDraft != nil {
			text = f.HideInDraft(text)
		}
	}
	return text
}

// Send queues an answer or a remark, as the filters present it.
func (o *Output) Send(tx *store.Tx, to store.Address, m outbox.Message) error {
	if m.Text.IsEmpty() {
		return nil
	}
	// Claude is told all of it, even if the chat shows only the start of a page.
	if err := o.deps.Outbox.RecordPost(tx, to, m); err != nil {
		return err
	}
	m.Unprompted = false
	messages := []outbox.Message{m}
	for _, f := range o.filters {
		var presented []outbox.Message
		for _, m := range messages {
			parts, err := o.present(tx, f, to, m)
			if err != nil {
				return err
			}
			presented = append(presented, parts...)
		}
		messages = presented
	}
	attached, err := o.attach(tx, m)
	if err != nil {
		return err
	}
	for _, m := range append(messages, attached...) {
		if err := o.deps.Outbox.Send(tx, to, m); err != nil {
			return err
		}
	}
	return nil
}

func (o *Output) present(tx *store.Tx, f OutputFilter, to store.Address, m outbox.Message) ([]outbox.Message, error) {
	if f.Present == nil {
		return []outbox.Message{m}, nil
	}
	var parts []outbox.Message
	done, err := tryStep(o.deps.Log, tx, "filter a reply", func() (err error) {
		parts, err = f.Present(tx, to, m)
		return err
	})
	if !done {
		return []outbox.Message{m}, err
	}
	for i := range parts {
		parts[i].Audience = m.Audience
	}
	return parts, nil
}

func (o *Output) attach(tx *store.Tx, m outbox.Message) (all []outbox.Message, err error) {
	if m.Reply.Conversation == 0 || m.Kind != store.Answer && m.Kind != store.Remark {
		return nil, nil
	}
	for _, attacher := range o.attachers {
		var attached []outbox.Message
		done, err := tryStep(o.deps.Log, tx, "attach files to a reply", func() (err error) {
			attached, err = attacher(tx, m)
			return err
		})
		if err != nil {
			return nil, err
		}
		if done {
			all = append(all, attached...)
		}
	}
	for i := range all {
		all[i].Audience, all[i].Reply, all[i].Silent = m.Audience, m.Reply, true
	}
	return all, nil
}
