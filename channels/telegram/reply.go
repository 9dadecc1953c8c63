package telegram

import (
	"slices"
	"strconv"

	"github.com/go-telegram/bot/models"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// quote adds to in what m replies to: the whole message, its files, and the part that the owner picked.
func (c *Channel) quote(in *conduit.Inbound, m *models.Message) {
	source := "the message that the owner replies to"
	to := repliedTo(m)
	switch {
	case to != nil:
		in.ReplyTo = strconv.Itoa(to.ID)
		if foreign := c.foreignSource(to); foreign != "" {
			source += ", " + foreign
		} else if !sentBy(to, c.pairing.Owner) && !sentBy(to, c.me.ID) {
			source += ", written by another member"
		}
	case m.ExternalReply != nil:
		to = externalMessage(m.ExternalReply)
		source += ", written in another chat by " + author(&m.ExternalReply.Origin)
	default:
		to = &models.Message{Story: m.ReplyToStory}
	}

	var shown []string
	var files []store.Attachment
	for _, file := range attachments(to) {
		if file.Kind != "sticker" && to.RichMessage == nil { // whose words name the file already
			shown = append(shown, "[attached: "+file.Name+"]")
		}
		// A file would keep a command, or an answer to the bot's question, from being taken as one.
		// A voice note of the owner's has been transcribed already.
		isKnown := sentBy(to, c.me.ID) || sentBy(to, c.pairing.Owner) && file.IsNote()
		if !isKnown && !isCommand(m) && refusal(file).IsEmpty() {
			file.Source = source
			files = append(files, file)
		}
	}
	in.Attachments = slices.Concat(files, in.Attachments)
	if isHidden(to) {
		shown = append(shown, "[a story or other media that a bot cannot see]")
	}
	shown = append(shown, c.words(to), describe(to))
	if part := pickedPart(m, to); part != "" {
		shown = append(shown, "The owner replies to this part:\n"+quoteLines(part))
	}
	if text := md.JoinParagraphs(shown...); text != "" {
		in.Quote = &store.Material{Source: source, Text: c.Renderer.Redact(text)}
	}
}

// repliedTo skips a topic's opening message, which stands in where there is no reply.
func repliedTo(m *models.Message) *models.Message {
	if to := m.ReplyToMessage; to != nil && to.ForumTopicCreated == nil {
		return to
	}
	return nil
}

// externalMessage is what a bot sees of a message in another chat. Of its text, that is only the reply's quote.
func externalMessage(e *models.ExternalReplyInfo) *models.Message {
	return &models.Message{
		Animation: e.Animation, Audio: e.Audio, Document: e.Document, Photo: e.Photo, LivePhoto: e.LivePhoto, Sticker: e.Sticker,
		Video: e.Video, VideoNote: e.VideoNote, Voice: e.Voice, Checklist: e.Checklist, Contact: e.Contact, Dice: e.Dice, Game: e.Game,
		Invoice: e.Invoice, Location: e.Location, Poll: e.Poll, Venue: e.Venue, Story: e.Story, PaidMedia: e.PaidMedia,
	}
}

// pickedPart is the words, the task or the option of a message that m singles out, if any.
func pickedPart(m, to *models.Message) string {
	switch {
	case m.Quote != nil:
		return markUp(m.Quote.Text, m.Quote.Entities)
	case m.ReplyToChecklistTaskID != 0 && to.Checklist != nil:
		for _, task := range to.Checklist.Tasks {
			if task.ID == m.ReplyToChecklistTaskID {
				return markUp(task.Text, task.TextEntities)
			}
		}
	case m.ReplyToPollOptionID != "" && to.Poll != nil:
		for _, option := range to.Poll.Options {
			if option.PersistentID == m.ReplyToPollOptionID {
				return option.Text
			}
		}
	}
	return ""
}
