package config

import (
	"slices"
	"strings"
	"testing"
)

const (
	edgeSecret  = "0123456789abcdef0123456789abcdef"
	tunnelToken = "eyJhIjoibWFkZS11cCIsInQiOiJtYWRlLXVwIiwicyI6Im1hZGUtdXAifQ=="
)

func TestEdgeURL(t *testing.T) {
	for typed, want := range map[string]string{
		" Edge.Example.com/ ": "https://edge.example.com", "WSS://edge.example.com:8443": "https://edge.example.com:8443",
		"https://example.com/Conduit/": "https://example.com/Conduit", "ws://LOCALHOST:8098": "http://localhost:8098",
		"http://127.0.0.1:8098": "http://127.0.0.1:8098", "http://[::1]:8098": "http://[::1]:8098",
	} {
		same(t, load(t, "", variables{"EDGE_URL": typed}).Edge.URL, want)
	}
	for typed, want := range map[string]string{
		"http://edge.example.com": "plain HTTP", "ws://192.168.1.2": "plain HTTP", "http://localhost.example.com": "plain HTTP",
		"http://127.0.0.1@example.com": "expected", "ftp://example.com": "expected", "edge": "expected",
	} {
		_, err := Load(withFile(t, ""), variables{"EDGE_URL": typed}.get)
		wantError(t, err, "EDGE_URL", want)
	}
}

func TestAWeakOrMissingEdgeSecretIsRefused(t *testing.T) {
	got, err := EdgeSecret(variables{"EDGE_API_SECRET": ` "` + edgeSecret + "\"\r\n"}.get)
	must(t, err)
	same(t, got, edgeSecret)
	for _, weak := range []string{edgeSecret[1:], strings.Repeat("secret", 8), edgeSecret + " x", edgeSecret + "é"} {
		env := variables{"EDGE_API_SECRET": weak}
		_, err := EdgeSecret(env.get)
		wantError(t, err, "openssl rand")
		_, err = Load(withFile(t, ""), env.get)
		wantError(t, err, "openssl rand")
	}
	_, err = EdgeSecret(variables{}.get)
	wantError(t, err, "EDGE_API_SECRET is missing")
	wantError(t, load(t, "edge.url = 'edge.example.com'", nil).Edge.Check(), "edge.secret")
}

func TestTunnelSettings(t *testing.T) {
	same(t, load(t, "", nil).Tunnel.On(), false)
	c := load(t, "edge.secret = '"+edgeSecret+"'\ntunnel.token = 'sudo cloudflared service install "+tunnelToken+"'", nil)
	same(t, c.Secrets(), []string{tunnelToken, edgeSecret})
	same(t, slices.Contains(c.ChildEnv([]string{"TUNNEL_TOKEN=" + tunnelToken}), "TUNNEL_TOKEN="+tunnelToken), false)
	wantError(t, c.Tunnel.Check(c.HTTP), "tunnel.url")
	same(t, c.Tunnel.Address(HTTP{BaseURL: "https://base.example.com"}), "https://base.example.com")
	_, err := Load(withFile(t, ""), variables{"CLOUDFLARE_TUNNEL_TOKEN": "my-tunnel"}.get)
	wantError(t, err, "starts with eyJ")
}
