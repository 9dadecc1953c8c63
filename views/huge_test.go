package views

import (
	"strings"
	"testing"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// hugeShape is a way to fill an answer. Each unit has the word "zebra" once.
type hugeShape struct{ name, start, unit string }

var hugeShapes = []hugeShape{
	{"table", "| a | b | c |\n|---|---|---|\n", "| one | two | zebra |\n"},
	{"list", "", "- a zebra\n"},
	{"paragraph", "", "a `zebra` "},
	{"code", "```go\n", "x := zebra\n"},
	{"diff", "```diff\n", "+a zebra\n"},
	{"quotes", "", "> > > > zebra\n\n"},
	{"footnotes", "[^1]: A note.\n\n", "zebra[^1]\n\n"},
}

func (s hugeShape) text(size int) string { return s.start + strings.Repeat(s.unit, size/len(s.unit)) }

func TestAHugeReplysFileHasEveryWord(t *testing.T) {
	for _, shape := range hugeShapes {
		t.Run(shape.name, func(t *testing.T) {
			text := shape.text(1 << 20)
			got := newRig(t).reply(text)
			file := string(got[len(got)-1].File.Data)
			// A page may repeat the first words as its title.
			if shown, written := strings.Count(file, "zebra"), strings.Count(text, "zebra"); shown < written || strings.Contains(file, "conduit-reference") {
				t.Errorf("the file has %d of %d words, or a mark that was to be a link", shown, written)
			}
		})
	}
}

// BenchmarkHugeReply reports the bytes allocated while a 2 MB reply is cut, stored and made a file.
func BenchmarkHugeReply(b *testing.B) {
	for _, shape := range hugeShapes {
		b.Run(shape.name, func(b *testing.B) {
			g := newRig(b)
			m := outbox.Message{Text: md.Markdown(shape.text(2_000_000))}
			b.ReportAllocs()
			for b.Loop() {
				g.must(g.DB.Update(func(tx *store.Tx) error {
					_, err := g.present(tx, private, m)
					return err
				}))
			}
		})
	}
}
