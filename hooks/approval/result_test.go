package approval

import (
	"slices"
	"strings"
	"testing"

	"conduit/conduit/conduittest"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// ended allows a call, ends it, and gives its card, which must still be one message.
func (g *rig) ended(call store.ToolCall, output string, failed bool) string {
	g.Helper()
	g.settings.ShowResults = true
	id := g.open(call)
	g.press(g.button(id, "Allow"))
	g.must(g.Ended(id, output, failed))
	messages := slices.DeleteFunc(g.draw(g.request(id)), outbox.Message.IsEmpty)
	parts := g.render(messages[len(messages)-1].Text)
	if len(parts) != 1 {
		g.Fatalf("the card is %d messages", len(parts))
	}
	return parts[0].Plain
}

func TestACardGetsTheEndOfItsResultAndTheExitCode(t *testing.T) {
	g := newRig(t)
	build := g.call("Bash", fields{"command": "make"})
	last := strings.Repeat("x", ResultLength)
	text := g.ended(build, "Exit code 2\nearly"+last, true)
	conduittest.Holds(t, text, "It failed with exit code 2:", "…"+last)
	if strings.Contains(text, "early") {
		t.Error("more than the end is shown")
	}
	conduittest.Holds(t, g.ended(build, "Exit code 1", true), "It failed with exit code 1.")
	conduittest.Holds(t, g.ended(build, "Exit code 1\n\x1b[32mfine\x1b[0m\r\ntoo", false), "Result:\n\nExit code 1\nfine\ntoo")
	conduittest.Holds(t, g.ended(build, "", false), "It succeeded.")

	write := g.call("Write", fields{"file_path": "a", "content": "b"})
	conduittest.Holds(t, g.ended(write, `{"originalFile": "…"}`, false), "It succeeded.")
	conduittest.Holds(t, g.ended(write, "EACCES", true), "It failed:\n\nEACCES")
}

func TestAProtectedFileDoesNotReachTheChatAsAResult(t *testing.T) {
	g := newRig(t)
	if text := g.ended(g.call("Read", fields{"file_path": "~/.ssh/id_ed25519"}), "hunter2", false); !strings.HasSuffix(text, "It succeeded.") {
		t.Errorf("the card shows:\n%s", text)
	}
}

func TestCuttingAResultLeavesNoPartOfASecret(t *testing.T) {
	g := newRig(t)
	g.Renderer.AddSecrets("opening-of-a-token-hunter2")
	output := "opening-of-a-token-hunter2" + strings.Repeat("x", ResultLength-len("hunter2"))
	if text := g.ended(g.call("Bash", fields{"command": "make"}), output, false); strings.Contains(text, "hunter2") {
		t.Errorf("the card shows:\n%.200s", text)
	}
}

func TestAResultNeverSplitsItsCard(t *testing.T) {
	g := newRig(t)
	for _, command := range []string{"make", "make " + strings.Repeat("a", fitsCard-50)} {
		for _, piece := range []string{"x", "😀", "\t", "\u202e", "`"} {
			conduittest.Holds(t, g.ended(g.call("Bash", fields{"command": command}), "start"+strings.Repeat(piece, 5000)+"end", false), command, "end")
		}
	}
}
