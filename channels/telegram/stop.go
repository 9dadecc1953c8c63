package telegram

import (
	"context"
	"strconv"
	"time"

	"github.com/go-telegram/bot/models"

	"conduit/conduit/outbox"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

// watchForStop finds the owner's Stop while the database takes no writes. Polling is then held
// up at the first update that cannot be stored, so this reads the updates after that one, and confirms none.
func (c *Channel) watchForStop(ctx context.Context) {
	seen := map[int64]bool{}
	for retry.Sleep(ctx, 2*time.Second) {
		// A poller that waits at Telegram has nothing left to handle.
		if c.DB.Fault() == nil || !c.polling.TryLock() {
			continue
		}
		updates, err := c.getUpdates(ctx, 0, 0, callLimit)
		c.polling.Unlock()
		if err != nil {
			c.Log.Debug("look ahead for /stop", "error", err)
			retry.Sleep(ctx, outbox.RetryDelay(err, 1))
			continue
		}
		listed := map[int64]bool{}
		for _, u := range updates {
			if !seen[u.ID] {
				c.stopIfAsked(u)
			}
			listed[u.ID] = true
		}
		seen = listed
	}
}

func (c *Channel) stopIfAsked(u models.Update) {
	home, isPaired := c.Outbox.Home() // c.pairing belongs to the poller
	if !isPaired {
		return
	}
	owner, _ := strconv.ParseInt(home.Chat, 10, 64) // a private chat has its user's id
	switch m, tap := u.Message, u.CallbackQuery; {
	case tap != nil && tap.From.ID == owner:
		c.router.PressUnsaved(tap.Data)
	case sentBy(m, owner) && !c.forAnotherBot(m):
		piece, _ := c.piece(m)
		isHandled, _ := c.DB.Received(c.key(m)) // in doubt, stop
		if !isHandled && c.router.IsStop(join([]store.Piece{piece}).Text) {
			c.router.StopUnsaved()
		}
	}
}
