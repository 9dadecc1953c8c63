package config

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

const edgeSecretVariable = "EDGE_API_SECRET"

// Edge is the [edge] table.
type Edge struct {
	URL    string // empty for no edge; https://, or http:// to loopback, with no final slash
	Secret string
}

func (e *Edge) table() table {
	return table{name: "edge", settings: []setting{{
		key:      "url",
		variable: "EDGE_URL",
		help:     "The address of your `conduit edge`. Conduit connects to it, and can then be reached there from anywhere.",
		example:  "https://conduit.example.com",
		value:    edgeURL(&e.URL),
	}, e.secretSetting()}}
}

// Whoever guesses the secret takes the daemon's place, and is handed its clients' tokens.
func (e *Edge) secretSetting() setting {
	const leastVariety = 8
	return setting{
		key:      "secret",
		variable: edgeSecretVariable,
		help:     "The secret that Conduit and its edge share.",
		secret:   true,
		value: value{
			expected: "32 to 512 random ASCII characters with no spaces, such as `openssl rand -hex 32` prints",
			parse: func(text string) error {
				if !isPassword(text, 32) || len(slices.Compact(slices.Sorted(slices.Values([]byte(text))))) < leastVariety {
					return errUnexpected
				}
				e.Secret = text
				return nil
			},
			canonical: func() string { return e.Secret },
		},
	}
}

// Check refuses an edge with no secret. Load does not, as it also serves commands that
// Claude runs, from whose environment the secret is gone.
func (e Edge) Check() error {
	if e.URL != "" && e.Secret == "" {
		return errors.New("the edge needs its secret: set edge.secret in config.toml, or " + edgeSecretVariable + ", to the one that `conduit edge` was given")
	}
	return nil
}

// EdgeSecret reads the one setting of the edge's own host, which has no config.toml.
func EdgeSecret(getenv func(string) string) (string, error) {
	var e Edge
	if err := e.secretSetting().set(unquote(getenv(edgeSecretVariable))); err != nil {
		return "", fmt.Errorf("environment variable %s is missing or weak: %w", edgeSecretVariable, err)
	}
	return e.Secret, nil
}

// edgeURL also takes the WebSocket spellings of an address.
func edgeURL(field *string) value {
	return value{
		expected: "an address that starts with https://",
		parse: func(text string) error {
			if scheme, rest, ok := strings.Cut(text, "://"); ok {
				text = strings.Replace(strings.ToLower(scheme), "ws", "http", 1) + "://" + rest
			}
			var address string
			if err := site(&address).parse(text); err != nil {
				return err
			}
			u, err := url.Parse(address)
			if err != nil || u.User != nil {
				return errUnexpected
			}
			if ip, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "http" && !ip.IsLoopback() && u.Hostname() != "localhost" {
				return errors.New("plain HTTP would expose the secret, so it is only for an edge on this machine")
			}
			*field = address
			return nil
		},
	}
}
