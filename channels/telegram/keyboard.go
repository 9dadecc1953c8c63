package telegram

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-telegram/bot/models"

	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// maxCopyText is the most characters that a button can copy.
const maxCopyText = 256

// keyboard is an untyped nil for none: Telegram refuses null and an empty keyboard alike.
func keyboard(d outbox.Delivery) models.ReplyMarkup {
	if d.Part.WantsReply {
		return &models.ForceReply{ForceReply: true}
	}
	buttons := withoutButtons(d.Part.Buttons, func(b store.Button) bool { return utf8.RuneCountInString(b.Copy) > maxCopyText })
	if len(buttons) == 0 {
		return nil
	}
	rows := make([][]models.InlineKeyboardButton, len(buttons))
	for i, row := range buttons {
		for _, b := range row {
			rows[i] = append(rows[i], inlineButton(b, d.To))
		}
	}
	return &models.InlineKeyboardMarkup{InlineKeyboard: rows}
}

func inlineButton(b store.Button, chat store.Address) models.InlineKeyboardButton {
	button := models.InlineKeyboardButton{Text: b.Label, Style: string(b.Style), CallbackData: b.Data}
	switch {
	case b.Copy != "":
		button.CopyText = &models.CopyTextButton{Text: b.Copy}
	case b.App && strings.HasPrefix(b.URL, "https://") && !isGroup(chat): // Mini Apps need HTTPS and a private chat
		button.WebApp = &models.WebAppInfo{URL: b.URL}
	default:
		button.URL = b.URL
	}
	return button
}

// withoutButtons is a copy of a keyboard less some buttons, and less any row that they leave empty.
func withoutButtons(rows [][]store.Button, unwanted func(store.Button) bool) (kept [][]store.Button) {
	for _, row := range rows {
		row = slices.DeleteFunc(slices.Clone(row), unwanted)
		if len(row) > 0 {
			kept = append(kept, row)
		}
	}
	return kept
}
