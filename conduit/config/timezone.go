package config

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // for machines with no zone files
)

func timezoneTable(field **time.Location) table {
	return table{settings: []setting{{
		key:     "timezone",
		help:    "Your time zone. By default, this machine's.",
		example: "Europe/London",
		value: value{
			expected: `a zone such as "Europe/London", "America/New_York" or "UTC"`,
			parse: func(text string) (err error) {
				*field, err = parseZone(text)
				return err
			},
			canonical: func() string { return (*field).String() },
		},
	}}}
}

var (
	zoneWord = regexp.MustCompile(`[a-z]+`)
	// irregularZoneWords are the words in zone names that are not simply capitalised.
	irregularZoneWords = []string{
		"UTC", "UCT", "GMT", "US", "ACT", "NSW", "LHI", "of", "es", "au", "McMurdo",
		"DumontDUrville", "ComodRivadavia", "DeNoronha", "EasterIsland", "BajaNorte", "BajaSur",
	}
)

// parseZone refuses abbreviations: "EST" is a valid zone, but one with no
// summer time, which is seldom what its writer means.
func parseZone(text string) (*time.Location, error) {
	lower := strings.Join(strings.Fields(strings.ToLower(text)), "_")
	name := zoneWord.ReplaceAllStringFunc(lower, func(word string) string {
		for _, irregular := range irregularZoneWords {
			if strings.EqualFold(word, irregular) {
				return irregular
			}
		}
		return strings.ToUpper(word[:1]) + word[1:]
	})
	if strings.HasSuffix(name, "/Knox_In") {
		name = strings.TrimSuffix(name, "In") + "IN"
	}
	if !strings.Contains(name, "/") && name != "UTC" && name != "GMT" {
		return nil, errUnexpected
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, errUnexpected
	}
	return zone, nil
}

// machineZone is the zone that TZ or the etc folder names. time.Local keeps the
// same time, but calls itself "Local", which tells Claude nothing.
func machineZone(tz, etc string) *time.Location {
	name := strings.TrimPrefix(tz, ":")
	if name == "" || name == filepath.Join(etc, "localtime") {
		name = systemZoneName(etc)
	}
	if _, after, ok := strings.Cut(name, "zoneinfo/"); ok {
		name = after
	}
	if zone, err := time.LoadLocation(name); err == nil && name != "" {
		return zone
	}
	return time.Local
}

func systemZoneName(etc string) string {
	if target, err := os.Readlink(filepath.Join(etc, "localtime")); err == nil {
		return target
	}
	name, _ := os.ReadFile(filepath.Join(etc, "timezone")) // absent on many systems
	return strings.TrimSpace(string(name))
}
