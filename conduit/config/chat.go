package config

// Chat is the [chat] table.
type Chat struct {
	Token string // empty to use the one that the daemon generates
}

// The token is all that guards a shell, and a stranger may guess at it all day.
func (c *Chat) table(string) table {
	return table{name: "chat", settings: []setting{{
		key:      "token",
		variable: "TUI_AUTH_TOKEN",
		help:     "The token for terminal clients on other machines. Without it the daemon generates one, which `conduit chat --print-token` shows.",
		secret:   true,
		value:    password(&c.Token, 16),
	}}}
}
