package e2e

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/conduit/claude/claudetest"
	"conduit/systemd"
)

func TestTheServiceRecordsNoLinkThatGoesWithItsShell(t *testing.T) {
	w := newWorld(t)
	w.standInForSystemd()
	// This is how fnm lays things out. The alias moves on to each new default version.
	version, alias := filepath.Join(w.root, "fnm/v22"), filepath.Join(w.root, "fnm/default")
	perShell := filepath.Join(w.root, "run/fnm_multishells/123_456")
	w.must(errors.Join(os.MkdirAll(version+"/bin", 0o700), os.MkdirAll(filepath.Dir(perShell), 0o700),
		os.Symlink(claudetest.Program(t), version+"/bin/claude"), os.Symlink(version, alias), os.Symlink(alias, perShell)))
	w.env["PATH"] = perShell + "/bin:" + w.env["PATH"]
	delete(w.env, "CONDUIT_CLAUDE")
	w.env["ALL_PROXY"] = strings.Replace(w.phone.URL, "http", "socks5", 1) // which is not used for loopback
	w.contains(w.cli("service", "install", "--save-env"), "Claude Code at "+alias+"/bin/claude", "setup-token", "SOCKS")

	manager, err := systemd.NewManager(systemd.Host{OS: "linux", Home: w.home})
	w.must(err)
	service, err := manager.Recorded()
	w.must(err)
	if !strings.HasPrefix(service.Env["PATH"], alias+"/bin:") || service.Env["ALL_PROXY"] == "" {
		t.Errorf("it recorded %v", service.Env)
	}
	unit, err := os.ReadFile(manager.Path())
	w.must(err)
	w.write(manager.Path(), strings.ReplaceAll(string(unit), alias, perShell))
	found := w.doctorFinds("login, service")
	w.contains(found["claude"], "reboot")
	w.contains(found["proxy"], "connects directly")
}

func TestSetUpSaysWhatALoginCostsAndWhenItEnds(t *testing.T) {
	w := newWorld(t)
	w.standInForSystemd()
	w.write(filepath.Join(w.home, ".claude/.credentials.json"),
		`{"claudeAiOauth":{"accessToken":"made-up","refreshToken":"made-up","expiresAt":9999999999999,"scopes":["user:inference"],"subscriptionType":"max"}}`)
	w.contains(w.cli("setup"), "ANTHROPIC_API_KEY", "billed")
	delete(w.env, "ANTHROPIC_API_KEY")
	if said := w.cli("setup"); strings.Contains(said, "billed") {
		t.Errorf("of a subscription it says:\n%s", said)
	}
	w.cli("config", "set", "env.ANTHROPIC_BASE_URL", w.model.URL)
	w.contains(w.cli("service", "install", "--save-env"), "will expire", "setup-token", "env.CLAUDE_CODE_OAUTH_TOKEN")
	w.cli("config", "set", "env.ANTHROPIC_API_KEY", "made-up-key")
	w.contains(w.cli("service", "install"), "billed")
}

func TestTheDaemonSaysOnceThatClaudeCodeIsTooOld(t *testing.T) {
	w := newWorld(t)
	w.emptyPath()
	w.standIn("old-claude", "echo '2.1.99 (Claude Code)'")
	w.env["CONDUIT_CLAUDE"] = "old-claude"
	w.start()
	w.contains(w.see("2.1.99").Text, "update")
	w.waitDelivered()
	w.stop()
	w.start()
	w.until("the second check", func() bool { return strings.Count(w.output.String(), "this is Claude Code 2.1.99") == 2 })
	w.stop()
	if len(w.shown("2.1.99")) != 1 {
		t.Errorf("it was not said once:\n%s", w.phone.Transcript())
	}
}

func TestBypassModeAsRootIsExplained(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("it needs root")
	}
	w := newWorld(t)
	w.emptyPath()
	w.start()
	w.configure("[claude]\nmode = 'bypassPermissions'\n")
	w.phone.Say("/restart")
	w.contains(w.see("was not restarted").Text, "as root")
	w.contains(w.doctorFinds("claude")["claude"], "ordinary user")
	w.stop()
	w.start()
	w.until("the daemon's own notice", func() bool { return len(w.shown("as root")) == 2 })
	w.stop()

	w.env["IS_SANDBOX"] = "1" // with which Claude Code does start
	w.doctorFinds("")
	w.start()
	w.chat("a")
}

func TestConduitFollowsAllProxyAndHandsItOnUnchanged(t *testing.T) {
	w := newWorld(t)
	phone, err := url.Parse(w.phone.URL)
	w.must(err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(phone) },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) {},
	})
	defer proxy.Close()
	w.env["ALL_PROXY"], w.env["NO_PROXY"], w.env["TELEGRAM_API_URL"] = proxy.URL, "127.0.0.1", "http://telegram.invalid"
	w.start()
	defer w.stop()
	w.phone.Say("/sh echo \"seen:$HTTPS_PROXY:$ALL_PROXY\"")
	w.see("seen::" + proxy.URL)
}

func TestDoctorDoesNotVoidATapThatWaitsForTheDaemon(t *testing.T) {
	w := newWorld(t)
	w.emptyPath()
	delete(w.env, "TELEGRAM_OWNER_ID")
	code := w.pairingCode(w.cli("setup"))
	w.phone.Say("/start " + code)
	advice := w.doctorFinds("pairing")["pairing"]
	w.contains(advice, "conduit service start")
	if strings.Contains(advice, "--pair") || strings.Contains(advice, code) {
		t.Errorf("it advises: %s", advice)
	}
	w.start()
	w.see("Paired")
	w.doctorFinds("")
}

func TestDoctorHasTheDaemonTryItsFolders(t *testing.T) {
	w := newWorld(t)
	w.emptyPath()
	folder := filepath.Join(w.root, "reports")
	w.must(os.Mkdir(folder, 0o700))
	w.cli("task", "add", "--name", "report", "--on-demand", "--folder", folder, "Write it")
	w.start()
	w.doctorFinds("")
	// Not even root can open a link to itself.
	w.must(errors.Join(os.Remove(folder), os.Symlink(folder, folder)))
	w.contains(w.doctorFinds("folder")["folder"], "Conduit cannot open "+folder)
}
