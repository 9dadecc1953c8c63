package config

// Views is the [views] table.
type Views struct{}

func (v *Views) table(string) table { return table{name: "views"} }
