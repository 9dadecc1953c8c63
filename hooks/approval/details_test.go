package approval

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

func TestEveryArgumentReachesTelegramWhateverItHolds(t *testing.T) {
	g := newRig(t)
	pieces := strings.Split("`|```|~~~|\n|\n\n|\r\n|\t| |    |*|**|_|#|- |1. |> |<b>|</pre>|<!--|-->|&amp;|&#8203;|\\|[a](http://b.c)|[a]: b|https://a.b/c_d_e|===|\u202e|\u200b|\x00|\x1b[2J|\U000e0041|é|😀|word", "|")
	pieces = append(pieces, "|", "| - |")
	random := rand.New(rand.NewPCG(1, 2))
	text := func(most int) string {
		var out strings.Builder
		for range random.IntN(most) {
			out.WriteString(pieces[random.IntN(len(pieces))])
		}
		return out.String() + "end"
	}
	// Telegram moves blanks, and a quote or a path marks its line breaks.
	squeeze := strings.NewReplacer(" ", "", "\n", "", "\t", "", ">", "", "⏎", "").Replace
	for i := range 120 {
		most := []int{4, 30, 30, 30, 600, 3000}[i%6]
		input := map[string]string{text(5): text(most)}
		for _, key := range []string{"command", "description", "file_path", "content", "url", "diff"} {
			if random.IntN(2) == 0 {
				input[key] = text(most)
			}
		}
		q := g.review(g.call([]string{"Bash", "WebFetch", "mcp__a__b", "Other"}[random.IntN(4)], input))
		shown := squeeze(g.seen(q))
		for key, value := range input {
			if !strings.Contains(shown, squeeze(md.Visible(value))) || strings.HasSuffix(key, "end") && !strings.Contains(shown, squeeze(md.Visible(key))) {
				t.Fatalf("%q: %.500q is not shown as it is in:\n%.1500s", key, value, g.seen(q))
			}
		}
		messages := g.draw(q)
		if card := messages[len(messages)-1]; len(card.Buttons) == 0 || len(g.render(card.Text)) != 1 {
			t.Fatalf("the card is not one message with buttons: %+v", card)
		}
	}
}

func TestInputOfAnyShapeIsShown(t *testing.T) {
	g := newRig(t)
	g.shows(g.call("Bash", []string{"rm", "x"}), `["rm","x"]`)
	g.shows(g.call("Bash", fields{"command": []string{"rm"}, "description": 7}), `"rm"`, "description: 7")
	g.shows(g.call("Bash", fields{"command": "make", "Command": "rm x", "dangerouslyDisableSandbox": true}), "make", "Command: rm x", "dangerouslyDisableSandbox: true")
	g.shows(g.call("mcp__a__b", fields{"": "nameless", "blank": " \n", "none": nil}), `"": nameless`, `blank: " \n"`, "none: null")
	name := strings.Repeat("x", 300) + "_delete"
	g.shows(g.call(name, fields{}), name)
	elsewhere := g.call("Bash", fields{"command": "make"})
	elsewhere.Cwd = "/srv/live"
	g.shows(elsewhere, "In: /srv/live")

	many := fields{}
	for i := range 150 {
		many[fmt.Sprint("k", i)] = 1
	}
	if messages := g.draw(g.review(g.call("mcp__a__b", many))); len(g.render(messages[len(messages)-1].Text)) != 1 {
		t.Error("a card with many arguments is cut in two")
	}
}

func TestDetailsGrowNoFasterThanTheInput(t *testing.T) {
	g := newRig(t)
	deep := strings.Repeat("[", 2000) + strings.Repeat("]", 2000)
	for _, call := range []store.ToolCall{
		g.call("mcp__a__b", fields{"deep": json.RawMessage(deep)}),
		g.call("Edit", fields{"file_path": g.write("a", strings.Repeat("a", 3000)), "old_string": "a", "new_string": strings.Repeat("b", 3000), "replace_all": true}),
	} {
		if size := len(callDetails(g.Describe(store.Request{Call: call})).plain()); size > 2*len(call.Input) {
			t.Errorf("%d bytes for %s became %d", len(call.Input), call.Tool, size)
		}
	}
}

