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
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"
	"unicode/utf8"

	"conduit/conduit/disk"
)

// Mail is the [mail] table. It applies to every account, and to the Google login.
type Mail struct {
	Triage          bool
	Model           string
	PollEvery       time.Duration
	PerMinute       int
	LabelPrefix     string // with no final slash
	MarkRead        bool
	AddEvents       bool
	AlertsPerHour   int
	AlertsPerSender int
	RemindBefore    time.Duration // zero for no reminders
}

func (m *Mail) table() table {
	return table{name: "mail", settings: []setting{{
		key:      "triage",
		help:     "Whether new mail is read and labelled. With false, Claude still has the mail and calendar tools.",
		fallback: "true",
		value:    boolean(&m.Triage),
	}, {
		key:      "model",
		help:     "The model that reads each new mail.",
		fallback: "haiku",
		value:    modelName(&m.Model),
	}, {
		key:      "poll_every",
		help:     "How often each account is asked for new mail. An IMAP server also reports it at once.",
		fallback: "1m",
		value:    duration(&m.PollEvery, "1s"),
	}, {
		key:      "mails_per_minute",
		help:     "The rate at which a backlog of mail is worked off.",
		fallback: "20",
		value:    positive(&m.PerMinute, 600, "a number from 1 to 600"),
	}, {
		key:      "label_prefix",
		help:     "The label that Conduit's labels go under.",
		fallback: "Conduit",
		value:    labelName(&m.LabelPrefix),
	}, {
		key:      "mark_read",
		help:     "Whether mail is marked as read once it is labelled.",
		fallback: "false",
		value:    boolean(&m.MarkRead),
	}, {
		key:      "add_events",
		help:     "Whether a definite appointment in a mail is put in your calendar, with a button that undoes it.",
		fallback: "true",
		value:    boolean(&m.AddEvents),
	}, {
		key:      "alerts_per_hour",
		help:     "The most alerts that one account's mail gives in an hour. The rest come together, an hour later.",
		fallback: "15",
		value:    positive(&m.AlertsPerHour, 1000, "a number from 1 to 1000"),
	}, {
		key:      "alerts_per_sender",
		help:     "The most of those that one sender's mail gives.",
		fallback: "3",
		value:    positive(&m.AlertsPerSender, 1000, "a number from 1 to 1000"),
	}, {
		key:     "remind_before",
		help:    "How long before each meeting in your calendars you get a reminder. By default you get none.",
		example: "10m",
		value:   duration(&m.RemindBefore, "1m"),
	}}}
}

// mailKey gives the present name of a setting that can also be written under [google].
func mailKey(key string) string {
	switch table, name := splitKey(key); name {
	case "triage", "model", "poll_every", "mails_per_minute", "label_prefix", "mark_read", "add_events":
		if table == "google" {
			return joinKey("mail", name)
		}
	}
	return key
}

// MailRules is the file that guides the triage of mail.
func (p Paths) MailRules() string { return filepath.Join(p.ConfigDir, "mail-rules.md") }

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

// MailKeyIn gives the Key that an id starts with. It is empty for an id of Google's.
func MailKeyIn(id string) string {
	return strings.TrimSuffix(regexp.MustCompile(`^m[0-9a-f]{6}-`).FindString(id), "-")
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

// Secrets has the passwords, also in the groups of four in which Google shows one.
func (a MailAccount) Secrets() []string {
	secrets := []string{a.Password, a.CalDAV.Password}
	if groups := regexp.MustCompile(`^([a-z]{4})([a-z]{4})([a-z]{4})([a-z]{4})$`).FindStringSubmatch(a.Password); groups != nil {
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

// IsSecretIn says whether an entry of an environment holds one of the secrets.
func (c Config) IsSecretIn(pair string) bool {
	_, text, _ := strings.Cut(pair, "=")
	return holdsSecret(text, c.Secrets())
}

// labelName is the name of a mail label, less any final slash. It is not checked by a pattern,
// as compiling one that counts Unicode characters allocates megabytes at every start.
func labelName(field *string) value {
	const longest = 100 // characters
	return value{expected: `a label's name, such as "Conduit"`, parse: func(text string) error {
		text = strings.TrimRight(text, "/ ")
		hasHidden := strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.C, r) })
		if text == "" || text[0] == '/' || hasHidden || utf8.RuneCountInString(text) > longest {
			return errUnexpected
		}
		*field = text
		return nil
	}}
}
