package config

// Tasks is the [tasks] table.
type Tasks struct{}

func (t *Tasks) table(string) table { return table{name: "tasks"} }
