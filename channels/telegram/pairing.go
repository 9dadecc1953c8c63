package telegram

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"strings"

	"github.com/go-telegram/bot/models"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// PairingVar names the variable of the database that holds the Pairing.
const PairingVar = "telegram.pairing"

// Pairing is who owns the bot or, until somebody does, the code that makes them its owner.
type Pairing struct {
	Owner int64  `json:"owner,omitempty"`
	Code  string `json:"code,omitempty"`
}

// LoadPairing reads the pairing, and makes a code if one is needed. An owner in the settings wins.
func LoadPairing(db *store.DB, configured int64) (Pairing, error) {
	p := Pairing{Owner: configured}
	if configured != 0 {
		return p, nil
	}
	err := db.Update(func(tx *store.Tx) error {
		if err := tx.Var(PairingVar, &p); err != nil || p != (Pairing{}) {
			return err
		}
		p.Code = rand.Text()
		return tx.SetVar(PairingVar, p)
	})
	return p, err
}

// Unpair forgets the paired owner, so that the next start offers a new link.
func Unpair(db *store.DB) error {
	return db.Update(func(tx *store.Tx) error { return tx.SetVar(PairingVar, Pairing{}) })
}

// Link is the one-time link that pairs whoever opens it.
func (p Pairing) Link(botName string) string { return "https://t.me/" + botName + "?start=" + p.Code }

// OnPaired is for wiring. greet runs in the transaction that pairs an owner, and is given their chat.
func (c *Channel) OnPaired(greet func(*store.Tx, store.Address) error) { c.onPaired = greet }

// pair makes the sender of the right code the owner. Anything else gets no answer.
func (c *Channel) pair(m *models.Message) error {
	code, isStart := strings.CutPrefix(strings.TrimSpace(m.Text), "/start ")
	if !isStart || m.Chat.Type != models.ChatTypePrivate || subtle.ConstantTimeCompare([]byte(strings.TrimSpace(code)), []byte(c.pairing.Code)) != 1 {
		c.Log.Info("ignored a message, as no owner is paired", "user", m.From.ID)
		return nil
	}
	paired := Pairing{Owner: m.From.ID}
	err := c.DB.Update(func(tx *store.Tx) error {
		if _, err := tx.AddReceipt(c.key(m)); err != nil {
			return err
		}
		if err := tx.SetVar(PairingVar, paired); err != nil {
			return err
		}
		err := c.Outbox.Send(tx, addressOf(m), outbox.Message{Text: md.Format("Paired. From now on this bot listens only to you."), Silent: true})
		if err != nil || c.onPaired == nil {
			return err
		}
		return c.onPaired(tx, addressOf(m))
	})
	if err != nil {
		return err
	}
	c.pairing = paired
	c.Outbox.SetHome(Address(paired.Owner))
	fmt.Fprintf(c.options.Console, "Paired with Telegram user %d.\n", paired.Owner)
	return c.router.Conversations.WarmLatest()
}
