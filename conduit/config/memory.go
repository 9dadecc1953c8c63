package config

// Memory is the [memory] table.
type Memory struct{}

func (m *Memory) table(string) table { return table{name: "memory"} }
