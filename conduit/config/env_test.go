package config

import "testing"

func TestChildEnv(t *testing.T) {
	c := load(t, "[telegram]\ntoken = '"+otherToken+"'\n[env]\nEDITOR = 'ed'", variables{"TELEGRAM_BOT_TOKEN": botFather})
	got := c.ChildEnv([]string{
		"PATH=/usr/local/bin", "EDITOR=vi", "ANTHROPIC_API_KEY=made-up", "EMPTY=",
		"TELEGRAM_BOT_TOKEN=" + botFather, "TUI_AUTH_TOKEN=terminal-secret", "CONDUIT_HOOK_TOKEN=",
		"EDGE_API_SECRET=e", "CLOUDFLARE_TUNNEL_TOKEN=c", "OWNTRACKS_PASSWORD=local",
		"BOT_URL=https://example.org/bot" + token + "/getMe", "OLD=" + otherToken, "AUTH=Bearer terminal-secret", "COPY=local",
		"NOTIFY_SOCKET=/run/notify", "WATCHDOG_USEC=1", "WATCHDOG_PID=2", "CONDUIT_CHILD=0",
	})
	same(t, got, []string{"PATH=/usr/local/bin", "ANTHROPIC_API_KEY=made-up", "EMPTY=", "EDITOR=ed", "CONDUIT_CHILD=1"})
}

func TestEnvTableExpandsAsAShellDoes(t *testing.T) {
	c := load(t, `[env]
PATH = "~/bin:${PATH}"
LITERAL = '~/$PATH'
UNSET = "pa$$word"
EMPTY = ""`, variables{"PATH": "/bin"})
	same(t, c.Env, map[string]string{"PATH": "/home/owner/bin:/bin", "LITERAL": "~/$PATH", "UNSET": "pa$$word", "EMPTY": ""})

	_, err := Load(withFile(t, `env.X = "$TUI_AUTH_TOKEN"`), variables{"TUI_AUTH_TOKEN": "terminal-secret"}.get)
	wantError(t, err, "own secrets")
}

func TestSecrets(t *testing.T) {
	c := load(t, "telegram.token = '"+otherToken+"'", variables{"TELEGRAM_BOT_TOKEN": botFather, "EDGE_API_SECRET": " " + edgeSecret + "\n"})
	same(t, c.Secrets(), []string{token, otherToken, edgeSecret})
	same(t, Config{Telegram: Telegram{Token: token}}.Secrets(), []string{token})
	same(t, len(load(t, "", nil).Secrets()), 0)
}

func TestExtractToken(t *testing.T) {
	for _, pasted := range []string{token, " " + token + "\r\n", botFather, "`" + token + "`.", "https://api.telegram.org/bot" + token + "/getMe", botFather + botFather} {
		got, err := ExtractToken(pasted)
		must(t, err)
		same(t, got, token)
	}
	for pasted, want := range map[string]string{"": "no bot token", token[:20]: "no bot token", botFather + " " + otherToken: "more than one"} {
		_, err := ExtractToken(pasted)
		wantError(t, err, want)
	}
}
