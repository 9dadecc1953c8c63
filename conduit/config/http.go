package config

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// HTTP is the [http] table.
type HTTP struct {
	Listen  string // an IP address, with no brackets or port
	Port    int
	BaseURL string // the public address, if any, with no final slash
}

// Address is the TCP address to bind, for net.Listen.
func (h HTTP) Address() string {
	return net.JoinHostPort(h.Listen, strconv.Itoa(h.Port))
}

func (h *HTTP) table() table {
	return table{name: "http", settings: []setting{{
		key:      "listen",
		variable: "CONDUIT_LISTEN",
		help:     "The address that Conduit listens on. The default is reachable only from this machine; a Tailscale address opens it to your other devices.",
		fallback: "127.0.0.1",
		value:    ipAddress(&h.Listen),
	}, {
		key:      "port",
		variable: "VIEW_PORT",
		help:     "The TCP port.",
		fallback: "8099",
		value:    positive(&h.Port, 65535, "a port number from 1 to 65535"),
	}, {
		key:      "base_url",
		variable: "VIEW_BASE_URL",
		help:     "The address at which your phone reaches that port, if it can. Long replies are then links instead of attached pages.",
		example:  "https://conduit.example.com",
		value:    baseURL(&h.BaseURL),
	}}}
}

func ipAddress(field *string) value {
	return value{
		expected: `an IP address with no port, such as "127.0.0.1"`,
		parse: func(text string) error {
			if strings.EqualFold(text, "localhost") {
				text = "127.0.0.1"
			}
			address, err := netip.ParseAddr(strings.Trim(text, "[]"))
			if err != nil {
				return errUnexpected
			}
			*field = address.String()
			return nil
		},
	}
}
