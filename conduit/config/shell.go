package config

import "time"

// Shell is the [shell] table.
type Shell struct {
	TimeLimit time.Duration
}

func (s *Shell) table() table {
	return table{name: "shell", settings: []setting{{
		key:      "time_limit",
		help:     "How long a command from /sh, and whatever it starts, may run.",
		fallback: "30m",
		value:    duration(&s.TimeLimit, "1s"),
	}}}
}
