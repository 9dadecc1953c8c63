package telegram

import (
	"bytes"
	"context"
	"errors"
	"html"
	"strings"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	generalTopic = 1 // typing must name it, and a message must not
	maxPhoto     = 10_000_000
)

// Send makes one delivery.
func (a *API) Send(ctx context.Context, d outbox.Delivery) (string, error) {
	id, err := a.send(ctx, d)
	if !refusesLink(err) {
		return id, err
	}
	d.Part.Buttons = withoutButtons(d.Part.Buttons, func(b store.Button) bool { return b.URL != "" })
	d.Part.Note = strings.TrimSpace(d.Part.Note + " A link is left out, as Telegram refuses its address.")
	return a.send(ctx, d)
}

func (a *API) send(ctx context.Context, d outbox.Delivery) (string, error) {
	if d.Op == outbox.Show && d.Message == "" {
		return a.post(ctx, d)
	}
	if d.Op == outbox.Show {
		return d.Message, a.replace(ctx, d)
	}
	return "", a.call(ctx, func(ctx context.Context) (err error) {
		switch d.Op {
		case outbox.Remove:
			_, err = a.bot.DeleteMessage(ctx, &bot.DeleteMessageParams{ChatID: d.To.Chat, MessageID: number(d.Message)})
		case outbox.Typing:
			thread := number(d.To.Thread)
			if _, isForum := a.forums.Load(d.To.Chat); isForum && thread == 0 {
				thread = generalTopic
			}
			_, err = a.bot.SendChatAction(ctx, &bot.SendChatActionParams{ChatID: d.To.Chat, MessageThreadID: thread, Action: models.ChatActionTyping})
		default:
			eyes := models.ReactionType{Type: models.ReactionTypeTypeEmoji, ReactionTypeEmoji: &models.ReactionTypeEmoji{Emoji: "👀"}}
			_, err = a.bot.SetMessageReaction(ctx, &bot.SetMessageReactionParams{ChatID: d.To.Chat, MessageID: number(d.Message), Reaction: []models.ReactionType{eyes}})
		}
		return err
	})
}

// wording is one way to send a part's text.
type wording struct {
	text string
	mode models.ParseMode
}

// wordings lists them, best first.
func wordings(p store.Part) []wording {
	formatted, plain := p.Body, p.Plain
	if p.Note != "" {
		formatted, plain = "<i>"+html.EscapeString(p.Note)+"</i>\n"+formatted, p.Note+"\n"+plain
	}
	all := []wording{{formatted, models.ParseModeHTML}, {plain, ""}}
	if p.Body == "" {
		return all[1:]
	}
	return all
}

// post falls back from HTML to plain text, and from that to a file.
func (a *API) post(ctx context.Context, d outbox.Delivery) (string, error) {
	if d.Part.File != nil {
		return a.upload(ctx, d, *d.Part.File)
	}
	for _, w := range wordings(d.Part) {
		id, err := a.create(ctx, callLimit, func(ctx context.Context) (*models.Message, error) {
			return a.bot.SendMessage(ctx, &bot.SendMessageParams{
				ChatID: d.To.Chat, MessageThreadID: number(d.To.Thread), Text: w.text, ParseMode: w.mode,
				LinkPreviewOptions: noPreview(), DisableNotification: d.Part.Silent, ReplyMarkup: keyboard(d),
			})
		})
		if !refusesContent(err) {
			return id, err
		}
	}
	return a.upload(ctx, d, store.File{Name: "message.txt", Data: []byte(d.Part.Plain)})
}

// upload falls back from a photo, whose size and shape Telegram is particular about, to a document.
// So it does from a voice message, which the owner's privacy settings may forbid.
func (a *API) upload(ctx context.Context, d outbox.Delivery, file store.File) (id string, err error) {
	asPhoto, asVoice := file.Picture && len(file.Data) <= maxPhoto, file.Voice
	send := func(ctx context.Context) (*models.Message, error) {
		content := &models.InputFileUpload{Filename: file.Name, Data: bytes.NewReader(file.Data)}
		if asPhoto {
			return a.bot.SendPhoto(ctx, &bot.SendPhotoParams{
				ChatID: d.To.Chat, MessageThreadID: number(d.To.Thread), Caption: d.Part.Note, Photo: content,
				DisableNotification: d.Part.Silent, ReplyMarkup: keyboard(d),
			})
		}
		if asVoice {
			return a.bot.SendVoice(ctx, &bot.SendVoiceParams{
				ChatID: d.To.Chat, MessageThreadID: number(d.To.Thread), Caption: d.Part.Note, Voice: content,
				DisableNotification: d.Part.Silent, ReplyMarkup: keyboard(d),
			})
		}
		return a.bot.SendDocument(ctx, &bot.SendDocumentParams{
			ChatID: d.To.Chat, MessageThreadID: number(d.To.Thread), Caption: d.Part.Note, Document: content,
			DisableNotification: d.Part.Silent, ReplyMarkup: keyboard(d),
			DisableContentTypeDetection: true, // or a WebP would arrive as a sticker
		})
	}
	if id, err = a.create(ctx, uploadLimit, send); (asPhoto || asVoice) && refusesContent(err) {
		asPhoto, asVoice = false, false
		return a.create(ctx, uploadLimit, send)
	}
	return id, err
}

// replace puts the buttons right even where the text cannot be changed, as on a file.
func (a *API) replace(ctx context.Context, d outbox.Delivery) error {
	var edits []func(context.Context) (*models.Message, error)
	for _, w := range wordings(d.Part) {
		if d.Part.Plain != "" {
			edits = append(edits, func(ctx context.Context) (*models.Message, error) {
				return a.bot.EditMessageText(ctx, &bot.EditMessageTextParams{
					ChatID: d.To.Chat, MessageID: number(d.Message), Text: w.text, ParseMode: w.mode,
					LinkPreviewOptions: noPreview(), ReplyMarkup: keyboard(d),
				})
			})
		}
	}
	edits = append(edits, func(ctx context.Context) (*models.Message, error) {
		return a.bot.EditMessageReplyMarkup(ctx, &bot.EditMessageReplyMarkupParams{ChatID: d.To.Chat, MessageID: number(d.Message), ReplyMarkup: keyboard(d)})
	})
	var err error
	for _, edit := range edits {
		err = a.call(ctx, func(ctx context.Context) error {
			_, err := edit(ctx)
			return err
		})
		switch {
		case refusedFor(err, "not modified"):
			return nil
		case refusedFor(err, "message to edit not found"):
			return outbox.ErrGone
		case !refusesContent(err):
			return err
		}
	}
	return err
}

// refusesLink is true of a button's address, such as one whose host has no dot.
func refusesLink(err error) bool { return refusedFor(err, "button URL", "Web App URL", "BUTTON_URL") }

// refusesContent is false where the trouble is the chat or a link, which no other wording would mend.
func refusesContent(err error) bool {
	return errors.Is(err, outbox.ErrRefused) && !refusesLink(err) &&
		!refusedFor(err, "Forbidden", "chat not found", "thread not found", "TOPIC_", "not enough rights")
}

// refusedFor matches substrings, as Telegram's wording drifts.
func refusedFor(err error, reasons ...string) bool {
	for _, reason := range reasons {
		if errors.Is(err, outbox.ErrRefused) && strings.Contains(err.Error(), reason) {
			return true
		}
	}
	return false
}

// Telegram would otherwise fetch any link that the model wrote, unasked.
func noPreview() *models.LinkPreviewOptions {
	return &models.LinkPreviewOptions{IsDisabled: bot.True()}
}
