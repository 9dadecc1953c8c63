package telegram

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// sentBy is false for whatever is posted as a group or channel: its sender is a stand-in that all admins share.
func sentBy(m *models.Message, user int64) bool {
	return m != nil && m.From != nil && m.SenderChat == nil && m.From.ID == user && user != 0
}

// handle takes one update, or the pieces of one message. It lets only the owner through.
func (c *Channel) handle(ctx context.Context, updates []models.Update) error {
	m, tap := updates[0].Message, updates[0].CallbackQuery
	switch {
	case tap != nil && tap.From.ID == c.pairing.Owner && c.pairing.Owner != 0:
		return c.press(ctx, tap)
	case sentBy(updates[0].EditedMessage, c.pairing.Owner):
		return c.edited(ctx, updates[0].EditedMessage)
	case m == nil || m.From == nil:
		return nil
	case m.MigrateToChatID != 0: // Telegram's own word, whoever caused it
		return c.router.Moved(Address(m.Chat.ID), strconv.FormatInt(m.MigrateToChatID, 10))
	case c.pairing.Owner == 0:
		return c.pair(m)
	case len(m.NewChatMembers) > 0:
		_, err := c.audience(ctx, m.Chat)
		return err
	case !sentBy(m, c.pairing.Owner):
		return nil
	case isService(m):
		return c.nameTopic(ctx, m)
	}
	var fresh []*models.Message
	for _, update := range updates {
		// After a crash, pieces that were stored may come again with others behind them.
		seen, err := c.router.DB.Received(c.key(update.Message))
		if err != nil {
			return err
		}
		if !seen {
			fresh = append(fresh, update.Message)
		}
	}
	if len(fresh) == 0 || c.forAnotherBot(fresh[0]) {
		return nil
	}
	origin, err := c.origin(ctx, fresh[0])
	if err != nil {
		return err
	}
	if err := c.locate(ctx, fresh[0], origin); !errors.Is(err, conduit.ErrPass) {
		return err
	}
	return c.receive(ctx, origin, fresh)
}

// receive hands on all that can be used of a message's pieces, and explains the rest.
func (c *Channel) receive(ctx context.Context, origin conduit.Origin, messages []*models.Message) error {
	var pieces []store.Piece
	var problems []string
	usable := false
	for _, m := range messages {
		p, problem := c.piece(m)
		usable = usable || p.Text != "" || len(p.Material)+len(p.Attachments) > 0
		if problem != "" && !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
		pieces = append(pieces, withProblem(p, problem))
		origin.Keys = append(origin.Keys, c.key(m), c.wordsKey(m))
	}
	in, explanation := join(pieces), md.Paragraphs(problems...)
	c.quote(&in, messages[0])
	in.Origin = origin
	if !usable {
		in.Unsupported = explanation
	} else if len(pieces) > 1 || explanation != "" {
		pieces[0] = c.withQuote(pieces[0], messages[0])
		err := c.router.Update(func(tx *store.Tx) error {
			if err := tx.PutPieces(in.From, pieces); err != nil || explanation == "" {
				return err
			}
			if isNew, err := tx.AddReceipt(in.Keys[0] + ":explained"); !isNew {
				return err
			}
			return c.router.Outbox.Send(tx, in.From, conduit.Message{Text: md.Paragraphs(explanation, "Claude gets the rest of your message.")})
		})
		if err != nil {
			return err
		}
	}
	return c.router.Receive(ctx, in)
}

// withProblem tells Claude what is missing from a piece. That also keeps its caption from being a command.
func withProblem(p store.Piece, problem string) store.Piece {
	if problem != "" {
		p.Material = append(p.Material, store.Material{Source: "Conduit's notice to the owner, about a part of this message that is missing", Text: problem})
	}
	return p
}

// withQuote has a first piece hold what it replies to, so that this outlasts an edit of another piece.
func (c *Channel) withQuote(p store.Piece, m *models.Message) store.Piece {
	var quoted conduit.Inbound
	c.quote(&quoted, m)
	if quoted.Quote != nil {
		p.Material = slices.Concat([]store.Material{*quoted.Quote}, p.Material)
	}
	p.Attachments = slices.Concat(quoted.Attachments, p.Attachments)
	return p
}

// edited makes a message anew, with any pieces that it was joined with.
func (c *Channel) edited(ctx context.Context, m *models.Message) error {
	if m.Location != nil {
		return c.move(ctx, m)
	}
	// Of a message that was never taken, or has been forgotten, there is nothing to say.
	if taken, err := c.router.DB.Received(c.key(m)); !taken {
		return err
	}
	at, edit := addressOf(m), withProblem(c.piece(m))
	pieces, err := c.router.DB.PiecesWith(at, edit.Message)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(pieces, func(p store.Piece) bool { return p.Message == edit.Message })
	if i <= 0 {
		edit = c.withQuote(edit, m)
	}
	if i < 0 {
		pieces = []store.Piece{edit}
	} else {
		pieces[i] = edit
		if err := c.router.Update(func(tx *store.Tx) error { return tx.PutPieces(at, pieces) }); err != nil {
			return err
		}
	}
	in := join(pieces)
	in.Origin = conduit.Origin{Keys: []string{c.wordsKey(m)}, From: at}
	return c.router.Edit(in)
}

// wordsKey stands for a message as it now reads. A file's id is left out: that may change by itself.
func (c *Channel) wordsKey(m *models.Message) string {
	file, _ := attachment(m)
	digest := sha256.Sum256(fmt.Append(nil, c.words(m), "\x00", file.Name, "\x00", file.Size))
	return fmt.Sprintf("%s:%x", c.key(m), digest[:8])
}

// key does not use the update's id, as those may start again after an idle week.
func (c *Channel) key(m *models.Message) string {
	return fmt.Sprint("telegram:", c.me.ID, ":", m.Chat.ID, ":", m.ID)
}

func (c *Channel) press(ctx context.Context, q *models.CallbackQuery) error {
	m := q.Message.Message
	if old := q.Message.InaccessibleMessage; m == nil && old != nil {
		m = &models.Message{ID: old.MessageID, Chat: old.Chat}
	}
	if m == nil {
		return nil
	}
	audience, err := c.audience(ctx, m.Chat)
	if err != nil {
		return err
	}
	origin := conduit.Origin{Keys: []string{"telegram:tap:" + q.ID}, From: addressOf(m), Audience: audience}
	toast, err := c.router.Press(ctx, conduit.Tap{Origin: origin, Message: strconv.Itoa(m.ID), Data: q.Data})
	if err != nil {
		return err
	}
	c.errands.Go(func() {
		// This only stops the button's spinner. The press counts even if it is too late for that.
		_ = c.callWithin(ctx, 10*time.Second, func(ctx context.Context) error {
			_, err := c.bot.AnswerCallbackQuery(ctx, &bot.AnswerCallbackQueryParams{CallbackQueryID: q.ID, Text: toast})
			return err
		})
	})
	return nil
}
