package cairn

import (
	"strings"
	"testing"
)

const block = `[cm]: # '{"e":[{"t":"fact","to":"SECRET","c":"it's SECRET"}],"ok":true,"ctx":"s","kw":["k"]}'`

func TestHideTakesOutEachKindOfBlock(t *testing.T) {
	for text, want := range map[string]string{
		"Hi.\n\n" + block:          "Hi.",
		"Hi.\r\n" + block + "\r\n": "Hi.",
		"Hi. " + block:             "Hi.",
		block + "\nHi.":            "Hi.",
		"A\n[cairn-memory]: # '{\"c\":\"the dogs'\nSECRET\"}'\nB":        "A\n\nB",
		"A\n[cm]: # '{\"broken\n\nB":                                     "A\n\n\nB",
		"A\n[cn]: # 'fact/x: SECRET'\nB\n[cairn-note]: # 'SECRET'":       "A\n\nB",
		"A\n<memory>\n- type: fact\n\n- content: `x`\n</memory>\nB":      "A\n\nB",
		"A\n<memory>\nSECRET":                                            "A",
		"A <memory>SECRET</memory> B <memory>\n- type: fact":             "A  B",
		"A <memory_note>SECRET</memory_note>B":                           "A B",
		"<cairn_context query=\"q\">\nSECRET\n</cairn_context>\nA":       "A",
		"Use <memory> here.\n<memory>SECRET</memory>":                    "Use <memory> here.",
		"```go\nx := 1\n```\n" + block:                                   "```go\nx := 1\n```",
		"```go\nnever closed\n" + block:                                  "```go\nnever closed",
		"```xml\n<memory>512</memory>\n```\n<memory>SECRET</memory>\nOK": "```xml\n<memory>512</memory>\n```\n\nOK",
	} {
		if got := hide(text); got != want {
			t.Errorf("%q became %q, not %q", text, got, want)
		}
	}
}

func TestHideLeavesOrdinaryTextAlone(t *testing.T) {
	for _, text := range []string{
		"Add #include <memory> and rebuild.\n", "Set `<memory>512</memory>` there.", "~~~\n" + block + "\n~~~",
		"See [China][cn].\n\n[cn]: https://example.cn", "Height [cm]: 180", "a < b [1]", "<memory_notes>",
	} {
		if got := hide(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestHideShowsNoPartOfABlockThatIsBeingWritten(t *testing.T) {
	for _, ending := range []string{block, "<memory>\n- type: fact\n</memory>", "<memory_note>x</memory_note>", "<cairn_context a=\"b\">x</cairn_context>"} {
		for i := 2; i <= len(ending); i++ {
			if got := hide("Hi.\n" + ending[:i]); got != "Hi." {
				t.Errorf("%q shows as %q", ending[:i], got)
			}
		}
	}
}

func BenchmarkHide(b *testing.B) {
	for name, piece := range map[string]string{"prose": "A line with a [link](x) and `code`.\n", "tags": "x <memory> ", "fences": "~~~ x [\n"} {
		b.Run(name, func(b *testing.B) {
			text := strings.Repeat(piece, 100_000/len(piece)) + block
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				hide(text)
			}
		})
	}
}
