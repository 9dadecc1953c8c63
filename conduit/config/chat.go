package config

// Chat is the [chat] table.
type Chat struct {
	Token string // empty to use the one that the daemon generates
}

// The token must be long, because it alone guards a shell and nothing limits wrong guesses.
func (c *Chat) table() table {
	return table{name: "chat", settings: []setting{{
		key:      "token",
		variable: "TUI_AUTH_TOKEN",
		help:     "The token for terminal clients on other machines. Without it Conduit generates one, which `conduit chat --print-token` shows.",
		secret:   true,
		value:    password(&c.Token, 16),
	}}}
}
