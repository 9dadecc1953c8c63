package config

// Places is the [places] table.
type Places struct{}

func (p *Places) table(string) table { return table{name: "places"} }
