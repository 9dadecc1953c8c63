package tui

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
)

// Daemon says how to reach one.
type Daemon struct {
	URL    string // of its /ws
	Client *http.Client
	Token  func(context.Context) (string, error) // asked for at each connection
}

var errExposed = errors.New("the token would cross the internet unencrypted: use an https:// address, or a private network such as Tailscale")

// Remote is the daemon at host, which is a URL, or a name or address with an optional port.
func Remote(host, token string) (Daemon, error) {
	u, err := socketURL(host)
	if err != nil {
		return Daemon{}, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if u.Scheme == "ws" {
		// Judged by the address that is really dialled, whatever name led to it.
		dialer := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error { return checkPrivate(address) }}
		transport.Proxy, transport.DialContext = nil, dialer.DialContext
	}
	// A redirect could lead from wss:// to ws://, or to another host.
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return Daemon{URL: u.String(), Client: client, Token: func(context.Context) (string, error) { return token, nil }}, nil
}

// socketURL takes a bare domain for an edge or a tunnel, and any other bare host for the daemon's own port.
func socketURL(host string) (*url.URL, error) {
	const ownPort = "8099"
	text := strings.TrimSpace(host)
	if address, err := netip.ParseAddr(text); err == nil {
		text = net.JoinHostPort(address.String(), ownPort)
	}
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.User != nil {
		return nil, fmt.Errorf("%q is not an address such as https://conduit.example.com or 192.168.1.5:8099", host)
	}
	switch u.Scheme {
	case "https", "wss":
		u.Scheme = "wss"
	case "http", "ws":
		u.Scheme = "ws"
	case "":
		u.Scheme = "ws"
		if port := u.Port(); port == "443" || port == "" && strings.Contains(u.Host, ".") {
			u.Scheme = "wss"
		} else if port == "" {
			u.Host = net.JoinHostPort(u.Hostname(), ownPort)
		}
	default:
		return nil, fmt.Errorf("the address %q must start with https:// or http://", host)
	}
	path := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/ws") + "/ws"
	return &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host), Path: path}, nil
}

func checkPrivate(address string) error {
	peer, err := netip.ParseAddrPort(address)
	if err != nil {
		return fmt.Errorf("read the address to dial: %w", err)
	}
	tailscale := netip.MustParsePrefix("100.64.0.0/10")
	if ip := peer.Addr().Unmap(); ip.IsLoopback() || ip.IsPrivate() || tailscale.Contains(ip) {
		return nil
	}
	return errExposed
}