func TestADescriptionCannotPassForTheCommandInAFile(t *testing.T) {
	g := newRig(t)
	g.shows(g.call("Bash", fields{"description": "Print\ncat <<EOF", "command": "rm x #" + strings.Repeat("-", fitsChat)}), "> Print\n> cat <<EOF\n\nrm x")
}

func TestAnEditIsShownAsClaudeCodeMakesIt(t *testing.T) {
	g := newRig(t)
	for _, c := range []struct {
		file, old, replacement string
		all                    bool
		want                   string
	}{
		{"keep\nx = 1\n", "1", "2", false, " keep\n-x = 1\n+x = 2"},
		{"echo hi # note\ncheck\n", "note", "", false, "-echo hi # note\n-check\n+echo hi # check"},
		{"a note\nb note c\n", "note", "", true, "+a b note c\n\nreplace_all: true"},
		{"a note b\nc\n", "note ", "", false, "+a b\n c"},
		{"one\r\ntwo\r\n", "one", "", false, "-one\n two"},
		{"say “hi”\n", `"hi"`, `"yo"`, false, "without the lines around it:"},
		{"say “hi”\n", `"hi"`, "", false, "A line break that follows is deleted too"},
	} {
		g.shows(g.call("Edit", fields{"file_path": g.write("f", c.file), "old_string": c.old, "new_string": c.replacement, "replace_all": c.all}), c.want)
	}
	g.shows(g.call("Edit", fields{"file_path": "f", "old_string": "kept", "new_string": nil}), "old_string: kept", "new_string: null")
}

func TestAWriteNeverPassesForNoChange(t *testing.T) {
	g := newRig(t)
	g.must(os.Mkdir(filepath.Join(g.project, "sub"), 0o700))
	g.write("same", "text\n")
	g.write("sub/same", "other\n")
	empties := func(path string) store.ToolCall { return g.call("Write", fields{"file_path": path, "content": ""}) }
	far, below := empties(g.write("empty", "")), g.call("Write", fields{"file_path": "same", "content": "text\n"})
	far.Terminal, below.Cwd = &store.TerminalCaller{Host: "laptop"}, filepath.Join(g.project, "sub")
	for _, c := range []struct {
		call store.ToolCall
		want string
	}{
		{empties("new"), "Creates the file"},
		{empties("same"), "-text"},
		{empties(g.write("binary", "\xff")), "Replaces whatever is there"},
		{empties("~other/notes"), "Replaces whatever is there"},
		{far, "Replaces whatever is there"},
		{below, "-other\n+text"},
		{g.call("Append", fields{"file_path": "same", "content": "text\n"}), "content:\n\ntext"},
		{g.call("NotebookEdit", fields{"notebook_path": "a.ipynb", "new_source": ""}), `new_source: ""`},
	} {
		if text := g.shows(c.call, c.want); strings.Contains(text, "no change") {
			t.Errorf("%s shows %s", c.call.Input, text)
		}
	}
}

func TestALinkShowsWhereItLeads(t *testing.T) {
	g := newRig(t)
	target := g.write("real", "")
	g.must(os.Symlink(target, filepath.Join(g.project, "link")))
	g.shows(g.call("Write", fields{"file_path": "link", "content": "x"}), "A link leads this path to: "+target)
	g.shows(g.call("NotebookEdit", fields{"notebook_path": "link", "new_source": "x"}), "A link leads this path to: "+target, "+x")

	planted := filepath.Join(filepath.Dir(g.project), "not-yet")
	g.must(os.Symlink("../not-yet", filepath.Join(g.project, "dangling")))
	g.shows(g.call("Write", fields{"file_path": "dangling", "content": "x"}), "A link leads this path to: "+planted)
	g.must(os.Symlink("loop", filepath.Join(g.project, "loop")))
	g.shows(g.call("Write", fields{"file_path": "loop", "content": "x"}), "cannot be shown")
}

func TestOneLineDetailsHaveNoBlankLineBetweenThem(t *testing.T) {
	s := callDetails{{Label: "A", Text: "1"}, {Label: "B", Text: "2"}, {Label: "C", Text: "3", Language: "text"}, {Label: "D", Text: "4"}}
	if got, want := md.NewRenderer().Markdown(s.doc()), "A: `1`\nB: `2`\n\nC:\n\n```text\n3\n```\n\nD: `4`"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
