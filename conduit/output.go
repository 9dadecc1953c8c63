package conduit

import (
	"strings"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// Output passes what Claude writes through the features' filters.
type Output struct {
	deps    *Deps
	filters []OutputFilter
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

// Doc is something that Claude wrote, as the text of a message.
func (o *Output) Doc(text string) md.Doc { return md.Markdown(strings.TrimSpace(o.Hide(text))) }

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
	for _, m := range messages {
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
