package telegramtest

import (
	"net/http"
	"reflect"
	"slices"

	"github.com/go-telegram/bot/models"
)

func (s *Server) sendMessage(r *request) (any, error) {
	return s.send(r, func(m *Message) error { return m.readText(r, tooLongToSend) })
}

func (s *Server) sendDocument(r *request) (any, error) {
	return s.send(r, func(m *Message) error {
		f, err := s.upload(r, "document")
		if err != nil {
			return err
		}
		if !r.flag("disable_content_type_detection") && http.DetectContentType(f.Data) == "image/webp" {
			s.attachSticker(m, f.Data, "")
			return nil
		}
		s.attachDocument(m, f)
		return m.readCaption(r)
	})
}

func (s *Server) sendPhoto(r *request) (any, error) {
	return s.send(r, func(m *Message) error {
		f, err := s.upload(r, "photo")
		if err != nil {
			return err
		}
		if err := checkPhoto(f.Data); err != nil {
			return err
		}
		s.attachPhoto(m, f)
		return m.readCaption(r)
	})
}

// sendVoice shows audio in any other format than Ogg Opus, MP3 and M4A as a document, as Telegram does.
func (s *Server) sendVoice(r *request) (any, error) {
	return s.send(r, func(m *Message) error {
		f, err := s.upload(r, "voice")
		if err != nil {
			return err
		}
		if isVoiceFormat(f.Data) {
			s.attachVoice(m, f)
		} else {
			s.attachDocument(m, f)
		}
		return m.readCaption(r)
	})
}

// send posts a message of the bot's, whose content comes from fill.
func (s *Server) send(r *request, fill func(*Message) error) (any, error) {
	c, err := s.target(r)
	if err != nil {
		return nil, err
	}
	topic, err := c.thread(int(r.number("message_thread_id")))
	if err != nil {
		return nil, err
	}
	replyTo, err := s.repliedTo(r)
	if err != nil {
		return nil, err
	}
	m := c.draft(BotID, topic, replyTo)
	m.Silent = r.flag("disable_notification")
	if err := fill(m); err != nil {
		return nil, err
	}
	if err := m.readMarkup(r); err != nil {
		return nil, err
	}
	s.post(m)
	return new(m.wire), nil
}

func (s *Server) repliedTo(r *request) (*Message, error) {
	reply := models.ReplyParameters{
		MessageID:                int(r.number("reply_to_message_id")),
		AllowSendingWithoutReply: r.flag("allow_sending_without_reply"),
	}
	if err := r.object("reply_parameters", &reply); err != nil {
		return nil, err
	}
	if m := s.find(r.call.Chat, reply.MessageID); m != nil && !m.Deleted {
		return m, nil
	}
	if reply.MessageID != 0 && !reply.AllowSendingWithoutReply {
		return nil, badRequest("message to be replied not found")
	}
	return nil, nil
}

func (m *Message) readText(r *request, tooLong string) error {
	parsed, err := parseMessage(r.params["text"], r.params["parse_mode"], tooLong)
	if err != nil {
		return err
	}
	preview := models.LinkPreviewOptions{IsDisabled: new(r.flag("disable_web_page_preview"))}
	if err := r.object("link_preview_options", &preview); err != nil {
		return err
	}
	m.LinkPreview = preview.IsDisabled == nil || !*preview.IsDisabled
	m.setText(parsed)
	m.HTML = r.markupIn("text")
	return nil
}

func (m *Message) readCaption(r *request) error {
	parsed, err := parseCaption(r.params["caption"], r.params["parse_mode"])
	if err != nil {
		return err
	}
	m.setText(parsed)
	m.HTML = r.markupIn("caption")
	return nil
}

func (r *request) markupIn(name string) string {
	if r.params["parse_mode"] == "" {
		return ""
	}
	return r.params[name]
}

func (s *Server) editMessageText(r *request) (any, error) {
	return s.edit(r, func(m *Message) error {
		if m.File != nil {
			return badRequest("there is no text in the message to edit")
		}
		return m.readText(r, tooLongToEdit)
	})
}

func (s *Server) editMessageCaption(r *request) (any, error) {
	return s.edit(r, func(m *Message) error {
		if m.File == nil {
			return badRequest("there is no caption in the message to edit")
		}
		return m.readCaption(r)
	})
}

func (s *Server) editMessageReplyMarkup(r *request) (any, error) {
	return s.edit(r, func(*Message) error { return nil })
}

// edit works on a copy, so that a refusal changes nothing.
func (s *Server) edit(r *request, fill func(*Message) error) (any, error) {
	m, err := s.named(r, "message to edit not found")
	if err != nil {
		return nil, err
	}
	if !m.FromBot() || m.ForceReply && len(m.Buttons) == 0 {
		return nil, badRequest("message can't be edited")
	}
	edited := *m
	if err := fill(&edited); err != nil {
		return nil, err
	}
	if err := edited.readMarkup(r); err != nil {
		return nil, err
	}
	edited.ForceReply = m.ForceReply // an edit cannot change it
	if edited.Text == m.Text && slices.Equal(edited.Entities, m.Entities) && reflect.DeepEqual(edited.Buttons, m.Buttons) {
		return nil, badRequest("message is not modified: specified new message content and reply markup " +
			"are exactly the same as a current content and reply markup of the message")
	}
	edited.Edits++
	edited.wire.EditDate = now()
	*m = edited
	return &edited.wire, nil
}

func (s *Server) deleteMessage(r *request) (any, error) {
	m, err := s.named(r, "message to delete not found")
	if err != nil {
		return nil, err
	}
	m.Deleted = true
	return true, nil
}

// named returns the message that a call's chat_id and message_id name.
func (s *Server) named(r *request, missing string) (*Message, error) {
	if _, err := s.target(r); err != nil {
		return nil, err
	}
	m := s.find(r.call.Chat, int(r.number("message_id")))
	if m == nil || m.Deleted {
		return nil, badRequest(missing)
	}
	return m, nil
}
