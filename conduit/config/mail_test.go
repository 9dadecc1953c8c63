package config

import (
	"os"
	"slices"
	"testing"
)

func TestAnAppPasswordIsOneOfConduitsSecrets(t *testing.T) {
	paths := withFile(t, "")
	must(t, paths.Create())
	must(t, ChangeMailAccounts(paths, func([]MailAccount) ([]MailAccount, error) {
		return []MailAccount{{Address: "a@example.com", Password: "madeupmadeupmade", CalDAV: CalDAV{Password: "made-up-for-calendars"}}}, nil
	}))
	same(t, modeOf(t, paths.MailAccounts()), 0o600)
	c, err := Load(paths, variables{}.get)
	must(t, err)
	same(t, c.NewRenderer().Redact("madeupmadeupmade, made upma deup made, made-up-for-calendars"), "‹secret›, ‹secret›, ‹secret›")
	if env := c.ChildEnv([]string{"KEPT=1", "IMAP_URL=imaps://a:madeupmadeupmade@host"}); !slices.Equal(env, []string{"KEPT=1", "CONDUIT_CHILD=1"}) {
		t.Errorf("a child gets %q", env)
	}
	must(t, os.WriteFile(paths.Config(), []byte("[env]\nMAIL = 'madeupmadeupmade'"), 0o600))
	_, err = Load(paths, variables{}.get)
	wantError(t, err, "own secrets")
}

func TestDamagedMailAccountsStopNothingElse(t *testing.T) {
	paths := withFile(t, "")
	must(t, paths.Create())
	must(t, os.WriteFile(paths.MailAccounts(), []byte(`[{"password":`), 0o600))
	_, err := Load(paths, variables{}.get)
	must(t, err)
	wantError(t, ChangeMailAccounts(paths, nil), "is damaged", "conduit mail add")
}

func TestTriageSettingsKeepTheirNamesUnderGoogle(t *testing.T) {
	paths := withFile(t, "[google]\nmodel = 'sonnet' # mine\nmark_read = true\n")
	must(t, Set(paths, "mail.model", "opus"))
	must(t, Set(paths, "google.triage", "off"))
	c, err := Load(paths, variables{}.get)
	must(t, err)
	if m := c.Mail; m.Model != "opus" || !m.MarkRead || m.Triage {
		t.Errorf("the settings are %+v, from\n%s", m, read(t, paths.Config()))
	}
}
