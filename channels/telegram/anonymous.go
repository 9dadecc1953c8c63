package telegram

import (
	"errors"
	"fmt"

	"github.com/go-telegram/bot/models"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// isAnonymous is true of what a member posts as the group, or as a channel of theirs.
func isAnonymous(m *models.Message) bool {
	return m.SenderChat != nil && !m.IsAutomaticForward && !namesTopic(m)
}

// explainAnonymity tells the owner, who may have written m, why it gets no answer. It does so once
// for as long as receipts are kept. Anybody can add the bot to a group and post there, so the groups
// in which the owner has never spoken share one hint, which does not show their names.
func (c *Channel) explainAnonymity(m *models.Message) error {
	key, place := "telegram:anonymous", md.Format("a group")
	switch _, err := c.DB.ConversationAt(addressOf(m)); {
	case err == nil:
		key, place = fmt.Sprint(key, ":", m.Chat.ID), md.Bold(m.Chat.Title)
	case !errors.Is(err, store.ErrNotFound):
		return err
	}
	if told, err := c.DB.Received(key); told || err != nil {
		return err
	}
	return c.DB.Update(func(tx *store.Tx) error {
		if _, err := tx.AddReceipt(key); err != nil {
			return err
		}
		return c.Outbox.Tell(tx, outbox.Message{Text: md.Format("An anonymous post in %s got no answer, because Telegram does not say who wrote it. "+
			"If it was yours, turn off **Remain Anonymous** in your admin rights there, or choose to send as yourself, and send it again.", place)})
	})
}
