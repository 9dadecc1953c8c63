package config

import (
	"slices"
	"strings"
	"time"
)

// Forever is how long something is kept for which the owner has set no limit.
const Forever = longest

// Storage is the [storage] table.
type Storage struct {
	KeepFinished time.Duration
	KeepFiles    time.Duration
}

func (s *Storage) table() table {
	return table{name: "storage", settings: []setting{{
		key:      "keep_finished",
		help:     "How long finished messages and requests stay in the database.",
		fallback: "30d",
		// The rows also recognise an update that Telegram delivers again, so
		// they must outlast its own copy.
		value: duration(&s.KeepFinished, "3d"),
	}, {
		key:     "keep_files",
		help:    "How long a file that you have sent is kept, unless it has been changed. By default that is forever, or as long as keep_finished if you have set that.",
		example: "90d",
		value:   durationOrForever(&s.KeepFiles, "1d"),
	}}}
}

// fillInKeepFiles runs once the file has been applied.
func (s *Storage) fillInKeepFiles(doc document) {
	setsKeepFinished := func(e entry) bool { return e.key == "storage.keep_finished" && strings.TrimSpace(e.text) != "" }
	switch {
	case s.KeepFiles != 0:
	case slices.ContainsFunc(doc.entries, setsKeepFinished):
		s.KeepFiles = s.KeepFinished
	default:
		s.KeepFiles = Forever
	}
}
