package telegram

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/go-telegram/bot/models"

	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

var addressedCommand = regexp.MustCompile(`^(/[\w:-]+)@(\w+)`)

func (c *Channel) forAnotherBot(m *models.Message) bool {
	match := addressedCommand.FindStringSubmatch(m.Text)
	return match != nil && m.ForwardOrigin == nil && !strings.EqualFold(match[2], c.me.Username)
}

// piece reads one message, keeping what the owner typed apart from all else. If something in it
// cannot be used, problem says why.
func (c *Channel) piece(m *models.Message) (p store.Piece, problem md.Doc) {
	p.Message = strconv.Itoa(m.ID)
	text, source := c.words(m), foreignSource(m)
	if source == "" {
		p.Text = text
	} else if text != "" {
		p.Material = append(p.Material, store.Material{Source: source, Text: text})
	}
	file, hasFile := attachment(m)
	switch card := describe(m); {
	case hasFile:
		problem = c.refusal(file)
		if problem.IsEmpty() {
			file.Source = source
			p.Attachments = append(p.Attachments, file)
		}
	case card != "":
		p.Material = append(p.Material, store.Material{Source: cmp.Or(source, "shared by the owner"), Text: card})
	case m.Sticker != nil:
		problem = md.Format("Conduit cannot read stickers: send text, a photo or a file.")
	case m.Text == "":
		problem = md.Format("Conduit cannot read this kind of message: send it as text, a photo or a file.")
	}
	return p, problem
}

// refusal says why a file is not even worth fetching. It is empty if the file is.
func (c *Channel) refusal(file store.Attachment) md.Doc {
	switch {
	case file.Size > maxDownload:
		return md.Format("%s is too big (%.1f MB). %s.", md.Code(md.Line(file.Name, 100)), float64(file.Size)/(1<<20), tooBigAdvice)
	case file.Kind == "voice" && !c.Config.Voice.IsSet():
		return md.Sentence(config.VoiceUnset)
	}
	return md.Doc{}
}

// join makes one message of its pieces.
func join(pieces []store.Piece) conduit.Inbound {
	in := conduit.Inbound{Message: pieces[0].Message}
	var typed []string
	for _, p := range pieces {
		if p.Text != "" {
			typed = append(typed, p.Text)
		}
		in.Material, in.Attachments = append(in.Material, p.Material...), append(in.Attachments, p.Attachments...)
	}
	in.Text = addressedCommand.ReplaceAllString(strings.Join(typed, "\n"), "$1")
	return in
}

// quote adds to in what m replies to.
func (c *Channel) quote(in *conduit.Inbound, m *models.Message) {
	var text string
	source := "the message that the owner replies to"
	if to := repliedTo(m); to != nil {
		in.ReplyTo, text = strconv.Itoa(to.ID), md.JoinParagraphs(c.words(to), describe(to))
		own, ours := sentBy(to, c.pairing.Owner), sentBy(to, c.me.ID)
		if !own && !ours {
			source += ", written by another member"
		}
		if file, ok := attachment(to); ok {
			text = md.JoinParagraphs("[attached: "+file.Name+"]", text)
			// A file would keep a command, or an answer to the bot's question, from being taken as one.
			// The owner's voice note has been transcribed already.
			if !ours && !isCommand(m) && (!own || file.Kind != "voice") && c.refusal(file).IsEmpty() {
				file.Source = source
				in.Attachments = slices.Insert(in.Attachments, 0, file)
			}
		}
	}
	if m.Quote != nil { // the owner picked a part, perhaps in another chat
		text = c.Renderer.Redact(m.Quote.Text)
	}
	if text != "" {
		in.Quote = &store.Material{Source: source, Text: text}
	}
}

// foreignSource is empty for the owner's own words.
func foreignSource(m *models.Message) string {
	switch {
	case m.ForwardOrigin != nil:
		return "forwarded from " + author(m.ForwardOrigin)
	case m.ViaBot != nil:
		return "written by the bot @" + m.ViaBot.Username
	}
	return ""
}

// repliedTo skips a topic's opening message, which stands in where there is no reply.
func repliedTo(m *models.Message) *models.Message {
	if to := m.ReplyToMessage; to != nil && to.ForumTopicCreated == nil {
		return to
	}
	return nil
}

