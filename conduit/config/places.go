package config

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Places is the [places] table.
type Places struct {
	OwnTracksPassword string // empty while OwnTracks is off
}

func (p *Places) table() table {
	return table{name: "places", settings: []setting{{
		key:      "owntracks_password",
		variable: "OWNTRACKS_PASSWORD",
		help:     "The password that the OwnTracks app sends to POST /owntracks. Setting it turns OwnTracks on. It gives access to nothing else.",
		secret:   true,
		value: optional(&p.OwnTracksPassword, value{
			expected: "12 to 512 characters that cannot be guessed",
			parse: func(text string) error {
				if n := utf8.RuneCountInString(text); n < 12 || n > longestPassword || strings.ContainsFunc(text, unicode.IsControl) {
					return errUnexpected
				}
				p.OwnTracksPassword = text
				return nil
			},
			canonical: func() string { return p.OwnTracksPassword },
		}),
	}}}
}
