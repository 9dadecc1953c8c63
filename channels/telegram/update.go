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
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// sentBy is false for whatever is posted as a group or channel: its sender is a stand-in that all admins share.
func sentBy(m *models.Message, user int64) bool {
	return m != nil && m.From != nil && m.SenderChat == nil && m.From.ID == user && user != 0
}

// ownersMessage is the message that the owner has sent, edited, tapped or reacted to in an update. It is
// nil for anybody else's update.
func (c *Channel) ownersMessage(u models.Update) *models.Message {
	owner := c.pairing.Owner
	switch tap, reaction := u.CallbackQuery, u.MessageReaction; {
	case sentBy(u.Message, owner):
		return u.Message
	case sentBy(u.EditedMessage, owner):
		return u.EditedMessage
	case reaction != nil && reaction.User != nil && reaction.User.ID == owner && owner != 0:
		return &models.Message{ID: reaction.MessageID, Chat: reaction.Chat}
	case tap == nil || tap.From.ID != owner || owner == 0:
		return nil
	case tap.Message.InaccessibleMessage != nil:
		old := tap.Message.InaccessibleMessage
		return &models.Message{ID: old.MessageID, Chat: old.Chat}
	default:
		return tap.Message.Message
	}
}

// handle takes one update, or the pieces of one message. It lets only the owner through.
func (c *Channel) handle(ctx context.Context, updates []models.Update) error {
	if m := updates[0].Message; m != nil && m.From != nil {
		switch {
		case m.MigrateToChatID != 0: // Telegram's own word, whoever caused it
			return c.moveChat(Address(m.Chat.ID), Address(m.MigrateToChatID))
		case c.pairing.Owner == 0:
			return c.pair(m)
		case len(m.NewChatMembers) > 0:
			return c.noteJoining(ctx, m.Chat)
		case c.forAnotherBot(m):
			return nil
		case isAnonymous(m):
			return c.explainAnonymity(m)
		}
	}
	m := c.ownersMessage(updates[0])
	switch {
	case m == nil:
		return nil
	case updates[0].EditedMessage != nil && m.Location != nil:
		return c.move(ctx, m)
	case c.isWaiting(Address(m.Chat.ID)):
		return c.addWaiting(m.Chat, updates)
	}
	audience, err := c.audienceOf(ctx, m.Chat)
	if err != nil {
		return c.startWaiting(m.Chat, updates, err)
	}
	return c.dispatch(ctx, updates, Address(m.Chat.ID), audience)
}

// dispatch hands the owner's update to the router, once it is known who can read its chat.
// That is not the chat which the update names, if the group has become a supergroup since.
func (c *Channel) dispatch(ctx context.Context, updates []models.Update, chat store.Address, audience store.Audience) error {
	m := c.ownersMessage(updates[0])
	origin := conduit.Origin{From: addressOf(m), Audience: audience}
	origin.From.Chat = chat.Chat
	switch {
	case updates[0].CallbackQuery != nil:
		return c.press(ctx, origin, m, updates[0].CallbackQuery)
	case updates[0].EditedMessage != nil:
		return c.edited(origin, m)
	case updates[0].MessageReaction != nil:
		return c.react(origin, m, updates[0].MessageReaction)
	}
	fresh, err := c.notYetReceived(updates)
	if len(fresh) == 0 {
		return err
	}
	if m.Chat.IsForum {
		c.forums.Store(chat.Chat, true)
	}
	if origin.Title, err = c.title(fresh[0]); err != nil {
		return err
	}
	if namesTopic(m) {
		_, err := c.router.Conversations.At(origin)
		return err
	}
	if err := c.locate(ctx, fresh[0], origin); !errors.Is(err, conduit.ErrPass) {
		return err
	}
	return c.receive(ctx, origin, fresh)
}

// notYetReceived leaves out the pieces that are stored. After a crash, those may come again with others behind them.
func (c *Channel) notYetReceived(updates []models.Update) (fresh []*models.Message, err error) {
	for _, update := range updates {
		seen, err := c.DB.Received(c.key(update.Message))
		if err != nil {
			return nil, err
		}
		if !seen {
			fresh = append(fresh, update.Message)
		}
	}
	return fresh, nil
}

// hasMoved says whether m's group has become a supergroup, where its message ids mean other messages.
func hasMoved(m *models.Message, origin conduit.Origin) bool { return origin.From != addressOf(m) }

