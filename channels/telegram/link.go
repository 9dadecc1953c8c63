package telegram

import (
	"strings"

	"conduit/conduit/store"
)

// LinkTo is the link that opens a group's topic for its members. Telegram has none for a topic of a private chat.
func LinkTo(at store.Address) string {
	group, isSupergroup := strings.CutPrefix(at.Chat, "-100")
	if at.Channel != Name || !isSupergroup || at.Thread == "" {
		return ""
	}
	return "https://t.me/c/" + group + "/" + at.Thread
}
