package tghtml_test

import (
	"fmt"
	"strings"
	"testing"
)

func words(n int) string { return strings.TrimSpace(strings.Repeat("word ", n)) }

func TestCutsAtTheLargestBoundary(t *testing.T) {
	const family = "👨\u200d👩\u200d👧"
	for name, c := range map[string]struct{ piece, between string }{
		"blocks":   {words(50) + "\n" + words(50) + ".", "\n\n"},
		"lines":    {words(20) + ".", "\n"},
		"words":    {"elephant", " "},
		"clusters": {family, ""},
		"flags":    {"🇳🇿", ""},
		"accents":  {"e\u0323\u0302\u0301\u0303\u0304\u0306", ""},
	} {
		t.Run(name, func(t *testing.T) {
			source := strings.Repeat(c.piece+c.between, 20000/len(c.piece)) + c.piece
			got := render(t, source)
			for i, m := range got {
				if rest := strings.ReplaceAll(m.Text+c.between, c.piece+c.between, ""); rest != "" {
					t.Errorf("part %d has a broken piece: %q", i, rest)
				}
				if i < len(got)-1 && units(m.Text) < 3000 {
					t.Errorf("part %d has only %d units", i, units(m.Text))
				}
			}
			if len(got) < 2 || joinShown(got, c.between) != source {
				t.Errorf("%d parts do not add up to the source", len(got))
			}
		})
	}
}

func TestBlockThatFitsAPartStaysWhole(t *testing.T) {
	code := strings.Repeat("line\n", 770) + "end"
	got := render(t, words(20)+"\n\n```\n"+code+"\n```")
	if len(got) != 2 || got[1].Text != code {
		t.Errorf("got %d parts, and not the code alone in the second", len(got))
	}
}

func TestFormattingReopensAfterACut(t *testing.T) {
	got := render(t, "> [**"+words(2000)+"**](https://a.io)")
	if len(got) != 3 {
		t.Fatalf("got %d parts, want 3", len(got))
	}
	for i, m := range got {
		if want := `<blockquote><a href="https://a.io"><b>` + m.Text + "</b></a></blockquote>"; m.HTML != want {
			t.Errorf("part %d is %.100q", i, m.HTML)
		}
	}
}

func TestHeadingStaysWithWhatFollows(t *testing.T) {
	for _, after := range []string{words(100), words(2000), strings.Repeat("x", 5000), "```\n" + strings.Repeat("x\n", 3000)} {
		for n := 765; n < 785; n++ {
			for _, before := range []string{words(n), ""} {
				for _, m := range render(t, before+"\n\n# The title\n\n## Sub\n\n"+after) {
					if strings.Contains(m.Text, "The") && !strings.Contains(m.Text, "The title\n\nSub\n\n") {
						t.Fatalf("after %d bytes and before %.10q, a part ends in a heading", len(before), after)
					}
				}
			}
		}
	}
}

func TestLimitsThatOnlyTheRenderedFormMeets(t *testing.T) {
	for name, c := range map[string]struct {
		piece, shown string
		times        int
	}{
		"entities":          {"**a** ", "a", 300},
		"styles about code": {"***~~a `b` c~~*** ", "a b c", 100},
		"link targets":      {"[a](https://a.io/" + strings.Repeat("é", 400) + ") ", "a", 40},
		"escaped bytes":     {"&", "&", 9000},
		"astral characters": {"🙂", "🙂", 2000},
		"rules":             {"***\n", "──────────", 500},
		"quoted lines":      {"> a\n", "a", 1500},
	} {
		t.Run(name, func(t *testing.T) {
			got := render(t, strings.Repeat(c.piece, c.times))
			if n := strings.Count(joinShown(got, " "), c.shown); n != c.times || len(got) < 2 {
				t.Errorf("%d parts show %d pieces of %d", len(got), n, c.times)
			}
		})
	}
}

func TestFencedContentIsExact(t *testing.T) {
	var lines []string
	for i := range 600 {
		lines = append(lines, fmt.Sprintf("%*secho \"**%d**\" `a` \\* &amp; <b> [a](b) | 🙂", i%9, "", i), "```", "", "")
	}
	for between, code := range map[string]string{
		"\n": strings.Join(lines, "\n") + "\nend",
		"":   strings.Repeat("rm -rf  ./a ", 1000) + "end", // cut inside the line
	} {
		got := render(t, "````sh\n"+code+"\n````")
		if len(got) < 2 || joinShown(got, between) != code {
			t.Errorf("%d parts joined by %q do not add up to the code", len(got), between)
		}
		for i, m := range got {
			if len(m.Entities) != 1 || m.Entities[0].Language != "sh" || m.Entities[0].Length != units(m.Text) {
				t.Errorf("part %d is not one block of shell code: %+v", i, m.Entities)
			}
		}
	}
}

func TestWideTableIsCutBetweenRecords(t *testing.T) {
	got := render(t, "| name | about |\n|-|-|\n"+strings.Repeat("| a | "+words(12)+" |\n", 200))
	record := "name: a\nabout: " + words(12) + "\n\n"
	if len(got) < 2 || joinShown(got, "\n\n")+"\n\n" != strings.Repeat(record, 200) {
		t.Errorf("%d parts do not add up to 200 whole records", len(got))
	}
}
