package telegram

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/go-telegram/bot/models"
)

func TestFormattingIsWrittenBackIntoTheText(t *testing.T) {
	type entities = []models.MessageEntity
	at := func(kind models.MessageEntityType, offset, length int) models.MessageEntity {
		return models.MessageEntity{Type: kind, Offset: offset, Length: length, URL: "https://example.invalid", Language: "go", UnixTime: 1800000000}
	}
	for _, c := range []struct {
		text     string
		entities entities
		want     string
	}{
		{"wipe logs backups tmp", entities{at("strikethrough", 10, 7)}, "wipe logs ~~backups~~ tmp"},
		{"😀 a b c", entities{at("strikethrough", 4, 3)}, "😀 a ~~b~~ c"},
		{"keep\nold\n\nolder", entities{at("strikethrough", 5, 10)}, "keep\n~~old~~\n\n~~older~~"},
		{"do not ever go", entities{at("italic", 7, 4), at("bold", 3, 8)}, "do **not __ever__** go"},
		{"see old site", entities{at("strikethrough", 4, 8), at("text_link", 8, 4)}, "see ~~old [site](https://example.invalid)~~"},
		{"a b c", entities{at("underline", 0, 1), at("spoiler", 2, 1), at("code", 4, 1)}, "<u>a</u> ||b|| `c`"},
		{"run x", entities{at("pre", 4, 1)}, "run \n```go\nx\n```\n"},
		{"at noon", entities{at("date_time", 3, 4)}, "at noon (2027-01-15 08:00 UTC)"},
		{"he said\ndelete\nall\nis he right?", entities{at("bold", 8, 6), at("blockquote", 8, 11)}, "he said\n> **delete**\n> all\n\nis he right?"},
		{"a b c", entities{at("expandable_blockquote", 2, 1)}, "a \n> b\n\n c"},
		{"open pkg/init.py", entities{at("italic", 9, 4)}, "open pkg/__init__.py"},
		{"/file init.py", entities{at("bot_command", 0, 5), at("italic", 6, 4)}, "/file __init__.py"},
		{"/cd my app", entities{at("bot_command", 0, 3), at("bold", 4, 6)}, "/cd my app"},
		{"hunter2", entities{at("spoiler", 0, 7)}, "hunter2"},
		{"/clear", entities{at("bot_command", 0, 6), at("strikethrough", 0, 6)}, "~~/clear~~"},
		{"abc", entities{at("bold", 2, 5), at("bold", -1, 2), at("code", 1, 0), at("hashtag", 0, 1)}, "abc"},
	} {
		if got := markUp(c.text, c.entities); got != c.want {
			t.Errorf("%q became %q, not %q", c.text, got, c.want)
		}
	}
}

func TestNoMixOfStylesLosesOrReordersACharacter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "ü", "😀", " ", "\n", "/"}
	kinds := []models.MessageEntityType{"bold", "italic", "strikethrough", "spoiler", "code", "blockquote"}
	bare := strings.NewReplacer("*", "", "_", "", "~", "", "|", "", "`", "", ">", "", " ", "", "\n", "")
	for range 2000 {
		text, bounds := "", []int{0}
		for range 1 + random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
			bounds = append(bounds, len(utf16.Encode([]rune(text))))
		}
		var entities []models.MessageEntity
		for range random.IntN(5) {
			a, b := bounds[random.IntN(len(bounds))], bounds[random.IntN(len(bounds))]
			entities = append(entities, models.MessageEntity{Type: kinds[random.IntN(len(kinds))], Offset: min(a, b), Length: max(a, b) - min(a, b)})
		}
		if got := markUp(text, entities); bare.Replace(got) != bare.Replace(text) {
			t.Fatalf("%q with %+v became %q", text, entities, got)
		}
	}
}
