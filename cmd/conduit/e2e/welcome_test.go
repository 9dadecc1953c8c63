package e2e

import (
	"testing"

	"conduit/conduit/claude/claudetest"
)

func TestTheFirstDayTakesOneTapForEachStep(t *testing.T) {
	w := newWorld(t)
	delete(w.env, "TELEGRAM_OWNER_ID")
	code := w.pairingCode(w.cli("setup", "--pair"))
	w.start()
	w.phone.Say("/start " + code)
	w.see("Paired")
	const offers = "just write to Claude"

	// A briefing that is taken before the zone is corrected follows the zone. This one lies to the
	// west: in the east 08:00 may have passed, and the briefing would then run at once.
	w.press("Get a morning briefing", offers)
	w.see("Each day at 08:00")
	w.press("Get a morning briefing", offers)
	w.see("morning briefing already")
	w.press("Yes", "Your time zone is UTC")
	w.see("/timezone changes it")
	w.phone.Say("/timezone lima")
	w.see("America/Lima")
	w.contains(w.cli("task", "list"), "morning-briefing", "08:00")

	w.press("Tell Claude about yourself", offers)
	w.model.WaitSaw(t, "tell you about myself")
	w.see("Nothing new.")
	w.ask("me", memoryTool("remember", "fact", "The owner is called Sam"))
	w.card("Undo", "called Sam")
	w.answered("me")

	w.model.Always(claudetest.Say("Good morning, Sam."))
	w.cli("task", "run", "morning-briefing")
	w.see("Good morning, Sam.")
	w.contains(w.model.WaitSaw(t, "Write my morning briefing").Whole, "called Sam")

	w.press("Choose a project", offers)
	w.see("/cd ~/path/to/project")
}
