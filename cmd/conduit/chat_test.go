package main

import (
	"slices"
	"testing"

	"conduit/conduit/claude/claudetest"
)

func TestOneChildServesAConversationAndARestartKeepsItsHistory(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("a")
	first := w.childProcesses()
	w.chat("b")
	if now := w.childProcesses(); len(first) != 1 || !slices.Equal(first, now) {
		t.Errorf("the children were %v, then %v", first, now)
	}
	w.stop()
	if left := w.children(); len(left) > 0 {
		t.Errorf("SIGTERM left %v", left)
	}
	w.start()
	w.chat("c")
	if marks := w.model.WaitSaw(t, claudetest.Mark("c")).Marks; !slices.Equal(marks, []string{"a", "b", "c"}) {
		t.Errorf("after a restart the model saw %v", marks)
	}
}

func TestAToolRunsOnlyOnceAllowed(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Bash("touch first"), claudetest.Bash("touch second"))
	if w.card("Allow", "touch first"); w.exists("first") {
		t.Fatal("it ran unasked")
	}
	w.press("Allow", "touch first")
	w.press("Deny", "touch second")
	w.answered("a")
	if !w.exists("first") || w.exists("second") {
		t.Errorf("first ran: %v, second ran: %v", w.exists("first"), w.exists("second"))
	}
}
