package views

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	freshFor  = time.Hour // from when the Mini App was opened
	clockSkew = 5 * time.Minute
)

// signedByOwner checks the initData with which Telegram launched a Mini App.
func (vs *Views) signedByOwner(initData string) bool {
	home, paired := vs.Outbox.Home()
	user, signedAt, ok := readInitData(initData, vs.options.BotToken)
	age := vs.now().Sub(signedAt)
	// A private chat has its user's id.
	return ok && paired && vs.hasPages(home) && home.Chat == strconv.FormatInt(user, 10) && age < freshFor && age > -clockSkew
}

func readInitData(initData, token string) (user int64, signedAt time.Time, ok bool) {
	fields, err := url.ParseQuery(initData)
	if err != nil || token == "" {
		return 0, signedAt, false
	}
	var pairs []string
	for key, values := range fields {
		if len(values) != 1 {
			return 0, signedAt, false
		}
		if key != "hash" {
			pairs = append(pairs, key+"="+values[0])
		}
	}
	slices.Sort(pairs)
	given, err := hex.DecodeString(fields.Get("hash"))
	if err != nil || !hmac.Equal(given, sign(sign([]byte("WebAppData"), token), strings.Join(pairs, "\n"))) {
		return 0, signedAt, false
	}
	var who struct {
		ID int64 `json:"id"`
	}
	seconds, err := strconv.ParseInt(fields.Get("auth_date"), 10, 64)
	ok = err == nil && json.Unmarshal([]byte(fields.Get("user")), &who) == nil
	return who.ID, time.Unix(seconds, 0), ok
}

func sign(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
