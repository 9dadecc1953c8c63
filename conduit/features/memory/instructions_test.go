package memory

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/conduit"
	"conduit/conduit/conduittest"
)

func TestAnEditIsAppliedOrRefusedWithTheReason(t *testing.T) {
	for _, c := range []struct{ before, old, replacement, after, refusal string }{
		{before: "", replacement: "Be brief.", after: "Be brief.\n"},
		{before: "a", replacement: "b\n", after: "a\nb\n"},
		{before: "a\nb\nc\n", old: "b\n", after: "a\nc\n"},
		{before: "a\r\nb\r\n", old: "a\nb", replacement: "c\nd", after: "c\r\nd\r\n"},
		{before: "a a", old: "a", replacement: "b", refusal: "occurs 2 times"},
		{before: "a", old: "z", replacement: "b", refusal: "occurs 0 times"},
		{before: "a", refusal: "change nothing"},
		{before: "a\n", replacement: strings.Repeat("x", conduit.MaxInstructions), refusal: "200 kB"},
	} {
		after, err := edit{version(c.before), c.old, c.replacement}.apply(c.before)
		if after != c.after || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%q less %q gave %.40q, %v", c.before, c.old, after, err)
		}
	}
}

func TestInstructionsChangeOnlyAsTheCardShowed(t *testing.T) {
	g := newRig(t)
	file := filepath.Join(t.TempDir(), "dotfile.md")
	conduittest.Must(t, os.Symlink(file, g.Paths.Instructions()))
	propose := func(before, meanwhile string) (output, after string) {
		conduittest.Must(t, os.WriteFile(file, []byte(before), 0o600))
		g.has(g.call("read_instructions", args{}), version(before), before)
		wait := g.start(conduit.Caller{}, "change_instructions", args{"version": version(before), "old_text": "brief", "new_text": "thorough"})
		card := g.see("standing instructions")
		g.has(card.Body, "-Be brief.\n+Be thorough.")
		conduittest.Must(t, os.WriteFile(file, []byte(before+meanwhile), 0o600))
		g.press(card, "Allow")
		output = wait()
		g.see("Allowed")
		data, err := os.ReadFile(file)
		conduittest.Must(t, err)
		return output, string(data)
	}
	if output, after := propose("Be brief.\n", "Use metric.\n"); !strings.Contains(output, "has changed") || after != "Be brief.\nUse metric.\n" {
		t.Errorf("an edit behind the card gave %q, and left %q", output, after)
	}
	if output, after := propose("Be brief.\n", ""); after != "Be thorough.\n" {
		t.Errorf("it gave %q, and left %q", output, after)
	}
}
