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
		help:     "Whether Conduit records the folder around each turn that may write. Receipts, /undo and /diff turn need that.",
		fallback: "true",
		value:    boolean(&c.Enabled),
	}, {
		key:      "keep",
		help:     "How long a turn can be undone.",
		fallback: "14d",
		value:    duration(&c.Keep, "1h"),
	}, {
		key:      "max_size_mb",
		help:     "The room, in megabytes, past which the oldest checkpoints are dropped sooner.",
		fallback: "5000",
		value:    positive(&c.MaxSizeMB, 10_000_000, "a number of megabytes, such as 5000"),
	}}}
}
