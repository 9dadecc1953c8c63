package config

// AFK is the [afk] table.
type AFK struct{}

func (a *AFK) table(string) table { return table{name: "afk"} }
