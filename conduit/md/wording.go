package md

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// JoinParagraphs is Paragraphs for strings that are not shown as they are, such as those of a prompt.
func JoinParagraphs(pieces ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(pieces), func(p string) bool { return p == "" }), "\n\n")
}

// Count is "1 message" or "2 messages".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Length is "1 hour 30 minutes".
func Length(d time.Duration) string {
	var parts []string
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}, {time.Millisecond, "millisecond"}} {
		if n := d / unit.size; n > 0 {
			parts = append(parts, Count(int(n), unit.name))
			d %= unit.size
		}
	}
	return cmp.Or(strings.Join(parts, " "), "0 seconds")
}

// Every is "every minute" or "every 1 hour 30 minutes".
func Every(d time.Duration) string {
	if d == time.Minute || d == time.Hour || d == 24*time.Hour {
		return "every " + strings.TrimPrefix(Length(d), "1 ")
	}
	return "every " + Length(d)
}

// Elapsed is a duration as people say it: 45s, 3m 05s, 2h 10m or 3d.
func Elapsed(d time.Duration) string {
	switch s := int(d.Seconds()); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm %02ds", s/60, s%60)
	case s < 48*3600:
		return fmt.Sprintf("%dh %02dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd", s/86400)
	}
}
