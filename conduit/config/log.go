package config

// Log is the [log] table.
type Log struct {
	Debug bool
}

func (l *Log) table() table {
	return table{name: "log", settings: []setting{{
		key:      "debug",
		help:     "Whether to log in detail, including the text of messages.",
		fallback: "false",
		value:    boolean(&l.Debug),
	}}}
}
