package telegramtest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-telegram/bot/models"
)

const (
	maxCallbackData = 64
	maxCopyText     = 256
	maxRowButtons   = 12
	maxButtons      = 300
)

// Button is a button under a message. One field besides Label and Style is set, unless it is disabled.
type Button struct {
	Label  string
	Style  string
	Data   string
	URL    string
	WebApp string
	Copy   string
}

// wireButton is the kinds of button that the fake knows.
type wireButton struct {
	Text     string                 `json:"text"`
	Style    string                 `json:"style,omitempty"`
	Data     string                 `json:"callback_data,omitempty"`
	URL      string                 `json:"url,omitempty"`
	WebApp   *models.WebAppInfo     `json:"web_app,omitempty"`
	CopyText *models.CopyTextButton `json:"copy_text,omitempty"`
	Disabled *models.DisabledButton `json:"disabled,omitempty"`
}

// readMarkup sets m's buttons from the call. No markup means no buttons.
func (m *Message) readMarkup(r *request) error {
	m.Buttons, m.ForceReply, m.wire.ReplyMarkup = nil, false, nil
	source := r.params["reply_markup"]
	if source == "" {
		return nil
	}
	if !json.Valid([]byte(source)) {
		return badRequest("can't parse reply keyboard markup JSON object")
	}
	var markup *struct {
		Keyboard   json.RawMessage `json:"inline_keyboard"`
		ForceReply bool            `json:"force_reply"`
	}
	if json.Unmarshal([]byte(source), &markup) != nil || markup == nil {
		return badRequest("object expected as reply markup")
	}
	m.ForceReply = markup.ForceReply
	if markup.Keyboard == nil {
		return nil
	}
	var rows [][]wireButton
	if json.Unmarshal(markup.Keyboard, &rows) != nil || rows == nil {
		return badRequest(`field "inline_keyboard" must be of type Array`)
	}
	total := 0
	for _, row := range rows {
		if row == nil {
			return badRequest(`field "inline_keyboard" of the InlineKeyboardMarkup must be an Array of Arrays`)
		}
		total += len(row)
		if total > maxButtons || len(row) > maxRowButtons {
			return badRequest("reply markup is too long")
		}
		var buttons []Button
		for _, wire := range row {
			button, err := wire.check(m.wire.Chat.Type == models.ChatTypePrivate)
			if err != nil {
				return err
			}
			buttons = append(buttons, button)
		}
		if len(buttons) > 0 {
			m.Buttons = append(m.Buttons, buttons)
		}
	}
	if total == 0 {
		return nil
	}
	return r.object("reply_markup", &m.wire.ReplyMarkup)
}

func (w wireButton) check(private bool) (Button, error) {
	b := Button{Label: w.Text, Style: w.Style}
	var why string
	switch {
	case w.Text == "":
		why = `can't parse inline keyboard button: Field "text" must be non-empty`
	case !slices.Contains([]string{"", "danger", "success", "primary"}, w.Style):
		why = "can't parse inline keyboard button: Invalid button style specified"
	case w.URL != "":
		b.URL = w.URL
		if !validLink(b.URL) {
			why = fmt.Sprintf("inline keyboard button URL '%s' is invalid: Wrong HTTP URL", b.URL)
		}
	case w.Data != "":
		b.Data = w.Data
		if len(b.Data) > maxCallbackData {
			why = "BUTTON_DATA_INVALID"
		}
	case w.WebApp != nil:
		b.WebApp = w.WebApp.URL
		switch {
		case !validLink(b.WebApp):
			why = fmt.Sprintf("inline keyboard button Web App URL '%s' is invalid: Wrong HTTP URL", b.WebApp)
		case !strings.HasPrefix(b.WebApp, "https://"):
			why = fmt.Sprintf("inline keyboard button Web App URL '%s' is invalid: Only HTTPS links are allowed", b.WebApp)
		case !private:
			why = "BUTTON_TYPE_INVALID"
		}
	case w.CopyText != nil:
		b.Copy = w.CopyText.Text
		if b.Copy == "" || utf8.RuneCountInString(b.Copy) > maxCopyText {
			why = "BUTTON_COPY_TEXT_INVALID"
		}
	case w.Disabled != nil:
	default:
		why = "can't parse inline keyboard button: Text buttons are unallowed in the inline keyboard"
	}
	if why != "" {
		return Button{}, badRequest(why)
	}
	return b, nil
}
