package config

// Chat is the [chat] table.
type Chat struct{}

func (c *Chat) table(string) table { return table{name: "chat"} }
