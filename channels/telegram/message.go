package telegram

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/go-telegram/bot/models"

	"conduit/conduit"
	"conduit/conduit/store"
)

var addressedCommand = regexp.MustCompile(`^(/[\w:-]+)@(\w+)`)

func (c *Channel) forAnotherBot(m *models.Message) bool {
	match := addressedCommand.FindStringSubmatch(m.Text)
	return match != nil && m.ForwardOrigin == nil && !strings.EqualFold(match[2], c.me.Username)
}

// inbound makes one message of its pieces, keeping what the owner typed apart from all else.
func (c *Channel) inbound(pieces []*models.Message) conduit.Inbound {
	first := pieces[0]
	in := conduit.Inbound{Origin: conduit.Origin{From: addressOf(first), Title: title(first)}, Message: strconv.Itoa(first.ID)}
	var typed []string
	for _, m := range pieces {
		in.Keys = append(in.Keys, c.key(m))
		switch text := c.words(m); {
		case m.Text == "":
			in.Unsupported = "Conduit cannot read " + kind(m) + ": send it as text."
		case m.ForwardOrigin != nil:
			in.Material = append(in.Material, store.Material{Source: "forwarded from " + author(m.ForwardOrigin), Text: text})
		case m.ViaBot != nil:
			in.Material = append(in.Material, store.Material{Source: "written by the bot @" + m.ViaBot.Username, Text: text})
		default:
			typed = append(typed, text)
		}
	}
	in.Text = addressedCommand.ReplaceAllString(strings.Join(typed, "\n"), "$1")
	if to := repliedTo(first); to != nil {
		in.ReplyTo = strconv.Itoa(to.ID)
		quoted := c.words(to)
		if first.Quote != nil {
			quoted = c.redact.Replace(first.Quote.Text)
		}
		if quoted != "" {
			in.Quote = &store.Material{Source: "the message that the owner replies to", Text: quoted}
		}
	}
	return in
}

// repliedTo skips a topic's opening message, which stands in where there is no reply.
func repliedTo(m *models.Message) *models.Message {
	if to := m.ReplyToMessage; to != nil && to.ForumTopicCreated == nil {
		return to
	}
	return nil
}

// title is empty where the message does not tell.
func title(m *models.Message) string {
	if !m.IsTopicMessage {
		return m.Chat.Title
	}
	if to := m.ReplyToMessage; to != nil && to.ForumTopicCreated != nil {
		return to.ForumTopicCreated.Name
	}
	return ""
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
	return c.redact.Replace(out.String() + string(utf16.Decode(units[done:])))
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

func kind(m *models.Message) string {
	switch {
	case m.Sticker != nil:
		return "stickers"
	case m.Poll != nil:
		return "polls"
	case m.Contact != nil:
		return "contacts"
	case m.Location != nil:
		return "locations"
	}
	return "this kind of message"
}

// isService is true of what Telegram posts in a member's name, such as "pinned a message".
func isService(m *models.Message) bool {
	return len(m.NewChatMembers) > 0 || m.LeftChatMember != nil || m.NewChatTitle != "" || len(m.NewChatPhoto) > 0 ||
		m.DeleteChatPhoto || m.GroupChatCreated || m.SupergroupChatCreated || m.MigrateFromChatID != 0 ||
		m.PinnedMessage != nil || m.MessageAutoDeleteTimerChanged != nil || m.WriteAccessAllowed != nil || m.ChatBackgroundSet != nil ||
		m.ForumTopicCreated != nil || m.ForumTopicEdited != nil || m.ForumTopicClosed != nil || m.ForumTopicReopened != nil ||
		m.GeneralForumTopicHidden != nil || m.GeneralForumTopicUnhidden != nil
}
