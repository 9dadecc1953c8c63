package tui

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"conduit/channels/websocket/protocol"
)

func TestOnlyAnExclamationMarkThatTheEditorShowsRunsACommand(t *testing.T) {
	d := newRig(t)
	d.press("!echo hi!")
	d.shows("Enter runs this in the shell", true)
	d.press("enter", "up", "enter", " !ls", "enter")
	d.sent("message /sh echo hi!", "message /sh echo hi!", "message  /sh ls")

	d.press(`\!important`)
	d.shows("Enter runs this in the shell", false)
	d.press("enter", "up", "enter", "so !this", "enter")
	d.sent("message !important", "message !important", "message so !this")

	hidden := "!rm x" + strings.Repeat("\ny", 20)
	d.m.Update(tea.PasteMsg{Content: hidden})
	d.press("enter")
	d.sent("message " + hidden)

	d.card("a", "rm -r it")
	d.press("tab", "r", "!no", "enter", "up", "enter")
	d.sent("message !no a", "message !no")
}

func TestPlainTextFromAnEarlierRunStaysPlain(t *testing.T) {
	d := newRig(t)
	d.press(`\!important`, "enter")
	d.m.Update(protocol.Out{Type: protocol.Ack, ID: d.m.journal.Unsent[0].ID})
	d.open()
	d.press("up", "enter")
	d.sent("message !important")
}

func TestARunningCommandShowsItsLastLinesAsText(t *testing.T) {
	d := newRig(t)
	tool := protocol.Tool{ID: "1", Tool: "Bash", Subject: "make", Output: "one\ntwo \x1b]0;title\a"}
	status := func() {
		d.m.Update(protocol.Out{Type: protocol.Status, Turn: &protocol.Turn{ID: "t", Tools: []protocol.Tool{tool}}})
	}
	status()
	d.shows("Bash make\n    │ one\n    │ two ␛]0;title␇", true)
	tool.Ended = true
	status()
	d.shows("│ one", false)
}

func TestADiffOfAnySizeHasItsColours(t *testing.T) {
	diff := "@@ -1 +1 @@\n-old\n+new\n" + strings.Repeat(" context\n", largestColoured)
	shown := strings.Join(new(markdown).lines("A diff\n\n```diff\n"+diff+"```", 80), "\n")
	for _, want := range []string{cyan.on("@@ -1 +1 @@"), red.on("-old"), green.on("+new")} {
		if !strings.Contains(shown, want) {
			t.Errorf("%q is missing from %.200q", want, shown)
		}
	}
}
