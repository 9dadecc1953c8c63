package config

import (
	"os"
	"slices"
	"testing"
)

func pathsHolding(t *testing.T, settings string) Paths {
	t.Helper()
	dir := t.TempDir()
	paths := Paths{Home: dir, ConfigDir: dir, StateDir: dir}
	if err := os.WriteFile(paths.Config(), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	return paths
}

func TestOnlyAVariableThatChangesASettingOverridesIt(t *testing.T) {
	env := map[string]string{"VIEW_PORT": " 9000 ", "TELEGRAM_OWNER_ID": `"8"`, "CONDUIT_LISTEN": "localhost", "VIEW_BASE_URL": ""}
	got, err := Overrides(pathsHolding(t, "http.port = 9000\ntelegram.owner_id = 7\n"), func(name string) string { return env[name] })
	if want := []Override{{"TELEGRAM_OWNER_ID", "telegram.owner_id", "8"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestALoginIsTakenOutOfTheSettingsInAnyLayout(t *testing.T) {
	for settings, want := range map[string]string{
		"[env]\r\nCLAUDE_CODE_OAUTH_TOKEN = \"\"\"x\"\"\" # mine\r\n":     "[env]\r\nCLAUDE_CODE_OAUTH_TOKEN = \"\" # mine\r\n",
		`env = {ANTHROPIC_AUTH_TOKEN = 'x', AWS_SECRET_ACCESS_KEY = "y"}`: `env = {ANTHROPIC_AUTH_TOKEN = "", AWS_SECRET_ACCESS_KEY = ""}`,
		`env.ANTHROPIC_API_KEY = "$WORK_KEY"`:                             `env.ANTHROPIC_API_KEY = "$WORK_KEY"`,
		`env.CLAUDE_CODE_USE_BEDROCK = "1"`:                               `env.CLAUDE_CODE_USE_BEDROCK = "1"`,
		`env.AWS_BEARER_TOKEN_BEDROCK = "x"`:                              `env.AWS_BEARER_TOKEN_BEDROCK = ""`,
	} {
		if got, _, err := WithoutLogin(pathsHolding(t, settings).Config()); err != nil || string(got) != want {
			t.Errorf("%s became %s (%v)", settings, got, err)
		}
	}
}

func TestOnlyPathsInsideTheOldHomeAreRehomed(t *testing.T) {
	paths := pathsHolding(t, "a = '/root'\nb = ['/rootless', '/root/x']\nc = '/var/root/x' # /root\nd = 5\n")
	got, err := Rehomed(paths.Config(), "/root", `/home/o"n`)
	if want := "a = \"/home/o\\\"n\"\nb = [\"/rootless\", \"/home/o\\\"n/x\"]\nc = '/var/root/x' # /root\nd = 5\n"; err != nil || string(got) != want {
		t.Errorf("got %s (%v)", got, err)
	}
}
