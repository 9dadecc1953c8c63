package config

import "time"

// Checkpoints is the [checkpoints] table.
type Checkpoints struct {
	Enabled   bool
	Keep      time.Duration
	MaxSizeMB int64
}

func (c *Checkpoints) table() table {
	return table{name: "checkpoints", settings: []setting{{
		key:      "enabled",
		help:     "Whether Conduit saves a checkpoint of the folder before and after each turn that may change it. Receipts, /undo and /diff turn need that.",
		fallback: "true",
		value:    boolean(&c.Enabled),
	}, {
		key:      "keep",
		help:     "How long a turn can be undone.",
		fallback: "14d",
		value:    duration(&c.Keep, "1h"),
	}, {
		key:      "max_size_mb",
		help:     "How much disk space checkpoints may use, in megabytes. Past that, the oldest are dropped early.",
		fallback: "5000",
		value:    positive(&c.MaxSizeMB, 10_000_000, "a number of megabytes, such as 5000"),
	}}}
}
