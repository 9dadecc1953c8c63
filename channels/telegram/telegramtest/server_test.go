package telegramtest_test

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	tg "conduit/channels/telegram/telegramtest"
)

func start(t *testing.T) (*tg.Server, *bot.Bot) {
	t.Helper()
	s := tg.New(t)
	b, err := bot.New(tg.Token, bot.WithServerURL(s.URL))
	if err != nil {
		t.Fatal(err)
	}
	return s, b
}

// call posts JSON, as a hand-written poller does.
func call(t *testing.T, s *tg.Server, method string, params map[string]any) (result json.RawMessage, refusal string) {
	body, _ := json.Marshal(params)
	response, err := http.Post(s.URL+"/bot"+tg.Token+"/"+method, "application/json", bytes.NewReader(body))
	if err != nil {
		return nil, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		Result      json.RawMessage
		Description string
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		t.Error(err)
	}
	return answer.Result, answer.Description
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func keyboard(buttons ...models.InlineKeyboardButton) *models.InlineKeyboardMarkup {
	return &models.InlineKeyboardMarkup{InlineKeyboard: [][]models.InlineKeyboardButton{buttons}}
}

func TestCardIsSentTappedEditedAndDeleted(t *testing.T) {
	s, b := start(t)
	asked := s.Say("run it", tg.InChat(tg.Forum), tg.InTopic(7))
	_, err := b.SendMessage(t.Context(), &bot.SendMessageParams{
		ChatID: tg.Forum, MessageThreadID: 7, Text: "<b>Run?</b>", ParseMode: models.ParseModeHTML, DisableNotification: true,
		ReplyParameters: &models.ReplyParameters{MessageID: asked.ID},
		ReplyMarkup:     keyboard(models.InlineKeyboardButton{Text: "✅ Allow", CallbackData: "yes"}),
	})
	check(t, err)
	card := s.WaitButton("Allow")
	if card.Text != "Run?" || card.HTML != "<b>Run?</b>" || card.Topic != 7 || !card.Silent || card.ReplyTo != asked.ID || !card.LinkPreview {
		t.Errorf("the card is %#v", card)
	}

	tap := s.Tap(card, "Allow")
	query := poll(t, s, tap.Update)[0].CallbackQuery
	if query.Data != "yes" || query.From.ID != tg.Owner || query.Message.Message.ID != card.ID {
		t.Errorf("the press is %+v", query)
	}
	answer := &bot.AnswerCallbackQueryParams{CallbackQueryID: query.ID, Text: "Allowed"}
	_, err = b.AnswerCallbackQuery(t.Context(), answer)
	check(t, err)
	if toast := tap.Toast(); toast != "Allowed" {
		t.Errorf("the toast is %q", toast)
	}
	_, err = b.AnswerCallbackQuery(t.Context(), answer)
	wantError(t, err, "query is too old")

	edit := &bot.EditMessageTextParams{ChatID: tg.Forum, MessageID: card.ID, Text: "Done"}
	_, err = b.EditMessageText(t.Context(), edit)
	check(t, err)
	if now := s.Latest(card); now.Text != "Done" || now.Buttons != nil || card.Buttons == nil {
		t.Errorf("%v became %v", card, now)
	}
	_, err = b.EditMessageText(t.Context(), edit)
	wantError(t, err, "message is not modified")

	_, err = b.DeleteMessage(t.Context(), &bot.DeleteMessageParams{ChatID: tg.Forum, MessageID: card.ID})
	check(t, err)
	if shown := s.Shown(tg.Forum); len(shown) > 0 {
		t.Errorf("the chat still shows %v", shown)
	}
}

func TestKeyboardsAreChecked(t *testing.T) {
	_, b := start(t)
	type button = models.InlineKeyboardButton
	for want, markup := range map[string]*models.InlineKeyboardMarkup{
		"object expected as reply markup": nil,
		"must be of type Array":           {},
		"Text buttons are unallowed":      keyboard(button{Text: "a"}),
		"BUTTON_DATA_INVALID":             keyboard(button{Text: "a", CallbackData: strings.Repeat("é", 33)}),
		"Wrong HTTP URL":                  keyboard(button{Text: "a", URL: "http://localhost:8099/"}),
		"Only HTTPS links":                keyboard(button{Text: "a", WebApp: &models.WebAppInfo{URL: "http://a.io"}}),
		"BUTTON_TYPE_INVALID":             keyboard(button{Text: "a", WebApp: &models.WebAppInfo{URL: "https://a.io"}}),
		"reply markup is too long":        keyboard(slices.Repeat([]button{{Text: "a", CallbackData: "a"}}, 13)...),
	} {
		_, err := b.SendMessage(t.Context(), &bot.SendMessageParams{ChatID: tg.Group, Text: "a", ReplyMarkup: markup})
		wantError(t, err, want)
	}
}

func TestCallsAreChecked(t *testing.T) {
	s := tg.New(t)
	mine := s.Say("hello").ID
	s.DeleteTopic(tg.Forum, 7)
	type p = map[string]any
	react := func(emoji string) p {
		return p{"chat_id": tg.Owner, "message_id": mine, "reaction": []p{{"type": "emoji", "emoji": emoji}}}
	}
	for _, c := range []struct {
		method string
		params p
		want   string // "" for success
	}{
		{"sendTelegram", nil, "method not found"},
		{"sendMessage", p{"chat_id": 42, "text": "a"}, "chat not found"},
		{"sendMessage", p{"chat_id": tg.Stranger, "text": "a"}, "can't initiate conversation"},
		{"sendMessage", p{"chat_id": tg.Forum, "text": "a", "message_thread_id": 1}, "message thread not found"},
		{"sendMessage", p{"chat_id": tg.Forum, "text": "a", "message_thread_id": 7}, "message thread not found"},
		{"sendMessage", p{"chat_id": tg.Supergroup, "text": "a", "message_thread_id": 7}, ""},
		{"sendMessage", p{"chat_id": tg.Owner, "text": "a", "reply_parameters": p{"message_id": 99}}, "to be replied not found"},
		{"sendChatAction", p{"chat_id": tg.Forum, "action": "typing", "message_thread_id": 1}, ""},
		{"sendChatAction", p{"chat_id": tg.Owner, "action": "thinking"}, "wrong parameter action"},
		{"editMessageText", p{"chat_id": tg.Owner, "message_id": mine, "text": "a"}, "message can't be edited"},
		{"editMessageReplyMarkup", p{"chat_id": tg.Owner, "message_id": 99}, "message to edit not found"},
		{"setMessageReaction", react("👀"), ""},
		{"setMessageReaction", react("✅"), "REACTION_INVALID"},
		{"setMyCommands", p{"commands": []p{{"command": "new", "description": "a"}}}, ""},
		{"setMyCommands", p{"commands": []p{{"command": "new-chat", "description": "a"}}}, "BOT_COMMAND_INVALID"},
		{"getFile", p{"file_id": "a"}, "invalid file_id"},
	} {
		if _, got := call(t, s, c.method, c.params); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s %v gave %q, want %q", c.method, c.params, got, c.want)
		}
	}
	_, err := bot.New("1:wrong", bot.WithServerURL(s.URL))
	wantError(t, err, "Unauthorized")
}

