package disk

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestSecretFilesAreKnownByName(t *testing.T) {
	for secret, names := range map[bool]string{
		true: ".env .ENV .env.local .env.production.local .env-staging .envrc .env~ .env.example.local prod.env Prod.Env.bak app.env.local api/.env " +
			"id_rsa id_ed25519 id_ed25519_sk id_rsa.old server.pem TLS.KEY tls.key.1 a.p12 a.pfx a.ppk " +
			".npmrc .pypirc .netrc _netrc .git-credentials .pgpass credentials credentials.json",
		false: ".env.example .ENV.Sample .env.template .env.dist .env.local.example .env.example.bak example.env prod.env.example .npmrc.example " +
			"id_rsa.pub id_ed25519-cert.pub env env.go config.env.ts .env/lib/site.py key.go monkey credentials.go README.md",
	} {
		for name := range strings.FieldsSeq(names) {
			if reason := SecretReason(name); (reason != "") != secret {
				t.Errorf("%s gave %q", name, reason)
			}
		}
	}
}

func TestSecretFilesAreKnownByLinkAndContent(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	pem := func(kind string) []byte { return []byte("-----BEGIN " + kind + "-----\nbWFkZSB1cA==\n") }
	write := func(name string, data []byte) error { return os.WriteFile(name, data, 0o600) }
	err := errors.Join(
		write(".env", nil), write("plain", nil), write("certificate", pem("CERTIFICATE")), write("deploy", pem("OPENSSH PRIVATE KEY")),
		write(".env.example", pem("PRIVATE KEY")), write("log", append(make([]byte, 2*scanChunk-10), pem("PGP PRIVATE KEY BLOCK")...)),
		os.Symlink(".env", "notes"), os.Symlink("plain", ".npmrc"), os.Symlink(".npmrc", "through"), os.Symlink("deploy", "to-key"),
		os.Symlink("plain", "harmless"), os.Symlink("loop", "loop"), syscall.Mkfifo("pipe", 0o600))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"notes": "a file named .env usually holds secrets", "through": "a file named .npmrc usually holds secrets",
		"deploy": "it holds a private key", "to-key": "it holds a private key", "log": "it holds a private key", ".env.example": "it holds a private key",
		"plain": "", "certificate": "", "harmless": "", "loop": "", "pipe": "", "missing": "", ".": "",
	} {
		if got := SecretReason(filepath.Join(dir, name)); got != want {
			t.Errorf("%s gave %q, want %q", name, got, want)
		}
	}
	if reason := SecretReason("deploy"); reason != "" {
		t.Errorf("a relative path was looked up: %q", reason)
	}
	if SecretReason("gone", []byte("x"), pem("RSA PRIVATE KEY")) == "" {
		t.Error("the content that the caller has was not checked")
	}
}
