package tui

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"conduit/channels/websocket/protocol"
)

func TestAddressesAsPeopleTypeThem(t *testing.T) {
	for host, want := range map[string]string{
		" HTTPS://Conduit.Example.com/ ": "wss://conduit.example.com/ws",
		"conduit.example.com":            "wss://conduit.example.com/ws",
		"conduit.example.com:443":        "wss://conduit.example.com:443/ws",
		"wss://example.com/home/ws":      "wss://example.com/home/ws",
		"http://192.168.1.5:9000":        "ws://192.168.1.5:9000/ws",
		"192.168.1.5":                    "ws://192.168.1.5:8099/ws",
		"::1":                            "ws://[::1]:8099/ws",
		"desk":                           "ws://desk:8099/ws",
		"desk.local:8099":                "ws://desk.local:8099/ws",
		"ftp://example.com":              "",
		"https://":                       "",
		"two words":                      "",
	} {
		if d, err := Remote(host, "token"); d.URL != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, %v; want %q", host, d.URL, err, want)
		}
	}
}

func TestATokenTravelsUnencryptedOnlyOnPrivateNetworks(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:1": true, "[::1]:1": true, "10.1.2.3:1": true, "192.168.1.5:1": true, "100.101.102.103:1": true, "[fd7a:115c:a1e0::1]:1": true,
		"203.0.113.7:1": false, "100.128.0.1:1": false, "[2001:db8::1]:1": false, "[::ffff:203.0.113.7]:1": false,
	} {
		if err := checkPrivate(address); (err == nil) != want {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was followed") }))
	defer elsewhere.Close()
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusFound))
	defer server.Close()
	daemon, err := Remote(server.URL, "token")
	if err == nil {
		_, err = newLink(daemon, protocol.In{}).dial(t.Context())
	}
	if err == nil || !strings.Contains(err.Error(), "302") {
		t.Errorf("got %v", err)
	}
}
