package config

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for machines with no zone files

	"conduit/conduit/lazy"
)

// Zone is the owner's time zone, which can change while the daemon runs. Every copy of a
// Config shares the one Zone, so ask for its Location at each use, and do not keep that.
type Zone struct {
	mu       sync.RWMutex
	location *time.Location
}

// NewZone makes one that starts as location.
func NewZone(location *time.Location) *Zone { return &Zone{location: location} }

// Location is the zone as it is now.
func (z *Zone) Location() *time.Location {
	z.mu.RLock()
	defer z.mu.RUnlock()
	return z.location
}

// Set changes the zone for this process. It does not change the settings file.
func (z *Zone) Set(location *time.Location) {
	z.mu.Lock()
	defer z.mu.Unlock()
	z.location = location
}

func (z *Zone) String() string { return z.Location().String() }

func timezoneTable(field **Zone) table {
	return table{settings: []setting{{
		key:     "timezone",
		help:    "Your time zone. By default, this machine's. /timezone changes it.",
		example: "Europe/London",
		value: value{
			expected: `a zone such as "Europe/London", "America/New_York" or "UTC"`,
			parse: func(text string) error {
				location, err := FindZone(text)
				if err != nil {
					return errUnexpected
				}
				*field = NewZone(location)
				return nil
			},
			canonical: func() string { return (*field).String() },
		},
	}}}
}

var (
	zoneWord = lazy.Regexp(`[a-z]+`)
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
	name := zoneWord().ReplaceAllStringFunc(lower, func(word string) string {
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
