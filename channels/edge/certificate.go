package edge

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"

	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"
	"golang.org/x/net/idna"
	"golang.org/x/time/rate"
)

// Certificate says how an edge gets its own.
type Certificate struct {
	Domain    string
	Folder    string // keeps it, and the account's key, between runs
	Authority string // an ACME directory; Let's Encrypt's, if empty
	Email     string // for the authority's notices; optional
}

// TLS gets the certificate at the first visit, and renews it. The authority checks the
// domain over TLS on port 443, so port 80 stays closed.
func (c Certificate) TLS(ctx context.Context, log *slog.Logger) (*tls.Config, error) {
	domain, err := hostName(c.Domain)
	if err != nil {
		return nil, err
	}
	// autocert ignores a folder that it cannot write to, and would then use up the
	// authority's allowance with a new certificate at each start.
	cache := autocert.DirCache(c.Folder)
	if err := errors.Join(cache.Put(ctx, "probe", nil), cache.Delete(ctx, "probe")); err != nil {
		return nil, fmt.Errorf("keep certificates in %s: %w", c.Folder, err)
	}
	manager := &autocert.Manager{
		Prompt: autocert.AcceptTOS, HostPolicy: autocert.HostWhitelist(domain), Cache: cache, Email: c.Email,
		Client: &acme.Client{DirectoryURL: c.Authority},
	}
	failures := rate.Sometimes{Interval: time.Minute}
	return &tls.Config{
		// Without HTTP/2 a connection carries one request at a time, so the limits on connections bound requests too.
		NextProtos: []string{"http/1.1", acme.ALPNProto},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			certificate, err := manager.GetCertificate(hello)
			if err != nil && strings.EqualFold(hello.ServerName, domain) {
				failures.Do(func() { log.Error("get a certificate", "domain", domain, "error", err) })
			}
			return certificate, err
		},
	}, nil
}

// hostName also takes the name as an address, as it stands in edge.url.
func hostName(text string) (string, error) {
	name := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "https://")
	name, err := idna.Lookup.ToASCII(strings.TrimRight(name, "/."))
	if err != nil || net.ParseIP(name) != nil || !strings.Contains(name, ".") {
		return "", fmt.Errorf("%q is not a domain name such as conduit.example.com", text)
	}
	return name, nil
}
