package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/porttest"
	"conduit/systemd"
)

func hookEvent(name, folder, more string) string {
	return fmt.Sprintf(`{"hook_event_name": %q, "session_id": "0a1b2c3d-0000", "cwd": %q, %s}`, name, folder, more)
}

const makeDeploy = `"tool_name": "Bash", "tool_input": {"command": "make deploy"}`

func (w *world) hookSaysNothing(stdin string) {
	w.Helper()
	if p := w.spawn(stdin, "hook"); w.wait(p) != 0 || p.stdout.String() != "" {
		w.Errorf("the hook exited with %d, and said %q", p.ProcessState.ExitCode(), p.stdout.String())
	}
}

func TestTheHookStaysOutOfTheWayAndOutlastsARestart(t *testing.T) {
	w := newWorld(t)
	permission := hookEvent("PermissionRequest", w.work, makeDeploy)
	w.contains(w.cli("afk", "on", "all"), "Conduit is not running", "conduit hooks install")
	w.hookSaysNothing(permission)
	w.start()
	w.hookSaysNothing(permission[:40])
	w.env["CONDUIT_CHILD"] = "1"
	w.hookSaysNothing(permission)
	delete(w.env, "CONDUIT_CHILD")

	w.must(exec.Command("git", "init", "-q", w.work).Run())
	w.write(filepath.Join(w.work, "fresh.txt"), "new\n")
	hook := w.spawn(hookEvent("Stop", w.work, `"last_assistant_message": "All done."`), "hook")
	before := w.card("Finish", "All done.")
	w.contains(w.see("Changes in project").Text, "fresh.txt")
	w.phone.Say("/restart")
	w.phone.WaitMessage("a second notice", func(m telegramtest.Message) bool { return m.ID != before.ID && strings.Contains(m.Text, "All done.") })
	w.phone.Say("go on", telegramtest.ReplyTo(before))
	w.wait(hook)
	w.contains(hook.stdout.String(), `"decision":"block"`, "go on")
}

func TestScriptsAskAndNotify(t *testing.T) {
	w := newWorld(t)
	w.contains(w.refused("ask", "Anyone?"), "not running")
	w.start()
	for _, c := range []struct {
		stdin       string
		args        []string
		label, card string
		status      int
		prints      string
	}{
		{"", []string{"Ship", "it?"}, "Allow", "Ship it?", 0, "allowed\n"},
		{"", []string{"--option", "a, b", "--option", "c", "Which?"}, "1. a, b", "Which?", 0, "a, b\n"},
		{hookEvent("PreToolUse", ".", makeDeploy), []string{"--json"}, "Deny", "make deploy", 2, `"outcome": "denied"`},
	} {
		p := w.spawn(c.stdin, append([]string{"ask"}, c.args...)...)
		w.press(c.label, c.card)
		if status := w.wait(p); status != c.status || !strings.Contains(p.stdout.String(), c.prints) {
			t.Errorf("ask %v exited with %d, and printed %q", c.args, status, p.stdout.String())
		}
	}
	if p := w.spawn("", "ask", "--timeout", "50ms", "Anyone?"); w.wait(p) != 1 {
		t.Errorf("a time-out exited with %d", p.ProcessState.ExitCode())
	}
	w.write(filepath.Join(w.work, "build.log"), "all green")
	w.cli("notify", "--file", "build.log", "Built <b>it</b>")
	w.see("Built <b>it</b>")
	w.phone.WaitMessage("the file", func(m telegramtest.Message) bool { return m.File != nil && string(m.File.Data) == "all green" })
}

func TestAnotherMachineConnectsWithTheHookToken(t *testing.T) {
	w := newWorld(t)
	w.start()
	if status, _ := w.fetch(http.MethodPost, "/hook", `{"text": "hi"}`, "Authorization", "Bearer "); status != http.StatusUnauthorized {
		t.Errorf("with no token made, /hook answered %d", status)
	}
	token := strings.TrimSpace(w.cli("hooks", "token"))
	for _, route := range []string{"GET /config", "PUT /config", "POST /shutdown"} {
		method, path, _ := strings.Cut(route, " ")
		if status, _ := w.fetch(method, path, "{}", "Authorization", "Bearer "+token); status != http.StatusForbidden {
			t.Errorf("%s on TCP answered %d", route, status)
		}
	}

	own := w.env
	defer func() { w.env = own }()
	w.env = map[string]string{"HOME": filepath.Join(w.root, "laptop"), "GORACE": own["GORACE"]}
	url := "http://127.0.0.1:" + own["VIEW_PORT"]
	if p := w.spawn("not-the-right-token-at-all\n", "connect", url); w.wait(p) != 1 || !strings.Contains(p.stderr.String(), "missing or wrong") {
		t.Errorf("a wrong token gave %q", p.stderr.String())
	}
	if p := w.spawn(" "+token+"\r\n", "connect", strings.TrimPrefix(url, "http://")+"/"); w.wait(p) != 0 {
		t.Fatalf("connecting failed: %s", p.stderr.String())
	}
	w.contains(w.cli("afk", "on"), "remote")
	hook := w.spawn(hookEvent("PermissionRequest", "/far/shop", makeDeploy), "hook")
	host, _ := os.Hostname()
	w.contains(w.press("Allow", "make deploy").Text, host[:min(len(host), 30)], "shop")
	w.wait(hook)
	w.contains(hook.stdout.String(), `"behavior":"allow"`)
	w.cli("connect", "--off")
	w.contains(w.refused("notify", "hi"), "not running")
}

