package config

import "time"

// Storage is the [storage] table.
type Storage struct {
	KeepFinished time.Duration
}

func (s *Storage) table() table {
	return table{name: "storage", settings: []setting{{
		key:      "keep_finished",
		help:     "How long finished messages and requests stay in the database.",
		fallback: "30d",
		// The rows also recognise an update that Telegram delivers again, so
		// they must outlast its own copy.
		value: duration(&s.KeepFinished, "3d"),
	}}}
}
