package config

import (
	"cmp"
	"slices"
	"strings"

	"conduit/conduit/md"
)

// secretVariables names the variables that hold Conduit's own secrets. They are
// kept from children whether or not the feature that reads them is set up.
func secretVariables() []string {
	var names []string
	for _, s := range settingsOf(new(Config).tables("")) {
		if s.secret && s.variable != "" {
			names = append(names, s.variable)
		}
	}
	return names
}

// Secrets lists the values to redact, longest first.
func (c Config) Secrets() []string {
	secrets := slices.Clone(c.seenSecrets)
	for _, s := range settingsOf(c.tables("")) {
		if s.secret {
			secrets = append(secrets, s.value.canonical())
		}
	}
	secrets = slices.DeleteFunc(secrets, func(s string) bool { return s == "" })
	slices.SortFunc(secrets, longestFirst)
	return slices.Compact(secrets)
}

func longestFirst(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }

// holdsSecret looks for a long secret anywhere in text. A short one must be the
// whole text: a password such as "local" must not cost children their PATH.
func holdsSecret(text string, secrets []string) bool {
	return slices.ContainsFunc(secrets, func(secret string) bool {
		if len(secret) >= md.MinSecretLength {
			return strings.Contains(text, secret)
		}
		return secret != "" && strings.TrimSpace(text) == secret
	})
}

// secretIn is the secret that a variable holds, less whatever was pasted round it.
func secretIn(variable string) string {
	if token, err := ExtractToken(variable); err == nil {
		return token
	}
	return unquote(variable)
}

// NewRenderer makes one that blanks the secrets of these settings.
func (c Config) NewRenderer() *md.Renderer {
	_, key, _ := strings.Cut(c.Telegram.Token, ":") // a bot's token is still a secret without the bot's id
	return md.NewRenderer(append(c.Secrets(), key)...)
}

// IsSecretIn says whether an entry of an environment holds one of the secrets.
func (c Config) IsSecretIn(pair string) bool {
	_, text, _ := strings.Cut(pair, "=")
	return holdsSecret(text, c.Secrets())
}
