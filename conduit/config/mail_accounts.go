package config

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"conduit/conduit/disk"
	"conduit/conduit/lazy"
)

// MailAccounts is the file of the accounts that `conduit mail add` has added, with their passwords.
func (p Paths) MailAccounts() string { return filepath.Join(p.StateDir, "mail-accounts.json") }

// MailAccount is an account that is reached by IMAP, submission and perhaps CalDAV.
type MailAccount struct {
	Address  string     `json:"address"`
	User     string     `json:"user"`
	Password string     `json:"password"`
	IMAP     MailServer `json:"imap"`
	SMTP     MailServer `json:"smtp"`
	CalDAV   CalDAV     `json:"caldav,omitzero"`
	// Authority holds, as PEM, the certificates that are trusted beside the system's.
	Authority string `json:"authority,omitempty"`
	// Since is when the account was first added. A new password leaves it.
	Since time.Time `json:"since"`
}

// MailServer is reached over TLS, from the start or by STARTTLS.
type MailServer struct {
	Address  string `json:"address"` // host:port
	StartTLS bool   `json:"starttls,omitempty"`
}

// Host is the server's name.
func (s MailServer) Host() string {
	host, _, _ := net.SplitHostPort(s.Address) // it was checked when the account was added
	return host
}

// CalDAV is where an account's calendars are.
type CalDAV struct {
	URL      string `json:"url"` // of the collection that holds them
	User     string `json:"user"`
	Password string `json:"password"`
	Usual    string `json:"usual,omitempty"` // the path of the calendar that gets new events
}

// Key starts the id of each of the account's mails and events.
func (a MailAccount) Key() string {
	return fmt.Sprintf("m%.3x", sha256.Sum256([]byte(strings.ToLower(a.Address))))
}

var mailKeyPrefix = lazy.Regexp(`^m[0-9a-f]{6}-`)

// MailKeyIn gives the Key that an id starts with. It is empty for an id of Google's.
func MailKeyIn(id string) string {
	return strings.TrimSuffix(mailKeyPrefix().FindString(id), "-")
}

// Equal says whether nothing differs.
func (a MailAccount) Equal(b MailAccount) bool {
	a.Since, b.Since = a.Since.UTC(), b.Since.UTC()
	return a == b
}

// TLS verifies the account's servers. An empty host is for a client that fills it in.
func (a MailAccount) TLS(host string) *tls.Config {
	settings := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	if a.Authority != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		roots.AppendCertsFromPEM([]byte(a.Authority))
		settings.RootCAs = roots
	}
	return settings
}

var sixteenLetters = lazy.Regexp(`^([a-z]{4})([a-z]{4})([a-z]{4})([a-z]{4})$`)

// Secrets has the passwords, also in the groups of four in which Google shows one.
func (a MailAccount) Secrets() []string {
	secrets := []string{a.Password, a.CalDAV.Password}
	if groups := sixteenLetters().FindStringSubmatch(a.Password); groups != nil {
		secrets = append(secrets, strings.Join(groups[1:], " "))
	}
	return secrets
}

// ReadMailAccounts gives none if there is no file.
func ReadMailAccounts(p Paths) (accounts []MailAccount, err error) {
	data, err := os.ReadFile(p.MailAccounts())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read the mail accounts: %w", err)
	case json.Unmarshal(data, &accounts) != nil: // its error may quote a password
		return nil, fmt.Errorf("the file %s is damaged: delete it, and run `conduit mail add` for each account", p.MailAccounts())
	}
	return accounts, nil
}

// ChangeMailAccounts rewrites the file under a lock, or deletes it once there are none.
func ChangeMailAccounts(p Paths, change func([]MailAccount) ([]MailAccount, error)) error {
	if folder, err := os.Open(p.StateDir); err == nil { // without it there is no file to protect
		defer folder.Close()
		if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
			return fmt.Errorf("lock the mail accounts: %w", err)
		}
	}
	accounts, err := ReadMailAccounts(p)
	if err != nil {
		return err
	}
	if accounts, err = change(accounts); err != nil {
		return err
	}
	data, err := json.MarshalIndent(accounts, "", "  ")
	switch {
	case err != nil:
	case len(accounts) == 0:
		err = os.Remove(p.MailAccounts())
	default:
		err = disk.ReplacePrivate(p.MailAccounts(), data)
	}
	if err != nil {
		return fmt.Errorf("save the mail accounts: %w", err)
	}
	return nil
}

// WithMailSecrets counts the accounts' passwords among the secrets. It leaves a damaged file for
// the mail feature to report, as the rest of Conduit can run.
func (c Config) WithMailSecrets(p Paths) Config {
	accounts, _ := ReadMailAccounts(p)
	for _, a := range accounts {
		c.seenSecrets = slices.Concat(c.seenSecrets, a.Secrets())
	}
	return c
}
