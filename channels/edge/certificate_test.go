package edge

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"conduit/conduit/conduittest"
)

const domain = "edge.test"

// keepCertificate puts a self-signed one in folder, as an earlier run would have left it.
func keepCertificate(t *testing.T, folder string) *x509.CertPool {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	conduittest.Must(t, err)
	template := &x509.Certificate{DNSNames: []string{domain}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 3, 0)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	conduittest.Must(t, err)
	private, err := x509.MarshalECPrivateKey(key)
	conduittest.Must(t, err)
	public := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	conduittest.Must(t, os.WriteFile(filepath.Join(folder, domain), append(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private}), public...), 0o600))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(public)
	return roots
}

// refusingAuthority counts the calls that it gets.
func refusingAuthority(t *testing.T) (url string, calls *atomic.Int64) {
	calls = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		http.Error(w, "closed today", http.StatusForbidden)
	}))
	t.Cleanup(server.Close)
	return server.URL, calls
}

func TestTheLinkAndVisitorsUseAKeptCertificate(t *testing.T) {
	var log logBook
	folder := t.TempDir()
	trust := &tls.Config{RootCAs: keepCertificate(t, folder), ServerName: domain}
	authority, calls := refusingAuthority(t)
	secure, err := Certificate{Domain: " HTTPS://Edge.Test/ ", Folder: folder, Authority: authority}.TLS(t.Context(), log.logger())
	conduittest.Must(t, err)
	e := startEdge(t, secure)
	url := "https://" + e.address

	startDaemon(t, url, says(""), func(d *Dialler) {
		d.transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: domain}
	}).waitDown("unknown authority")
	startDaemon(t, url, says("secure"), func(d *Dialler) { d.transport.TLSClientConfig = trust }).waitUp()
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}}
	resp, err := client.Get(url)
	conduittest.Must(t, err)
	defer resp.Body.Close()
	if text, _ := io.ReadAll(resp.Body); string(text) != "secure" {
		t.Errorf("the answer was %q", text)
	}
	if handshake(t.Context(), e, "other.test") == nil || calls.Load() > 0 || log.String() != "" {
		t.Errorf("another name was served, or led to %d calls on the authority:\n%s", calls.Load(), log.String())
	}
}

func handshake(ctx context.Context, e *testEdge, name string) error {
	dialer := tls.Dialer{Config: &tls.Config{ServerName: name, InsecureSkipVerify: true}}
	conn, err := dialer.DialContext(ctx, "tcp", e.address)
	if err == nil {
		conn.Close()
	}
	return err
}

func TestAnAuthoritysRefusalIsLogged(t *testing.T) {
	var log logBook
	authority, _ := refusingAuthority(t)
	secure, err := Certificate{Domain: domain, Folder: filepath.Join(t.TempDir(), "new"), Authority: authority}.TLS(t.Context(), log.logger())
	conduittest.Must(t, err)
	if handshake(t.Context(), startEdge(t, secure), domain) == nil || !strings.Contains(log.String(), "closed today") {
		t.Errorf("the log has:\n%s", log.String())
	}
}

func TestBadCertificateSettingsAreRefusedAtTheStart(t *testing.T) {
	for _, name := range []string{"localhost", "192.0.2.1", "edge.test:443", "*.edge.test", "http://edge.test", "edge.test/path"} {
		if _, err := hostName(name); err == nil {
			t.Errorf("%q was taken for a domain", name)
		}
	}
	file := filepath.Join(t.TempDir(), "file")
	conduittest.Must(t, os.WriteFile(file, nil, 0o600))
	if _, err := (Certificate{Domain: domain, Folder: file}).TLS(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "keep certificates in") {
		t.Errorf("a folder that cannot be written gave %v", err)
	}
}
