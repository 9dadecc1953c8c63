package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/channels/telegram/telegramtest"
)

func TestDoctorPassesAHealthyDaemonAndRemovesAWebhookOnlyWhenAsked(t *testing.T) {
	w := newWorld(t)
	w.emptyPath()
	w.phone.SetWebhook("https://other.example/their-secret")
	w.phone.Say("hello {{waiting}}")
	said := w.doctorFinds("webhook")["webhook"]
	w.contains(said, "other.example", "--remove-webhook")
	if strings.Contains(said, "their-secret") {
		t.Errorf("it showed the other program's secret: %s", said)
	}
	if files, _ := os.ReadDir(w.state); len(files) > 0 {
		t.Errorf("looking created %v", files)
	}
	found := w.doctorFinds("", "--remove-webhook")
	if said := found["outside"] + found["hooks"] + found["google"] + found["cairn"]; said != "" {
		t.Errorf("it speaks of features that are off: %s", said)
	}

	w.start()
	w.answered("waiting")
	w.contains(w.cli("status", "--json"), `"live_sessions": 1`)
	w.contains(w.cli("doctor", "--send-test"), "@"+telegramtest.BotUsername, "healthy", "sent to your private chat")
	w.see("This is a test")
	port := w.env["VIEW_PORT"]
	w.env["VIEW_PORT"] = strings.TrimPrefix(w.phone.URL, "http://127.0.0.1:")
	w.contains(w.doctorFinds("port")["port"], "taken by another program")
	w.env["VIEW_PORT"] = port
	defer w.phone.Block(telegramtest.Owner).Clear()
	w.contains(w.doctorFinds("test message", "--send-test")["test message"], "Unblock")
}

func TestDoctorGivesAFixForEachFailure(t *testing.T) {
	w := newWorld(t)
	w.emptyPath()
	w.configure("[claude]\nmode = 'reckless'\n")
	w.contains(w.doctorFinds("settings")["settings"], "claude.mode", "expected")

	w.configure("")
	w.must(os.Chmod(filepath.Join(w.state, "config.toml"), 0o644))
	w.write(filepath.Join(w.state, "conduit.db"), strings.Repeat("not a database\n", 100))
	taken, err := net.Listen("tcp", "127.0.0.1:"+w.env["VIEW_PORT"])
	w.must(err)
	defer taken.Close()
	delete(w.env, "TELEGRAM_OWNER_ID")
	delete(w.env, "ANTHROPIC_API_KEY")
	w.env["CONDUIT_WORKDIR"] = filepath.Join(w.root, "gone")
	found := w.doctorFinds("file modes, database, login, folder, port")
	for name, fix := range map[string]string{
		"file modes": "chmod go= " + w.state + "/config.toml", "database": "conduit restore",
		"login": "auth login", "folder": "create it", "port": "http.port",
	} {
		w.contains(found[name], fix)
	}

	w.standIn("old-claude", "echo '2.1.99 (Claude Code)'")
	w.env["CONDUIT_CLAUDE"], w.env["TELEGRAM_BOT_TOKEN"] = "old-claude", "7000000009:"+strings.Repeat("x", 35)
	found = w.doctorFinds("file modes, database, token, claude, folder, port")
	w.contains(found["token"], "@BotFather")
	w.contains(found["claude"], "2.1.99", "update")

	// A proxy's error page echoes the address, which holds the token.
	w.env["TELEGRAM_BOT_TOKEN"] = telegramtest.Token
	w.phone.Outage(telegramtest.Scope{}, 502)
	w.contains(w.doctorFinds("file modes, database, token, claude, folder, port")["token"], "check the network")
}

func TestDoctorChecksTheFeaturesThatAreSetUp(t *testing.T) {
	w := newWorld(t)
	w.emptyPath()
	w.withFakeGoogle()
	w.env["CONDUIT_CLAUDE"] = "absent" // which spares running it
	w.configure("[edge]\nurl = '" + w.phone.URL + "'\n[tunnel]\nquick = true\n[memory]\ncairn_dir = '~/cairn'\n")
	w.write(filepath.Join(w.state, "google.json"), "{")
	found := w.doctorFinds("claude, outside, google, cairn")
	w.contains(found["outside"], "edge.secret", "install cloudflared")
	w.contains(found["cairn"], "memory.cairn_dir")

	w.env["EDGE_API_SECRET"] = strings.Repeat("0123456789abcdef", 2)
	w.standIn("cloudflared", "")
	w.must(os.MkdirAll(filepath.Join(w.home, "cairn/.venv/bin"), 0o700))
	w.must(os.Symlink("/bin/sh", filepath.Join(w.home, "cairn/.venv/bin/python3")))
	w.cli("hooks", "install")
	found = w.doctorFinds("claude, google")
	w.contains(found["outside"], "the edge at", filepath.Join(w.root, "bin", "cloudflared"))
	w.contains(found["hooks"], "settings.json")

	// A client of another machine's daemon needs no bot, but does need that daemon.
	delete(w.env, "TELEGRAM_BOT_TOKEN")
	w.env["CONDUIT_URL"] = w.url("")
	w.contains(w.doctorFinds("claude, hooks, google")["hooks"], "conduit connect")
}
