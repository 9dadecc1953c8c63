package config

// Edge is the [edge] table.
type Edge struct{}

func (e *Edge) table(string) table { return table{name: "edge"} }
