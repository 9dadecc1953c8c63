package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"conduit/conduit/store"
)

var (
	errOthersCanRead   = fmt.Errorf("%w: others can read the chat", ErrRefused)
	errUnknownAudience = errors.New("it is not known who can read the chat")
)

// transmit is the only caller of a channel's Send. A reminder or a slow answer goes out long
// after it was addressed, so this is the moment to find out who would read it.
func (o *Outbox) transmit(ctx context.Context, d Delivery, audience store.Audience) (string, error) {
	channel := o.channels[d.To.Channel]
	if audience == store.Owner && (hasContent(d.Part) || len(d.Part.Buttons) > 0) {
		if err := o.checkPrivate(ctx, channel, d.To); err != nil {
			return "", err
		}
	}
	d.Part = o.redact(d.Part)
	id, err := channel.Send(ctx, d)
	if d.Op == Show && channel.Budget != nil && (err == nil || errors.Is(err, ErrUncertain)) {
		o.spending.add(d.To, time.Now())
	}
	return id, err
}

// checkPrivate fails unless the owner is the only reader of a chat.
func (o *Outbox) checkPrivate(ctx context.Context, channel Channel, chat store.Address) error {
	// A channel may only count readers, so a chat stays shared until the owner is seen alone in it.
	switch known, err := o.db.ConversationAt(chat); {
	case known.Shared:
		return errOthersCanRead
	case err != nil && !errors.Is(err, store.ErrNotFound) && o.db.Fault() == nil: // an alarm goes without the database
		return err
	}
	readers, err := channel.Audience(ctx, chat)
	switch {
	case errors.Is(err, ErrRefused), isMoved(err), isWait(err):
		return err
	case err != nil: // not wrapped, as even an uncertain failure of this question has delivered nothing
		return fmt.Errorf("%w: %s", errUnknownAudience, err.Error())
	case readers == store.Owner:
		return nil
	}
	for _, observer := range o.observers {
		if observer.ChatShared == nil {
			continue
		}
		if err := observer.ChatShared(chat); err != nil {
			return err
		}
	}
	return errOthersCanRead
}

// redact blanks what rendering could not: a file, and a secret that only shows once a
// channel has resolved the Markdown around it.
func (o *Outbox) redact(p store.Part) store.Part {
	p.Body, p.Plain = o.renderer.Redact(p.Body), o.renderer.Redact(p.Plain)
	p.Buttons = o.RenderButtons(StoredButtons(p.Buttons))
	if p.File != nil {
		file := *p.File
		file.Name, file.Data = o.renderer.Redact(file.Name), []byte(o.renderer.Redact(string(file.Data)))
		p.File = &file
	}
	return p
}

func hasContent(p store.Part) bool { return p.Body != "" || p.Plain != "" || p.File != nil }
