package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"

	"conduit/channels/edge"
	"conduit/cmd/conduit/cli"
	"conduit/conduit/config"
	"conduit/systemd"
)

type edgeCommand struct {
	Domain  string `placeholder:"NAME" help:"Serve HTTPS under this name, with a certificate from Let's Encrypt, whose terms you thereby accept. Without it, serve plain HTTP for a proxy in front."`
	Listen  string `placeholder:"[HOST:]PORT" help:"Where to listen (:443 with --domain, else 127.0.0.1:8098)."`
	CertDir string `type:"path" placeholder:"FOLDER" help:"Where to keep the certificate (conduit-edge in your cache folder)."`
	Email   string `placeholder:"ADDRESS" help:"A contact for the certificate authority."`
	ACME    string `name:"acme" placeholder:"URL" help:"The ACME directory of another certificate authority."`
}

// Run takes no machine: the edge's host has no settings and no state.
func (c edgeCommand) Run(ctx context.Context) error {
	secret, err := config.EdgeSecret(os.Getenv)
	if err != nil {
		return cli.ExitError{Status: systemd.ExitBadSettings, Err: err}
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	secure, err := c.tls(ctx, log)
	if err != nil {
		return cli.ExitError{Status: systemd.ExitBadSettings, Err: err}
	}
	listener, err := net.Listen("tcp", c.address())
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%w: a port below 1024 needs root, or CAP_NET_BIND_SERVICE", err)
	}
	if err != nil {
		return err
	}
	log.Info("the edge is listening", "version", version, "address", listener.Addr(), "https", secure != nil)
	return edge.NewRelay(secret, log).Serve(ctx, listener, secure)
}

// address keeps plain HTTP on loopback unless a host is named.
func (c edgeCommand) address() string {
	host, port := "127.0.0.1", "8098"
	if c.Domain != "" {
		host, port = "", "443"
	}
	listen := strings.TrimSpace(c.Listen)
	if strings.Contains(listen, ":") {
		return listen
	}
	return net.JoinHostPort(host, cmp.Or(listen, port))
}

// tls is nil behind a proxy.
func (c edgeCommand) tls(ctx context.Context, log *slog.Logger) (*tls.Config, error) {
	if c.Domain == "" {
		if cmp.Or(c.CertDir, c.Email, c.ACME) != "" {
			return nil, errors.New("--cert-dir, --email and --acme are for a certificate: give its name with --domain")
		}
		return nil, nil
	}
	if c.CertDir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("give a folder for the certificate with --cert-dir: %w", err)
		}
		c.CertDir = filepath.Join(cache, "conduit-edge")
	}
	return edge.Certificate{Domain: c.Domain, Folder: c.CertDir, Authority: c.ACME, Email: c.Email}.TLS(ctx, log)
}
