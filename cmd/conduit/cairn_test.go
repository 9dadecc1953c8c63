package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

// installCairn puts a stand-in where Cairn would be, and in Claude Code's own settings as
// Cairn's installer does. It returns the folder.
func (w *world) installCairn() string {
	dir := filepath.Join(w.root, "cairn")
	script, err := os.ReadFile("testdata/cairn_hook.py")
	w.must(err)
	w.write(filepath.Join(dir, "hooks", "prompt_hook.py"), string(script))
	w.write(filepath.Join(dir, "hooks", "stop_hook.py"), string(script))
	system, err := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
	w.must(err)
	python := filepath.Join(dir, ".venv", "bin", "python3")
	w.must(errors.Join(os.MkdirAll(filepath.Dir(python), 0o700), os.Symlink(strings.TrimSpace(string(system)), python), syscall.Mkfifo(filepath.Join(dir, "gate"), 0o600)))
	w.write(filepath.Join(w.home, ".claude", "settings.json"), fmt.Sprintf(`{"hooks": {
		"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "%[1]s %[2]s/hooks/prompt_hook.py"}]}],
		"Stop": [{"hooks": [{"type": "command", "command": "%[1]s %[2]s/hooks/stop_hook.py"}]}]}}`, python, dir))
	w.env["CAIRN_DIR"], w.env["CAIRN_PROXY_ENABLED"] = dir, "1"
	w.configure("[memory]\ncairn_wait = \"1m\"\n")
	return dir
}

func TestCairnRunsOnceAroundEachPrivateTurn(t *testing.T) {
	w := newWorld(t)
	dir := w.installCairn()
	var calls []string // "prompt ID", "stop ID" and "restop ID"
	var switchedOff bool
	awaitCalls := func(n int) {
		w.until(fmt.Sprint(n, " hook calls"), func() bool {
			data, _ := os.ReadFile(filepath.Join(dir, "calls"))
			lines := strings.Split(string(data), "\n")
			switchedOff = slices.Contains(lines, "off")
			calls = slices.DeleteFunc(lines, func(line string) bool { return line == "off" || line == "" })
			return len(calls) >= n
		})
	}
	say := func(text, need string) claudetest.Step {
		return claudetest.Say(text + "\n\n" + `[cm]: # '{"e":[],"ok":true,"ctx":"` + need + `"}'`)
	}
	w.start()

	w.ask("a", say("Thursday, I think.", "i"), say("It is on Friday.", "s"))
	w.see("Thursday, I think.")
	w.write(filepath.Join(dir, "gate"), "") // only now can the stop hook end
	w.see("It is on Friday.")
	w.contains(w.model.WaitSaw(t, "the meeting moved").Whole, "the kettle is blue")
	awaitCalls(3)

	w.ask("b", claudetest.Say("No block here."), claudetest.Say("Amended, and still none."))
	w.see("No block here.")
	awaitCalls(6)

	w.phone.SetMemberCount(telegramtest.Group, 3)
	w.chat("c", telegramtest.InChat(telegramtest.Group))
	if shared := w.model.WaitSaw(t, claudetest.Mark("c")); strings.Contains(shared.Whole, "kettle") {
		t.Error("Cairn reached a shared chat")
	}

	w.phone.Say("/clear")
	w.phone.Say("CRASH " + w.model.Script("d", say("Still here.", "s")))
	w.see("Still here.")
	w.see("the index is corrupt")
	awaitCalls(7)

	id := strings.TrimPrefix(calls[0], "prompt")
	want := []string{"prompt" + id, "stop" + id, "restop" + id, "prompt" + id, "stop" + id, "restop" + id}
	if len(calls) != 7 || !slices.Equal(calls[:6], want) || !strings.HasPrefix(calls[6], "stop ") || calls[6] == "stop"+id || !switchedOff {
		t.Errorf("the calls were %q; Claude Code's own copies ran switched off: %v", calls, switchedOff)
	}
	for _, hidden := range []string{"Amended", `"ctx"`} {
		if shown := w.shown(hidden); len(shown) > 0 {
			t.Errorf("the chat shows %v", shown)
		}
	}
}
