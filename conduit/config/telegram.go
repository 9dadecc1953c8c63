package config

import (
	"errors"
	"math"

	"conduit/conduit/lazy"
)

// Telegram is the [telegram] table.
type Telegram struct {
	Token   string // empty until set up
	OwnerID int64  // zero until paired
	APIURL  string // with no final slash
}

func (t *Telegram) table() table {
	return table{name: "telegram", settings: []setting{{
		key:      "token",
		variable: "TELEGRAM_BOT_TOKEN",
		help:     "The bot's token, from @BotFather. `conduit setup` fills it in.",
		secret:   true,
		value: value{
			expected: "the token from @BotFather: digits, a colon, then about 35 letters and digits",
			parse: func(text string) (err error) {
				if t.Token, err = ExtractToken(text); errors.Is(err, errNoToken) {
					return errUnexpected
				}
				return err
			},
			canonical: func() string { return t.Token },
		},
	}, {
		key:      "owner_id",
		variable: "TELEGRAM_OWNER_ID",
		help:     "The one Telegram user who may talk to the bot. Pairing fills it in.",
		value:    positive(&t.OwnerID, math.MaxInt64, "your Telegram user id, a positive number (not a @username or a group's id)"),
	}, {
		key:      "api_url",
		variable: "TELEGRAM_API_URL",
		help:     "The Bot API server. Change it only if you host your own.",
		fallback: "https://api.telegram.org",
		value:    baseURL(&t.APIURL),
	}}}
}

var (
	tokenPattern = lazy.Regexp(`\d{5,}:[A-Za-z0-9_-]{30,}`)
	errNoToken   = errors.New("no bot token found: copy it, or the whole message, from @BotFather (it is digits, a colon, then about 35 letters and digits)")
)

// ExtractToken finds the bot token in pasted text, such as a whole message from
// BotFather. Its error never quotes the text.
func ExtractToken(pasted string) (string, error) {
	tokens := tokenPattern().FindAllString(pasted, -1)
	if len(tokens) == 0 {
		return "", errNoToken
	}
	for _, other := range tokens[1:] {
		if other != tokens[0] {
			return "", errors.New("found more than one bot token: give only the newest")
		}
	}
	return tokens[0], nil
}