func TestFormsAreAccepted(t *testing.T) {
	s := tg.New(t)
	response, err := http.PostForm(s.URL+"/bot"+tg.Token+"/sendmessage?chat_id=5000000001", url.Values{"text": {"a&b"}})
	check(t, err)
	check(t, response.Body.Close())
	if shown := s.Shown(tg.Owner); len(shown) != 1 || shown[0].Text != "a&b" {
		t.Error(s.Transcript())
	}
}

func TestUploads(t *testing.T) {
	s, b := start(t)
	upload := func(data []byte) models.InputFile {
		return &models.InputFileUpload{Filename: "a.txt", Data: bytes.NewReader(data)}
	}
	sent, err := b.SendDocument(t.Context(), &bot.SendDocumentParams{ChatID: tg.Owner, Document: upload([]byte("abc")), Caption: "one"})
	check(t, err)
	_, err = b.EditMessageText(t.Context(), &bot.EditMessageTextParams{ChatID: tg.Owner, MessageID: sent.ID, Text: "two"})
	wantError(t, err, "there is no text in the message to edit")
	_, err = b.EditMessageCaption(t.Context(), &bot.EditMessageCaptionParams{ChatID: tg.Owner, MessageID: sent.ID, Caption: "two"})
	check(t, err)
	if f := s.WaitText("two").File; f.Name != "a.txt" || string(f.Data) != "abc" {
		t.Errorf("the file is %+v", f)
	}
	_, err = b.SendDocument(t.Context(), &bot.SendDocumentParams{ChatID: tg.Owner, Document: upload(nil)})
	wantError(t, err, "file must be non-empty")

	sendPicture := func(width int, caption string) error {
		var picture bytes.Buffer
		check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, width, 1))))
		_, err := b.SendPhoto(t.Context(), &bot.SendPhotoParams{ChatID: tg.Owner, Photo: upload(picture.Bytes()), Caption: caption})
		return err
	}
	check(t, sendPicture(20, ""))
	wantError(t, sendPicture(21, ""), "PHOTO_INVALID_DIMENSIONS")
	wantError(t, sendPicture(1, strings.Repeat("a", 1025)), "caption is too long")
}

func TestDownloads(t *testing.T) {
	s, b := start(t)
	s.Say("look", tg.Photo([]byte("picture")), tg.Album("1"), tg.Forwarded("Someone"))
	s.Say("", tg.Document("big.zip", make([]byte, 20<<20+1)))
	updates := poll(t, s, 0)
	photo := updates[0].Message
	if photo.Caption != "look" || photo.Text != "" || photo.MediaGroupID != "1" || photo.ForwardOrigin == nil {
		t.Errorf("the message is %+v", photo)
	}

	file, err := b.GetFile(t.Context(), &bot.GetFileParams{FileID: photo.Photo[len(photo.Photo)-1].FileID})
	check(t, err)
	response, err := http.Get(b.FileDownloadLink(file))
	check(t, err)
	defer func() { _ = response.Body.Close() }()
	if data, _ := io.ReadAll(response.Body); string(data) != "picture" {
		t.Errorf("downloaded %q", data)
	}
	_, err = b.GetFile(t.Context(), &bot.GetFileParams{FileID: updates[1].Message.Document.FileID})
	wantError(t, err, "file is too big")
}