// receive hands on all that can be used of a message's pieces, and explains the rest.
func (c *Channel) receive(ctx context.Context, origin conduit.Origin, messages []*models.Message) error {
	var pieces []store.Piece
	var problems []md.Doc
	explained := map[string]bool{}
	usable := false
	for _, m := range messages {
		p, problem := c.piece(m)
		usable = usable || p.Text != "" || len(p.Material)+len(p.Attachments) > 0
		if words := c.Renderer.Plain(problem); !explained[words] {
			explained[words] = true
			problems = append(problems, problem)
		}
		pieces = append(pieces, c.withProblem(p, problem))
		origin.Keys = append(origin.Keys, c.key(m), c.wordsKey(m))
	}
	in, explanation := join(pieces), md.Paragraphs(problems...)
	c.quote(&in, messages[0])
	in.Origin, in.Styled = origin, slices.ContainsFunc(messages, isStyled)
	if date := messages[0].Date; date != 0 {
		in.SentAt = time.Unix(int64(date), 0)
	}
	if hasMoved(messages[0], origin) {
		in.ReplyTo = ""
	}
	if !usable {
		in.Unsupported = explanation
	} else if len(pieces) > 1 || !explanation.IsEmpty() {
		pieces[0] = c.withQuote(pieces[0], messages[0])
		err := c.DB.Update(func(tx *store.Tx) error {
			if err := tx.PutPieces(in.From, pieces); err != nil || explanation.IsEmpty() {
				return err
			}
			if isNew, err := tx.AddReceipt(in.Keys[0] + ":explained"); !isNew {
				return err
			}
			notice := md.Paragraphs(explanation, md.Format("Claude gets the rest of your message."))
			return c.Outbox.Send(tx, in.From, outbox.Message{Text: notice, Audience: origin.Audience})
		})
		if err != nil {
			return err
		}
	}
	return c.router.Receive(ctx, in)
}

// withProblem tells Claude what is missing from a piece. That also keeps its caption from being a command.
func (c *Channel) withProblem(p store.Piece, problem md.Doc) store.Piece {
	if !problem.IsEmpty() {
		p.Material = append(p.Material, store.Material{Source: "Conduit's notice to the owner, about a part of this message that is missing", Text: c.Renderer.Plain(problem)})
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
func (c *Channel) edited(origin conduit.Origin, m *models.Message) error {
	if origin.Audience == store.Group { // an edit makes no conversation, so the router does not do this
		if err := c.router.Conversations.MarkShared(origin.From); err != nil {
			return err
		}
	}
	// Of a message that was never taken, or has been forgotten, there is nothing to say.
	if taken, err := c.DB.Received(c.key(m)); !taken {
		return err
	}
	at, edit := origin.From, c.withProblem(c.piece(m))
	pieces, err := c.DB.PiecesWith(at, edit.Message)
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
		if err := c.DB.Update(func(tx *store.Tx) error { return tx.PutPieces(at, pieces) }); err != nil {
			return err
		}
	}
	in := join(pieces)
	origin.Keys = []string{c.wordsKey(m)}
	in.Origin = origin
	return c.router.Edit(in)
}

// wordsKey stands for a message as it now reads. A file's id is left out, as that may change by
// itself, and so are a checklist's ticks.
func (c *Channel) wordsKey(m *models.Message) string {
	file, _ := attachment(m)
	digest := sha256.Sum256(fmt.Append(nil, c.words(m), "\x00", file.Name, "\x00", file.Size))
	return fmt.Sprintf("%s:%x", c.key(m), digest[:8])
}

// key does not use the update's id, as those may start again after an idle week.
func (c *Channel) key(m *models.Message) string {
	return fmt.Sprint("telegram:", c.me.ID, ":", m.Chat.ID, ":", m.ID)
}

func (c *Channel) press(ctx context.Context, origin conduit.Origin, m *models.Message, q *models.CallbackQuery) error {
	origin.Keys = []string{"telegram:tap:" + q.ID}
	tap := conduit.Tap{Origin: origin, Data: q.Data}
	if !hasMoved(m, origin) {
		tap.Message = strconv.Itoa(m.ID)
	}
	toast, err := c.router.Press(ctx, tap)
	if err != nil {
		return err
	}
	c.background.Go(func() {
		// This only stops the button's spinner. The press counts even if it is too late for that.
		_ = c.callWithin(ctx, 10*time.Second, func(ctx context.Context) error {
			_, err := c.bot.AnswerCallbackQuery(ctx, &bot.AnswerCallbackQueryParams{CallbackQueryID: q.ID, Text: toast})
			return err
		})
	})
	return nil
}
