package terminal

import (
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

func TestWordsThatAreOlderThanAQuestionDoNotAnswerIt(t *testing.T) {
	g := newRig(t, "")
	g.script(g.local, Event{Question: "Release name?", FreeText: true})
	g.see("Release name?")
	late := conduit.Inbound{Origin: conduittest.From(g.home), Message: store.NewID(), SentAt: time.Now().Add(-time.Hour), Text: claudetest.Mark("a")}
	g.must(g.router.Receive(g.Context(), late))
	g.see(claudetest.Answer("a"))
}
