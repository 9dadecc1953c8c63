package e2e

import (
	"os"
	"testing"

	"conduit/conduit/claude/claudetest"
)

func TestTypedWordsAnswerClaudesQuestionOrForm(t *testing.T) {
	w := newWorld(t)
	w.start()
	options := []map[string]string{{"label": "Monday", "description": "Soon"}, {"label": "Friday", "description": "Later"}}
	w.ask("a", claudetest.Tool("AskUserQuestion", map[string]any{
		"questions": []map[string]any{{"question": "Which day?", "header": "Day", "multiSelect": false, "options": options}},
	}), claudetest.Say(`<action id="name" type="text">Branch name?</action>`))
	w.card("1. Monday", "Which day?")
	w.phone.Say("neither, Sunday")
	w.see("Taken as your answer to: Which day?")
	w.see("✅ neither, Sunday")

	w.card("Branch name?", "")
	w.phone.Say(claudetest.Mark("b"))
	w.see("Taken as your answer to: Branch name?")
	w.answered("b")
}

func TestScriptsSendWhatIsPipedAndLeaveAnIdlePipe(t *testing.T) {
	w := newWorld(t)
	w.start()
	for text, args := range map[string][]string{"disk full": {"Backup log:"}, "all saved": {"Backup log:", "-"}} {
		w.wait(w.spawn("\x1b[31m"+text+"\x1b[0m\n", append([]string{"notify"}, args...)...))
		w.see("Backup log:\n\n" + text)
	}
	ask := w.spawn("3 to destroy\n", "ask", "Apply?")
	w.contains(w.press("Allow", "Apply?").Text, "3 to destroy")
	if status := w.wait(ask); status != 0 {
		t.Errorf("ask exited with %d", status)
	}

	idle, unused, err := os.Pipe()
	w.must(err)
	defer idle.Close()
	defer unused.Close()
	notify := &process{Cmd: w.command("notify", "--silent", "Only a title")}
	notify.Stdin, notify.Stderr = idle, &notify.stderr
	if status := w.wait(w.launch(notify)); status != 0 || !w.see("Only a title").Silent {
		t.Errorf("notify exited with %d, or rang", status)
	}
	w.contains(notify.stderr.String(), "idle", "</dev/null")
}
