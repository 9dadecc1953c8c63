package e2e

import (
	"strings"
	"testing"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

func TestSettingsAreChangedWithoutAnEditor(t *testing.T) {
	w := newWorld(t)
	w.configure("[claude]\nmodell = 'haiku'\n")
	w.contains(w.refused("config", "set", "idle-after", "2", "hours"), "saved", "line 3", "modell")
	w.cli("config", "unset", "claude.modell")
	w.contains(w.refused("config", "set", "http.port=web"), "expected a port")
	w.contains(w.cli("config", "set", "http.port", "=", "1"), "VIEW_PORT overrides")
	w.contains(w.cli("config", "get", "claude.idle_after"), "2 hours (config.toml)", "idle conversation")
	w.contains(w.cli("config", "unset", "idle_after"), "claude.idle_after is now 30m")

	piped := w.spawn("pass word$HOME'\r\n", "config", "set", "env.SHOP_PASSWORD")
	w.wait(piped)
	listed := piped.stdout.String() + w.cli("config") + w.cli("config", "--json")
	w.contains(listed, "env.SHOP_PASSWORD", "TELEGRAM_BOT_TOKEN")
	if strings.Contains(listed, "pass word") || strings.Contains(listed, telegramtest.Token) {
		t.Errorf("a secret is shown:\n%s", listed)
	}
	w.start()
	w.ask("a", claudetest.Bash(`echo "$SHOP_PASSWORD" > given`))
	w.press("Allow", "given")
	w.answered("a")
	if w.read("given") != "pass word$HOME'\n" {
		t.Errorf("Claude was given %q", w.read("given"))
	}
	w.contains(w.cli("config", "unset", "env.SHOP_PASSWORD"), "not set", "/restart")
}

func TestGeneratedTokensShowNowhereAndDebugNeedsNoRestart(t *testing.T) {
	w := newWorld(t)
	tokens := []string{w.cli("hooks", "token")}
	w.start()
	tokens = append(tokens, w.cli("hooks", "token", "--new"), w.cli("chat", "--print-token"))
	all := strings.Join(strings.Fields(strings.Join(tokens, "")), " ")
	w.cli("config", "set", "debug", "on")
	w.phone.Say("they are " + all + " " + w.model.Script("a", claudetest.Say("So: "+all+", I think.")))
	seen := w.see("I think.").Text + w.model.WaitSaw(t, "they are").Whole
	w.until("the message in the log", func() bool { return strings.Contains(w.output.String(), "they are") })
	for token := range strings.FieldsSeq(all) {
		if strings.Contains(seen+w.output.String(), token) {
			t.Errorf("%s reached the chat, the model or the log", token)
		}
	}
	w.phone.Say("/settings")
	w.contains(w.see("conduit config set").Text, "/model", "/restart")
}
