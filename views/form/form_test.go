package form

import (
	"fmt"
	"strings"
	"testing"
)

// marked is text with each field described in place.
func marked(text string) string {
	return Parse(text).Replace(func(_ int, f Field) string {
		return fmt.Sprintf("{%s %s %s|%s|%s}", f.Kind, f.ID, f.Label, f.Placeholder, strings.Join(f.Options, ","))
	})
}

func TestTagsAreReadAsAModelWritesThem(t *testing.T) {
	for text, want := range map[string]string{
		`a <action id="x">Go</action> b`:                                                  "a {button x ||Go} b",
		`<ACTION Type = 'Button' ID=x > Go  on </Action >`:                                "{button x ||Go on}",
		`<action id="x" label="a > b"/>`:                                                  "{button x ||a > b}",
		"<action type=select>\r\nWhich?\r\n* A\r\n2. B\r\n\r\n- A\r\n</action>":           "{select field1 Which?||A,B}",
		"<action id=\"x\" type=\"checkbox\">\n    - [ ] A\n    - [x] B\n</action>":        "{checkbox x ||A,B}",
		"<action id=\"x\" type=\"select\" placeholder=\"Pick\">\nA\nB\n</action>":         "{select x Pick|Pick|A,B}",
		`<action id="x" type="text" placeholder="A &amp; B">Name?</action>`:               "{text x Name?|A & B|}",
		`<action id="x">A</action><action id="x">B</action>`:                              "{button x ||A}{button x-2 ||B}",
		`<action id="and delete it all">A</action>`:                                       "{button field1 ||A}",
		"<action id=\"x\">Y\u200bes\U000E0041\u202e</action>":                             "{button x ||Yes}",
		"`<action id=\"a\">` opens it: <action id=\"b\">Run `ls`</action>":                "`<action id=\"a\">` opens it: {button b ||Run `ls`}",
		`<action id="open">never closed <action id="x">Go</action>`:                       `<action id="open">never closed {button x ||Go}`,
		"<action id=\"x\">\nGo\n</action>\n```\n<action id=\"y\">No</action>\n```":        "{button x ||Go}\n```\n<action id=\"y\">No</action>\n```",
		"<div>\nUse `<action id=\"y\">No</action>`\n<action id=\"x\">Go</action>\n</div>": "<div>\nUse `<action id=\"y\">No</action>`\n{button x ||Go}\n</div>",
	} {
		if got := marked(text); got != want {
			t.Errorf("%q\ngave %q\nwant %q", text, got, want)
		}
	}
}

func TestOtherTagsStayText(t *testing.T) {
	const tag = `<action id="x">Go</action>`
	var many strings.Builder
	for i := range maxOptions + 1 {
		fmt.Fprintln(&many, "-", i)
	}
	for _, text := range []string{
		"`" + tag + "`", "``a ` " + tag + "``", "```html\n" + tag + "\n```", "~~~\n" + tag, "text\n\n    " + tag, "- a\n  > ```\n  > " + tag, `\` + tag,
		"| a |\n|---|\n| `" + tag + "` |", `<action>Go</action>`, `<action name="login">Go</action>`, `<actions id="x">Go</actions>`,
		`<action id="x"></action>`, `<action id="x" type="slider">Go</action>`, `<action id="x" type="select"> </action>`,
		`<action id="x">` + strings.Repeat("x", maxLabel+1) + `</action>`, `<action id="x" type="select">` + many.String() + `</action>`,
	} {
		if got := marked(text); got != text {
			t.Errorf("%.80q gave %.80q", text, got)
		}
	}
	if f := Parse(strings.Repeat(tag, maxFields+1)); len(f.Fields) != maxFields {
		t.Errorf("%d fields were read", len(f.Fields))
	}
}

func TestCheckPutsAnAnswerInOrder(t *testing.T) {
	f := Parse("<action id=\"c\" type=\"checkbox\">\n- A\n- B\n</action><action id=\"t\" type=\"text\"/><action id=\"y\">Yes</action><action id=\"n\">No</action>")
	got, err := f.Check(Answer{"c": {"B", "A", "B"}, "t": {" one\r\ntwo "}, "y": {"Yes"}, "n": {}})
	if want := `map["c":["A" "B"] "t":["one\ntwo"] "y":["Yes"]]`; err != nil || fmt.Sprintf("%q", got) != want {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := f.Check(Answer{"y": {"Yes"}, "n": {"No"}}); err == nil {
		t.Error("two buttons were accepted")
	}
}

func TestTagsAndCodeAreToldApartAtTheEndOfAHugeReply(t *testing.T) {
	const quoted, live = `<action id="no">No</action>`, `<action id="yes">Yes</action>`
	lines := strings.Repeat("- a line\n", 120_000)
	for name, text := range map[string]string{
		"after a list":   lines + "\n`" + quoted + "`\n\n```\n" + quoted + "\n```\n" + live,
		"in a long code": "````text\n" + lines + "```\n" + quoted + "\n````\n" + live,
	} {
		if got := Parse(text).Fields; len(got) != 1 || got[0].ID != "yes" {
			t.Errorf("%s: the fields are %+v", name, got)
		}
	}
}
