package config

// Voice is the [voice] table.
type Voice struct{}

func (v *Voice) table(string) table { return table{name: "voice"} }
