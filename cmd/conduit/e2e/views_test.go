package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

func longViewReply() string {
	return "# Findings\n\nThe **gist** of Vec<T>.\n\n" + strings.Repeat(strings.Repeat("word ", 60)+"\n\n", 30) + "THE-END"
}

func TestALinkedPageAndItsFormOutliveARestart(t *testing.T) {
	const base = "https://views.example.com"
	w := newWorld(t)
	w.env["VIEW_BASE_URL"] = base
	w.start()
	option := "/clear " + claudetest.Mark("b")
	script := w.model.Script("a", claudetest.Say(longViewReply()+"\n\n<action id=\"next\">"+option+"</action>"))
	w.phone.Say(script, telegramtest.InChat(telegramtest.Forum), telegramtest.InTopic(7))
	open, _ := w.card("Open", "The gist of Vec<T>.").Button("Open")
	w.phone.WaitButton(option)
	w.stop()
	w.start()

	path := strings.TrimPrefix(open.URL, base) // a group has no Mini Apps
	_, page := w.fetch(http.MethodGet, path, "")
	w.contains(page, "THE-END", "Vec&lt;T&gt;", `name="next"`)
	body := fmt.Sprintf(`{"viewId": %q, "answer": {"next": [%q]}}`, filepath.Base(path), option)
	if status, answer := w.fetch(http.MethodPost, "/api/action", body); status != http.StatusAccepted {
		t.Fatalf("got %d %s", status, answer)
	}
	w.press("Send now", option)
	if answer := w.answered("b"); answer.Chat != telegramtest.Forum || answer.Topic != 7 {
		t.Errorf("the answer went to %v", answer)
	}
	if marks := w.model.WaitSaw(t, `I pressed`).Marks; marks[0] != "a" {
		t.Errorf("the option cleared the session: the model saw %v", marks)
	}

	w.phone.Say("/views")
	if listed, _ := w.card("1. Findings", "Findings").Button("1. Findings"); listed.WebApp != open.URL {
		t.Errorf("the private chat got %+v", listed)
	}
}

func TestWithNoPublicAddressPagesAreAttached(t *testing.T) {
	w := newWorld(t)
	attached := func(name string) string {
		return string(w.phone.WaitMessage(name, func(m telegramtest.Message) bool { return m.File != nil && m.File.Name == name }).File.Data)
	}
	w.start()
	w.ask("a", claudetest.Say(longViewReply()))
	w.contains(attached("findings.html"), "THE-END")
	opening := w.press("Show the rest", "The gist")
	w.see("THE-END")
	w.phone.WaitChange(opening, "its button to go", func(m telegramtest.Message) bool { return len(m.Buttons) == 0 })

	git := exec.Command("git", "init", w.work)
	git.Env = claudetest.Environ(w.env)
	w.must(git.Run())
	w.write(filepath.Join(w.work, "notes.txt"), "a new line\n")
	w.write(filepath.Join(w.work, ".netrc"), "hunter2\n")
	w.write(filepath.Join(w.work, "x.key"), "hunter2\n")
	w.cli("rules", "add", "--deny", "Read(*.key)")
	w.phone.Say("/diff")
	w.see("notes.txt new")
	changes := attached("changes-in-project.html")
	w.contains(changes, "a new line", ".netrc", "x.key")
	if strings.Contains(changes, "hunter2") {
		t.Error("the diff shows a file that is protected, or that a rule denies")
	}
}
