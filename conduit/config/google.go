package config

// Google is the [google] table.
type Google struct{}

func (g *Google) table(string) table { return table{name: "google"} }
