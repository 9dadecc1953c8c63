package e2e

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
	"conduit/conduit/store"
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

// cairnCalls waits for n of "prompt ID", "stop ID" and "restop ID". It also says whether a
// hook has run with Cairn switched off.
func (w *world) cairnCalls(dir string, n int) (calls []string, switchedOff bool) {
	w.Helper()
	w.until(fmt.Sprint(n, " hook calls"), func() bool {
		data, _ := os.ReadFile(filepath.Join(dir, "calls"))
		lines := strings.Split(string(data), "\n")
		switchedOff = slices.Contains(lines, "off")
		calls = slices.DeleteFunc(lines, func(line string) bool { return line == "off" || line == "" })
		return len(calls) >= n
	})
	return calls, switchedOff
}

func TestATasksMemoryQueryAndSkippedHooks(t *testing.T) {
	w := newWorld(t)
	dir := w.installCairn()
	w.withStore(func(db *store.DB) error {
		return db.Update(func(tx *store.Tx) error {
			return errors.Join(tx.AddFact(&store.Fact{Text: "The boiler is a Vaillant"}), tx.AddFact(&store.Fact{Text: "Heating oil is from Pat"}))
		})
	})
	w.start()
	run := func(name, prompt string, flags ...string) claudetest.Request {
		w.cli(append([]string{"task", "add", "--name", name, "--on-demand", "--memory-query", "boiler", prompt}, flags...)...)
		w.cli("task", "run", name)
		saw := w.model.WaitSaw(t, claudetest.Mark(name))
		w.contains(saw.Whole, "Vaillant")
		if strings.Contains(saw.Whole, "Heating oil") {
			t.Error("the prompt was matched as well as the query")
		}
		return saw
	}
	save := memoryTool("remember", "fact", "The pressure is low")

	if saw := run("reader", "heating "+w.model.Script("reader", save), "--skip-memory-hooks"); strings.Contains(saw.Whole, "kettle") {
		t.Error("Cairn's context reached a task that skips it")
	}
	w.answered("reader")
	w.model.WaitSaw(t, "the memory is read-only")

	// The stand-in fails on CRASH, so it has been given the query in the prompt's place.
	w.contains(run("writer", "heating CRASH "+w.model.Script("writer", save)).Whole, "kettle")
	w.press("Allow", "The pressure is low")
	w.card("Undo", "The pressure is low")
	w.answered("writer")
	w.phone.Say("/search heating")
	if found := w.card("Open 1", "Task: heating CRASH"); strings.Contains(found.Text, "reader") {
		t.Errorf("a read-only run was recorded:\n%s", found.Text)
	}
	// Stop hooks run in order, so any for the first run would have come by now.
	calls, _ := w.cairnCalls(dir, 2)
	if id := strings.TrimPrefix(calls[0], "prompt"); !slices.Equal(calls, []string{"prompt" + id, "stop" + id}) {
		t.Errorf("the calls were %q", calls)
	}
}

func TestCairnRunsOnceAroundEachPrivateTurn(t *testing.T) {
	w := newWorld(t)
	dir := w.installCairn()
	say := func(text, need string) claudetest.Step {
		return claudetest.Say(text + "\n\n" + `[cm]: # '{"e":[],"ok":true,"ctx":"` + need + `"}'`)
	}
	w.start()

	w.ask("a", say("Thursday, I think.", "i"), say("It is on Friday.", "s"))
	w.see("Thursday, I think.")
	w.write(filepath.Join(dir, "gate"), "") // only now can the stop hook end
	w.see("It is on Friday.")
	w.contains(w.model.WaitSaw(t, "the meeting moved").Whole, "the kettle is blue")
	w.cairnCalls(dir, 3)

	w.ask("b", claudetest.Say("No block here."), claudetest.Say("Amended, and still none."))
	w.see("No block here.")
	w.cairnCalls(dir, 6)

	w.phone.SetMemberCount(telegramtest.Group, 3)
	w.chat("c", telegramtest.InChat(telegramtest.Group))
	if shared := w.model.WaitSaw(t, claudetest.Mark("c")); strings.Contains(shared.Whole, "kettle") {
		t.Error("Cairn reached a shared chat")
	}

	w.phone.Say("/clear")
	w.phone.Say("CRASH " + w.model.Script("d", say("Still here.", "s")))
	w.see("Still here.")
	w.see("the index is corrupt")
	calls, switchedOff := w.cairnCalls(dir, 7)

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
