package telegram

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-telegram/bot/models"
)

func TestARichMessageBecomesMarkdown(t *testing.T) {
	paragraph := func(text string) string { return `{"type":"paragraph","text":` + text + `}` }
	for blocks, want := range map[string]string{
		`{"type":"heading","size":2,"text":"Plan"},{"type":"divider"},{"type":"anchor","name":"x"},{"type":"footer","text":"end"}`: "## Plan\n\n---\n\nend",

		paragraph(`["wipe ",{"type":"strikethrough","text":[{"type":"bold","text":"all"}," backups "]},{"type":"code","text":"a_b"}]`): "wipe ~~**all** backups~~ `a_b`",

		paragraph(`[{"type":"url","text":"site","url":"https://a.invalid"}," ",{"type":"url","text":"b.invalid","url":"b.invalid"}]`): "[site](https://a.invalid) b.invalid",

		paragraph(`["10",{"type":"superscript","text":"6"},{"type":"custom_emoji","custom_emoji_id":"5","alternative_text":"🙂"}]`): "10<sup>6</sup>🙂",

		paragraph(`{"type":"mention","text":"@ann","username":"ann"}`): "@ann",

		paragraph(`{"type":"mathematical_expression","expression":"x^2"}`) + `,{"type":"mathematical_expression","expression":"y"}`: "$x^2$\n\n$$y$$",

		`{"type":"pre","language":"md","text":"` + "```" + `"}`: "``````md\n```\n``````",

		`{"type":"list","items":[{"label":"3.","blocks":[` + paragraph(`"pack"`) + `,{"type":"list","items":[
			{"label":"•","has_checkbox":true,"is_checked":true,"blocks":[` + paragraph(`"tent"`) + `]},
			{"label":"•","has_checkbox":true,"blocks":[` + paragraph(`"pegs"`) + `]}]}]}]}`: "3. pack\n   \n   - [x] tent\n   - [ ] pegs",

		`{"type":"table","caption":"Prices","cells":[[{"text":"Plan","align":"left"},{"text":"Cost","colspan":2}],
			[{"text":"a|b","rowspan":2},{"align":"left","valign":"top"},{"text":"1"}],[{"text":"2"},{"text":"3"}]]}`: "Prices\n\n" +
			"| Plan | Cost |  |\n| --- | --- | --- |\n| a\\|b |  | 1 |\n|  | 2 | 3 |",

		`{"type":"table","cells":[]}`: "",

		`{"type":"expandable_blockquote","text":"old shape","credit":"Ann"}`:       "> old shape\n> \n> Ann",
		`{"type":"expandable_blockquote","blocks":[` + paragraph(`"new"`) + `]}`:   "> new",
		`{"type":"details","summary":"More","blocks":[` + paragraph(`"in"`) + `]}`: "More\n\nin",

		`{"type":"buttons","buttons":[{"text":"Pay","url":"https://a.invalid"}]}`:                          "[button: Pay](https://a.invalid)",
		`{"type":"map","location":{"latitude":1.5,"longitude":2},"caption":{"text":"Here","credit":"Me"}}`: "[a map: latitude 1.5, longitude 2]\n\nHere\n\nMe",

		`{"type":"yet_to_come","note_id":"7","rows":[["a"],[{"type":"strikethrough","text":"b"}]],"title":["Ti",{"type":"glow","text":"tle"}],"size":3}`: "Title\n\na\n\n~~b~~",
	} {
		m := decodeUpdate([]byte(`{"update_id":1,"message":{"rich_message":{"blocks":[` + blocks + `]}}}`)).Message
		if m.Text != want || m.RichMessage == nil {
			t.Errorf("%s\nbecame %q\n   not %q", blocks, m.Text, want)
		}
	}
}

// TestEveryServiceMessageIsKnownForOne goes by the order in which the library lists a message's fields.
func TestEveryServiceMessageIsKnownForOne(t *testing.T) {
	var names []string
	for field := range reflect.TypeFor[models.Message]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	first, last := slices.Index(names, "new_chat_members"), slices.Index(names, "poll_option_deleted")
	others := []string{"invoice", "giveaway", "giveaway_winners", "new_chat_members", "migrate_to_chat_id", "forum_topic_created", "forum_topic_edited"}
	for i, name := range names {
		want := first <= i && i <= last && !slices.Contains(others, name)
		if got := isNeedlessService(object{name: true}); got != want {
			t.Errorf("a message with %s is dropped: %t", name, got)
		}
	}
	if isNeedlessService(object{"text": "hello", "auto_translated": true}) {
		t.Error("a new field has cost a message its text")
	}
}
