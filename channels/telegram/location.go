package telegram

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-telegram/bot/models"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// Fix is a position that the owner has shared as their own.
type Fix struct {
	Latitude, Longitude float64
	Accuracy            float64 // in metres; zero if the app gave none, as for a pin put on the map
	Time                time.Time
	Live                bool // updates may follow
	Update              bool // it moves a live location, and is not a new message

	// Key is the same if Telegram delivers the fix again. Commit it with store.Tx.AddReceipt.
	Key     string
	From    store.Address
	Message string // the id of the owner's message
	Shared  bool   // others may be able to read From; for an Update, true in any group
}

// OnLocation has handle take the owner's own locations, which then do not go to Claude unless
// it returns conduit.ErrPass. It is for wiring. Later updates wait for handle, so it must be
// quick, and two chats may call it at once. After a storage fault the fix comes again; any other error
// is shown to the owner or, for an Update, logged.
func (c *Channel) OnLocation(handle func(context.Context, Fix) error) { c.onLocation = handle }

// isOwnLocation is false for a place that the owner only points to.
func isOwnLocation(m *models.Message) bool {
	return m.Location != nil && m.Venue == nil && m.ForwardOrigin == nil && m.ViaBot == nil
}

func (c *Channel) fix(m *models.Message) Fix {
	return Fix{
		Latitude: m.Location.Latitude, Longitude: m.Location.Longitude, Accuracy: m.Location.HorizontalAccuracy,
		Time: time.Unix(int64(max(m.Date, m.EditDate)), 0), Live: m.Location.LivePeriod > 0,
		Key: c.key(m), From: addressOf(m), Message: strconv.Itoa(m.ID),
	}
}

// locate returns conduit.ErrPass if the message should go to Claude.
func (c *Channel) locate(ctx context.Context, m *models.Message, o conduit.Origin) error {
	if c.onLocation == nil || !isOwnLocation(m) {
		return conduit.ErrPass
	}
	fix := c.fix(m)
	fix.From, fix.Shared = o.From, o.Audience == store.Group
	err := c.onLocation(ctx, fix)
	if err == nil || errors.Is(err, conduit.ErrPass) || store.IsFault(err) || ctx.Err() != nil {
		return err
	}
	o.Keys = []string{fix.Key}
	return c.router.Receive(ctx, conduit.Inbound{Origin: o, Message: fix.Message, Unsupported: md.Format("⚠️ %s", md.Sentence(err.Error()))})
}

// move takes an edit of a live location.
func (c *Channel) move(ctx context.Context, m *models.Message) error {
	if c.onLocation == nil || !isOwnLocation(m) {
		return nil
	}
	fix := c.fix(m)
	fix.Update, fix.Shared = true, m.Chat.Type != models.ChatTypePrivate
	fix.Key += fmt.Sprint(":", m.EditDate, ":", fix.Latitude, ",", fix.Longitude)
	if seen, err := c.DB.Received(fix.Key); seen || err != nil {
		return err
	}
	switch err := c.onLocation(ctx, fix); {
	case store.IsFault(err), ctx.Err() != nil:
		return err
	case err != nil && !errors.Is(err, conduit.ErrPass):
		c.Log.Warn("follow a live location", "error", err)
	}
	return nil
}
