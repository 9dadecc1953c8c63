package config

// Tunnel is the [tunnel] table.
type Tunnel struct{}

func (t *Tunnel) table(string) table { return table{name: "tunnel"} }