// words is a message's text or caption, with the code marks and link targets that the app took out.
func (c *Channel) words(m *models.Message) string {
	units := utf16.Encode([]rune(cmp.Or(m.Text, m.Caption)))
	var out strings.Builder
	done := 0
	for _, e := range append(m.Entities, m.CaptionEntities...) {
		var before, after string
		switch e.Type {
		case models.MessageEntityTypeCode:
			before, after = "`", "`"
		case models.MessageEntityTypePre:
			before, after = "\n```"+e.Language+"\n", "\n```\n"
		case models.MessageEntityTypeTextLink:
			before, after = "[", "]("+e.URL+")"
		}
		if end := e.Offset + e.Length; before != "" && done <= e.Offset && e.Offset <= end && end <= len(units) {
			out.WriteString(string(utf16.Decode(units[done:e.Offset])) + before + string(utf16.Decode(units[e.Offset:end])) + after)
			done = end
		}
	}
	return c.Renderer.Redact(out.String() + string(utf16.Decode(units[done:])))
}

// isStyled says whether m has formatting that words does not write out. Apps make it of marks
// such as ** and ||, which they then take out of the text.
func isStyled(m *models.Message) bool {
	return slices.ContainsFunc(m.Entities, func(e models.MessageEntity) bool {
		return slices.Contains([]models.MessageEntityType{
			models.MessageEntityTypeBold, models.MessageEntityTypeItalic, models.MessageEntityTypeUnderline,
			models.MessageEntityTypeStrikethrough, models.MessageEntityTypeSpoiler,
			models.MessageEntityTypeBlockquote, models.MessageEntityTypeExpandableBlockquote,
		}, e.Type)
	})
}

func author(o *models.MessageOrigin) string {
	switch {
	case o.MessageOriginUser != nil:
		return strings.TrimSpace(o.MessageOriginUser.SenderUser.FirstName + " " + o.MessageOriginUser.SenderUser.LastName)
	case o.MessageOriginHiddenUser != nil:
		return o.MessageOriginHiddenUser.SenderUserName
	case o.MessageOriginChat != nil:
		return o.MessageOriginChat.SenderChat.Title
	case o.MessageOriginChannel != nil:
		return o.MessageOriginChannel.Chat.Title
	}
	return "someone"
}

// describe puts a place, a contact or a poll in words. It is empty for anything else.
func describe(m *models.Message) string {
	at := func(l models.Location) string {
		return fmt.Sprintf("latitude %.6f, longitude %.6f", l.Latitude, l.Longitude)
	}
	switch {
	case m.Venue != nil:
		return "A place: " + m.Venue.Title + ", " + m.Venue.Address + " (" + at(m.Venue.Location) + ")"
	case m.Location != nil:
		return "A location: " + at(*m.Location)
	case m.Contact != nil:
		return md.JoinParagraphs("A contact: "+strings.TrimSpace(m.Contact.FirstName+" "+m.Contact.LastName)+", "+m.Contact.PhoneNumber, m.Contact.VCard)
	case m.Poll != nil:
		lines := []string{"A poll: " + m.Poll.Question}
		for _, option := range m.Poll.Options {
			lines = append(lines, "- "+option.Text)
		}
		return strings.Join(lines, "\n")
	}
	return ""
}

// isService is true of what Telegram posts in a member's name, such as "pinned a message".
func isService(m *models.Message) bool {
	return len(m.NewChatMembers) > 0 || m.LeftChatMember != nil || m.NewChatTitle != "" || len(m.NewChatPhoto) > 0 ||
		m.DeleteChatPhoto || m.GroupChatCreated || m.SupergroupChatCreated || m.MigrateFromChatID != 0 ||
		m.PinnedMessage != nil || m.MessageAutoDeleteTimerChanged != nil || m.WriteAccessAllowed != nil || m.ChatBackgroundSet != nil ||
		m.ForumTopicCreated != nil || m.ForumTopicEdited != nil || m.ForumTopicClosed != nil || m.ForumTopicReopened != nil ||
		m.GeneralForumTopicHidden != nil || m.GeneralForumTopicUnhidden != nil ||
		m.ProximityAlertTriggered != nil || m.BoostAdded != nil || m.VideoChatScheduled != nil || m.VideoChatStarted != nil || m.VideoChatEnded != nil
}
