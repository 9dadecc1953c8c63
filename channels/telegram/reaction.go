package telegram

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-telegram/bot/models"

	"conduit/conduit"
)

// react hands on what the owner has added to their reactions. Taking one back says nothing.
func (c *Channel) react(origin conduit.Origin, m *models.Message, r *models.MessageReactionUpdated) error {
	before := emojiOf(r.OldReaction)
	added := slices.DeleteFunc(emojiOf(r.NewReaction), func(emoji string) bool { return slices.Contains(before, emoji) })
	if len(added) == 0 || hasMoved(m, origin) {
		return nil
	}
	emoji := strings.Join(added, " ")
	origin.Keys = []string{fmt.Sprint(c.key(m), ":reaction:", r.Date, ":", emoji)}
	return c.router.React(conduit.Reaction{Origin: origin, Message: strconv.Itoa(m.ID), Emoji: emoji, SentAt: time.Unix(int64(r.Date), 0)})
}

// emojiOf leaves out custom and paid reactions, of which an update does not say what they show.
func emojiOf(reactions []models.ReactionType) (emoji []string) {
	for _, reaction := range reactions {
		if reaction.ReactionTypeEmoji != nil {
			emoji = append(emoji, reaction.ReactionTypeEmoji.Emoji)
		}
	}
	return emoji
}
