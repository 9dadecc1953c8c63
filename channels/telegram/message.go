package telegram

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-telegram/bot/models"

	"conduit/conduit"
	"conduit/conduit/lazy"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

var addressedCommand = lazy.Regexp(`^(/[\w:-]+)@(\w+)`)

func (c *Channel) forAnotherBot(m *models.Message) bool {
	match := addressedCommand().FindStringSubmatch(m.Text)
	return match != nil && m.ForwardOrigin == nil && !strings.EqualFold(match[2], c.me.Username)
}

// piece reads one message, keeping what the owner typed apart from all else. If something in it
// cannot be used, problem says why.
func (c *Channel) piece(m *models.Message) (p store.Piece, problem md.Doc) {
	p.Message = strconv.Itoa(m.ID)
	text, card, source := c.words(m), c.Renderer.Redact(describe(m)), c.foreignSource(m)
	files := attachments(m)
	if isHidden(m) || m.Text == "" && card == "" && len(files) == 0 {
		problem = md.Format("Conduit cannot read this kind of message: send it as text, a photo or a file.")
	}
	switch {
	case source != "":
		if shown := md.JoinParagraphs(text, card, c.Renderer.Redact(describeKeyboard(m))); shown != "" {
			p.Material = []store.Material{{Source: source, Text: shown}}
		}
	case m.Checklist != nil && !m.Checklist.OthersCanAddTasks: // so the owner has typed all of it
		p.Text = card
	case card != "":
		p.Text, p.Material = text, []store.Material{{Source: "shared by the owner", Text: card}}
	default:
		p.Text = text
	}
	for _, file := range files {
		if why := refusal(file); !why.IsEmpty() {
			problem = md.Paragraphs(problem, why)
			continue
		}
		file.Source = source
		p.Attachments = append(p.Attachments, file)
	}
	return p, problem
}

// refusal says why a file is not even worth fetching. It is empty if the file is.
func refusal(file store.Attachment) md.Doc {
	if file.Size <= maxDownload {
		return md.Doc{}
	}
	return md.Format("%s is too big (%.1f MB). %s.", md.Code(md.Line(file.Name, 100)), float64(file.Size)/(1<<20), tooBigAdvice)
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
	in.Text = addressedCommand().ReplaceAllString(strings.Join(typed, "\n"), "$1")
	return in
}

// foreignSource is empty for the owner's own words.
func (c *Channel) foreignSource(m *models.Message) string {
	switch {
	case m.ForwardOrigin != nil:
		source := "forwarded from " + author(m.ForwardOrigin)
		const recent = 5 * 60 // seconds
		if written := writtenAt(m.ForwardOrigin); written != 0 && m.Date-written > recent {
			source += ", who wrote it on " + time.Unix(int64(written), 0).In(c.Config.Timezone.Location()).Format(time.RFC1123)
		}
		return source
	case m.ViaBot != nil:
		return "written by the bot @" + m.ViaBot.Username
	}
	return ""
}

// words is a message's text or caption, with its formatting written out.
func (c *Channel) words(m *models.Message) string {
	return c.Renderer.Redact(markUp(cmp.Or(m.Text, m.Caption), slices.Concat(m.Entities, m.CaptionEntities)))
}

// isHidden is true of a message whose content Telegram shows the owner, and not a bot.
func isHidden(m *models.Message) bool { return m.Story != nil || m.PaidMedia != nil }

func writtenAt(o *models.MessageOrigin) int {
	switch {
	case o.MessageOriginUser != nil:
		return o.MessageOriginUser.Date
	case o.MessageOriginHiddenUser != nil:
		return o.MessageOriginHiddenUser.Date
	case o.MessageOriginChat != nil:
		return o.MessageOriginChat.Date
	case o.MessageOriginChannel != nil:
		return o.MessageOriginChannel.Date
	}
	return 0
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
