package telegramtest_test

import (
	"strings"
	"testing"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	tg "conduit/channels/telegram/telegramtest"
)

func TestAStyleOrATextToCopyIsChecked(t *testing.T) {
	_, b := start(t)
	for _, c := range []struct {
		button models.InlineKeyboardButton
		want   string
	}{
		{models.InlineKeyboardButton{Text: "a", CallbackData: "a", Style: "green"}, "button style"},
		{models.InlineKeyboardButton{Text: "a", CopyText: &models.CopyTextButton{}}, "BUTTON_COPY_TEXT_INVALID"},
		{models.InlineKeyboardButton{Text: "a", CopyText: &models.CopyTextButton{Text: strings.Repeat("a", 257)}}, "BUTTON_COPY_TEXT_INVALID"},
	} {
		_, err := b.SendMessage(t.Context(), &bot.SendMessageParams{ChatID: tg.Owner, Text: "text", ReplyMarkup: keyboard(c.button)})
		wantError(t, err, c.want)
	}
}

func TestAWebPDocumentIsSniffedIntoASticker(t *testing.T) {
	_, b := start(t)
	webp := &models.InputFileUpload{Filename: "logo.webp", Data: strings.NewReader("RIFF\x1a\x00\x00\x00WEBPVP8L")}
	m, err := b.SendDocument(t.Context(), &bot.SendDocumentParams{ChatID: tg.Owner, Document: webp})
	check(t, err)
	if m.Sticker == nil || m.Document != nil {
		t.Errorf("it came as %+v", m)
	}
}
