package config

import "time"

// Memory is the [memory] table.
type Memory struct {
	KeepExchanges time.Duration
	CairnDir      string // empty with Cairn off
	CairnWait     time.Duration
}

func (m *Memory) table(home string) table {
	return table{name: "memory", settings: []setting{{
		key:      "keep_exchanges",
		help:     "How long /search can find what you and Claude said. Saved facts are kept until they are forgotten.",
		fallback: "forever",
		value:    durationOrForever(&m.KeepExchanges, ""),
	}, {
		key:      "cairn_dir",
		variable: "CAIRN_DIR",
		help:     "The folder where Cairn is installed. Setting it runs Cairn's prompt and stop hooks around each turn.",
		example:  "~/cairn",
		value:    fullPath(&m.CairnDir, home),
	}, {
		key:      "cairn_wait",
		help:     "How long a message waits for Cairn's prompt hook before it goes to Claude without Cairn's context.",
		fallback: "10s",
		value:    duration(&m.CairnWait, ""),
	}}}
}
