package config

import (
	"cmp"
	"errors"

	"conduit/conduit/lazy"
)

// Tunnel is the [tunnel] table.
type Tunnel struct {
	Quick   bool
	Token   string // of a named tunnel, which is then run instead of a quick one
	URL     string // of a named tunnel, with no final slash
	Program string
}

// A token is JSON in base64. Cloudflare's dashboard shows it at the end of a command.
var tunnelTokenPattern = lazy.Regexp(`eyJ[A-Za-z0-9+/_-]{40,}=*`)

func (t *Tunnel) table(home string) table {
	return table{name: "tunnel", settings: []setting{{
		key:      "quick",
		help:     "Run a quick Cloudflare Tunnel, which needs no account. Its address changes each time it starts.",
		fallback: "false",
		value:    boolean(&t.Quick),
	}, {
		key:      "token",
		variable: "CLOUDFLARE_TUNNEL_TOKEN",
		help:     "The token of a named Cloudflare Tunnel, which is then run instead of a quick one.",
		secret:   true,
		value: value{
			expected: "the token from Cloudflare's dashboard, which starts with eyJ",
			parse: func(text string) error {
				t.Token = tunnelTokenPattern().FindString(text)
				if t.Token == "" {
					return errUnexpected
				}
				return nil
			},
			canonical: func() string { return t.Token },
		},
	}, {
		key:     "url",
		help:    "The public host name that you gave the named tunnel at Cloudflare. Without it, `http.base_url` is taken to be that name.",
		example: "https://conduit.example.com",
		value:   site(&t.URL),
	}, {
		key:      "program",
		help:     "The `cloudflared` program.",
		fallback: "cloudflared",
		value:    program(&t.Program, home),
	}}}
}

// On says whether a tunnel is to run.
func (t Tunnel) On() bool { return t.Quick || t.Token != "" }

// Address is where a named tunnel is reached. It is empty for any other.
func (t Tunnel) Address(h HTTP) string {
	if t.Token == "" {
		return ""
	}
	return cmp.Or(t.URL, h.BaseURL)
}

// Check refuses a named tunnel whose address is unknown.
func (t Tunnel) Check(h HTTP) error {
	if t.Token != "" && t.Address(h) == "" {
		return errors.New("the named tunnel needs its address: set tunnel.url in config.toml, or VIEW_BASE_URL, to the public host name that you gave it at Cloudflare")
	}
	return nil
}
