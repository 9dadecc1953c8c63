package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/porttest"
	"conduit/systemd"
)

// standInForSystemd leaves nothing else on PATH, so the machine's own is out of reach.
func (w *world) standInForSystemd() {
	if runtime.GOOS != "linux" {
		w.Skip("it stands in for systemd")
	}
	w.emptyPath()
	w.standIn("systemctl", `case "$*" in
*ActiveState*) if [ -e `+w.work+`/active ]; then printf 'ActiveState=active\nUnitFileState=enabled\nMainPID=42\n'; else printf 'SubState=dead\nMainPID=0\n'; fi ;;
esac`)
	w.standIn("loginctl", "echo Linger=yes")
	w.standIn("journalctl", "echo a line of the log")
}

// doctorFinds runs the checks, wants just the given ones to fail, and returns each one's detail.
func (w *world) doctorFinds(failing string, flags ...string) map[string]string {
	w.Helper()
	p := w.spawn("", append([]string{"doctor", "--json"}, flags...)...)
	status := w.wait(p)
	var findings []struct{ Check, Status, Detail string }
	w.must(json.Unmarshal([]byte(p.stdout.String()), &findings))
	details, failed := map[string]string{}, []string{}
	for _, f := range findings {
		details[f.Check] = f.Detail
		if f.Status == "failed" {
			failed = append(failed, f.Check)
		}
	}
	if strings.Join(failed, ", ") != failing || (status == 0) != (failing == "") || strings.Contains(p.stdout.String(), telegramtest.Token) {
		w.Errorf("want failures of %q, got status %d and:\n%s", failing, status, p.stdout.String())
	}
	return details
}

func TestTheServiceWorksOnWhatInstallRecorded(t *testing.T) {
	w := newWorld(t)
	w.standInForSystemd()
	// As a version manager leaves things: claude is a script that needs node, and both are on the shell's PATH alone.
	w.standIn("node", `exec '`+claudetest.Program(t)+`' "$@"`)
	w.standIn("claude", `exec node "$@"`)
	delete(w.env, "CONDUIT_CLAUDE")
	w.env["SSH_AUTH_SOCK"], w.env["HTTPS_PROXY"] = filepath.Join(w.root, "agent"), strings.Replace(w.phone.URL, "//", "//me:hunter2@", 1)
	w.env["CLAUDE_CONFIG_DIR"] = filepath.Join(w.home, "me@corp")
	w.contains(w.refused("service", "start"), "conduit service install")

	complaint := w.refused("service", "install")
	w.contains(complaint, "TELEGRAM_BOT_TOKEN", "VIEW_PORT", "--save-env")
	if strings.Contains(w.read("calls"), "enable") || strings.Contains(complaint, telegramtest.Token) {
		t.Errorf("it installed all the same, or showed the token: %s", complaint)
	}
	w.contains(w.cli("service", "install", "--save-env"), "no login for Claude Code", "ANTHROPIC_API_KEY", "HTTPS_PROXY", "SSH_AUTH_SOCK")
	manager, err := systemd.NewManager(systemd.Host{OS: "linux", Home: w.home})
	w.must(err)
	w.contains(w.read("calls"), "systemctl --user enable "+manager.Path(), "systemctl --user restart conduit.service")
	unit, _ := os.ReadFile(manager.Path())
	w.contains(string(unit), "me@corp")
	for _, secret := range []string{telegramtest.Token, "made-up-key", "hunter2"} {
		if strings.Contains(string(unit), secret) {
			t.Errorf("the unit holds %q", secret)
		}
	}
	// The shell is logged in, by a variable. The service is not.
	found := w.doctorFinds("login, service")
	w.contains(found["login"], "[env]")
	w.contains(found["service"], "conduit service start")

	settings, _ := os.ReadFile(filepath.Join(w.state, "config.toml"))
	for _, name := range slices.Sorted(maps.Keys(w.model.Env(""))) {
		if strings.Contains(name, "_") {
			settings = fmt.Appendf(settings, "%s = %q\n", name, w.env[name])
		}
	}
	w.configure(string(settings))
	service, err := manager.Recorded()
	w.must(err)
	shell := w.env
	w.env = maps.Clone(service.Env)
	w.env["HOME"], w.env["TMPDIR"], w.env["VIEW_PORT"] = w.home, w.home, shell["VIEW_PORT"]
	w.start()
	w.chat("a")
	w.env = map[string]string{"HOME": w.home, "CONDUIT_HOME": w.state} // as under cron
	w.contains(w.cli("backup", filepath.Join(w.root, "conduit.tar.gz")), "1 transcript")
	w.env = shell
	w.contains(w.refused("service", "start"), "outside the service")
	w.write(filepath.Join(w.work, "active"), "")
	w.contains(w.doctorFinds("")["claude"], filepath.Join(w.root, "bin", "claude"))

	w.must(os.Remove(filepath.Join(w.root, "bin", "node")))
	w.standIn("claude", `exec node-that-was-removed "$@"`)
	w.contains(w.doctorFinds("claude")["claude"], "node-that-was-removed")

	for _, verb := range []string{"restart", "stop", "start"} {
		w.cli("service", verb)
		w.contains(w.read("calls"), "systemctl --user "+verb+" conduit.service")
	}
	w.contains(w.cli("service", "logs", "-f"), "a line of the log")
	w.cli("service", "uninstall")
	w.contains(w.read("calls"), "--follow", "disable --now")
	if _, err := os.Stat(manager.Path()); err == nil {
		t.Error("the unit is still there")
	}
}

func TestATypoLeavesTheRunningServiceAlone(t *testing.T) {
	w := newWorld(t)
	w.standInForSystemd()
	w.cli("service", "install", "--save-env")
	w.start()
	w.write(filepath.Join(w.work, "active"), "")
	w.must(os.Remove(filepath.Join(w.work, "calls")))
	good, err := os.ReadFile(filepath.Join(w.state, "config.toml"))
	w.must(err)
	port := w.env["VIEW_PORT"]
	for _, name := range []string{"TELEGRAM_BOT_TOKEN", "TELEGRAM_API_URL", "VIEW_PORT", "CONDUIT_WORKDIR"} {
		delete(w.env, name)
	}
	for _, typo := range []struct{ was, now, cause string }{
		{"\nport =", "\nprot =", "prot"},
		{"[edge]", "[edge]\nurl = '" + w.phone.URL + "'", "edge.secret"},
		{telegramtest.Token, telegramtest.Token + "x", "token was refused"},
		{w.phone.URL, fmt.Sprint("http://127.0.0.1:", porttest.Reserve(t)), "conduit service stop"},
		{w.work, w.work + "-gone", "-gone"},
		{"port = " + port, "port = " + strings.TrimPrefix(w.phone.URL, "http://127.0.0.1:"), "is taken"},
	} {
		w.configure(strings.Replace(string(good), typo.was, typo.now, 1))
		for _, verb := range []string{"restart", "install"} {
			w.contains(w.refused("service", verb), typo.cause)
			if strings.Contains(w.read("calls"), "restart") {
				t.Fatalf("%s stopped the service, with %s", verb, typo.now)
			}
		}
	}
	w.configure(string(good))
	w.cli("service", "restart")

	// With nothing to lose, an outage is no reason to stay down.
	w.stop()
	w.phone.Outage(telegramtest.Scope{}, 502)
	w.cli("service", "start")
}
