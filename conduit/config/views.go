package config

import "time"

// Views is the [views] table.
type Views struct {
	LongReplies bool
	ExpireAfter time.Duration
}

func (v *Views) table() table {
	return table{name: "views", settings: []setting{{
		key:      "long_replies",
		help:     "Whether a long reply arrives as its opening plus a page, and one with a wide table gets a button for its page. With false, all of it is posted in the chat.",
		fallback: "true",
		value:    boolean(&v.LongReplies),
	}, {
		key:      "expire_after",
		help:     "How long a page can be opened and a form answered.",
		fallback: "7d",
		value:    duration(&v.ExpireAfter, ""),
	}}}
}