func TestTheSocketsConfigTheMenuAndShutdown(t *testing.T) {
	w := newWorld(t)
	w.env["CONDUIT_HOOK_TOKEN"] = "a-made-up-hook-token"
	w.env["NOTIFY_SOCKET"] = filepath.Join(w.root, "notify")
	manager, err := net.ListenPacket("unixgram", w.env["NOTIFY_SOCKET"])
	w.must(err)
	defer manager.Close()
	w.start()
	for _, body := range []string{`{"telegram": {"token": "x"}}`, `{"mode": "sideways", "hand_back_seconds": 9}`, `{"mode": "on", "hand_back_seconds": -1}`, ``} {
		if status, _ := w.onSocket(http.MethodPut, "/config", body); status != http.StatusBadRequest {
			t.Errorf("PUT /config of %s answered %d", body, status)
		}
	}
	_, answer := w.onSocket(http.MethodGet, "/config", "")
	w.contains(answer, `"mode":"local"`, `"hand_back_seconds":0`)
	_, answer = w.onSocket(http.MethodPut, "/config", `{"mode": "readonly", "hand_back_seconds": 30}`)
	w.contains(answer, `"mode":"readonly"`, `"hand_back_seconds":30`)
	if strings.Contains(answer, "token") {
		t.Errorf("/config shows %s", answer)
	}

	// The plugin and its items run with none of Conduit's variables.
	shell := func(script string) string {
		cmd := exec.Command("/bin/sh", "-c", script)
		cmd.Env = []string{"HOME=" + w.home, "GORACE=" + w.env["GORACE"]}
		out, err := cmd.Output()
		w.must(err)
		return string(out)
	}
	w.cli("menubar", "--bar", "argos", "--install")
	_, item, _ := strings.Cut(shell("~/.config/argos/conduit.5s.sh"), "\nRemote | ")
	item, _, _ = strings.Cut(item, " terminal=false")
	shell(item + `; eval "$bash"`)

	w.onSocket(http.MethodPost, "/shutdown", "")
	if status := w.wait(w.daemon); status != systemd.ExitStopped {
		t.Errorf("under systemd, /shutdown exited with %d", status)
	}
	w.contains(w.cli("menubar"), "not running", "Mode: remote", "handed back after 30s")
}

func TestInstallingRegistersTheAgentToolsWithClaudeCode(t *testing.T) {
	w := newWorld(t)
	servers := func() string {
		var file struct{ MCPServers json.RawMessage }
		w.must(json.Unmarshal([]byte(w.read(".mcp.json")), &file))
		return string(file.MCPServers)
	}
	w.cli("hooks", "install", "--scope", "project", "--mcp")
	w.contains(servers(), `"conduit"`, program(w), `"mcp"`)
	if printed := w.cli("hooks", "print"); printed != w.read(".claude/settings.json") {
		t.Errorf("print gave %s", printed)
	}
	w.cli("hooks", "uninstall", "--scope", "project", "--mcp")
	if strings.Contains(servers(), "conduit") {
		t.Errorf("uninstalling left %s", servers())
	}
}

// BenchmarkHook times a whole `conduit hook` process that has nothing to wait for.
func BenchmarkHook(b *testing.B) {
	conduit := program(b) // built before anything is timed
	home := b.TempDir()
	env := []string{"HOME=" + home, "CONDUIT_HOME=" + home + "/s", "CONDUIT_CLAUDE=" + claudetest.Program(b), fmt.Sprint("VIEW_PORT=", porttest.Reserve(b))}
	var spent time.Duration
	run := func(stdin string, args ...string) string {
		cmd := exec.Command(conduit, args...)
		cmd.Env, cmd.Stdin = env, strings.NewReader(stdin)
		out, err := cmd.CombinedOutput()
		if err != nil {
			b.Fatalf("%v: %s", err, out)
		}
		spent += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		return string(out)
	}
	measure := func(b *testing.B) {
		spent = 0
		for b.Loop() {
			run(hookEvent("PreToolUse", home, makeDeploy), "hook")
		}
		b.ReportMetric(spent.Seconds()*1000/float64(b.N), "cpu-ms/op") // which holds on a busy machine too
	}
	b.Run("no daemon", measure)

	daemon := exec.Command(conduit, "serve")
	daemon.Env = env
	if err := daemon.Start(); err != nil {
		b.Fatal(err)
	}
	defer func() { _, _ = daemon.Process.Kill(), daemon.Wait() }()
	for deadline := time.Now().Add(time.Minute); strings.Contains(run("", "afk", "status"), "not running"); {
		if time.Now().After(deadline) {
			b.Fatal("the daemon did not start")
		}
	}
	b.Run("local", measure)
	run("", "afk", "on")
	b.Run("remote", measure)
}
