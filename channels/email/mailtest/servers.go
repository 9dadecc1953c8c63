// Package mailtest gives a test an IMAP, a submission and a CalDAV server on loopback. They are the
// libraries' own, in memory, or with CONDUIT_TEST_MAIL=real, Dovecot and Radicale.
package mailtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"conduit/conduit/config"
)

// Password is the account's at first.
const Password = "made-up-app-password"

// AreReal says whether Start runs Dovecot and Radicale.
func AreReal() bool { return os.Getenv("CONDUIT_TEST_MAIL") == "real" }

// Servers hold one account, with an empty inbox and the calendars Personal and Work.
type Servers struct {
	// Account reaches IMAP with TLS from the start, and submission by STARTTLS.
	Account config.MailAccount
	// These are the other way round.
	OtherIMAP, OtherSMTP config.MailServer
	// The account's connections pass through these.
	IMAP, SMTP *Relay
	// Outside is where submitted mail ends up.
	Outside *Outside

	t               testing.TB
	certificate     tls.Certificate
	certPEM, keyPEM []byte
	web             *http.Client
	engine          engine
	imapAddress     string // past the relay

	mu       sync.Mutex
	password string
}

// engine does what no protocol can.
type engine interface {
	setPassword(password string)
	renumber()
	fill(count int, arrived time.Time)
}

// addresses are where an engine listens.
type addresses struct{ imaps, imap, submissions, submission, caldav string }

// Quirks make the servers in memory like some provider's.
type Quirks struct {
	Gmail       bool // it says that folders are labels
	NoMove      bool
	TellsGuests bool
}

// Start serves for the length of a test.
func Start(t testing.TB, address string) *Servers {
	t.Helper()
	if AreReal() {
		return start(t, address, startReal)
	}
	return StartInMemory(t, address, Quirks{})
}

// StartInMemory is Start for what the real servers cannot show.
func StartInMemory(t testing.TB, address string, quirks Quirks) *Servers {
	t.Helper()
	return start(t, address, func(s *Servers) (engine, addresses) { return startMemory(s, quirks) })
}

func start(t testing.TB, address string, run func(*Servers) (engine, addresses)) *Servers {
	s := &Servers{t: t, password: Password, Outside: new(Outside)}
	s.makeCertificate()
	s.Account = config.MailAccount{Address: address, User: address, Password: Password, Authority: string(s.certPEM), Since: time.Unix(1e9, 0)}
	s.web = &http.Client{Transport: &http.Transport{TLSClientConfig: s.Account.TLS(""), DisableKeepAlives: true}}
	t.Cleanup(s.Outside.Release)
	var at addresses
	s.engine, at = run(s)
	s.imapAddress, s.IMAP, s.SMTP = at.imaps, s.newRelay(at.imaps), s.newRelay(at.submission)
	s.Account.IMAP, s.Account.SMTP = config.MailServer{Address: s.IMAP.address}, config.MailServer{Address: s.SMTP.address, StartTLS: true}
	s.OtherIMAP, s.OtherSMTP = config.MailServer{Address: at.imap, StartTLS: true}, config.MailServer{Address: at.submissions}
	s.Account.CalDAV = config.CalDAV{URL: "https://" + at.caldav + "/" + address + "/", User: address, Password: Password}
	if _, inMemory := s.engine.(*memory); inMemory {
		s.Account.CalDAV.URL += "calendars/"
		return s
	}
	for _, name := range []string{"Personal", "Work"} {
		s.request("MKCALENDAR", strings.ToLower(name)+"/",
			`<c:mkcalendar xmlns="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav"><set><prop><displayname>`+name+`</displayname></prop></set></c:mkcalendar>`)
	}
	return s
}

func (s *Servers) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Servers) listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	return listener
}

func (s *Servers) makeCertificate() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.must(err)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour), DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	template.Subject.CommonName = "localhost"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	s.must(err)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	s.must(err)
	s.certPEM, s.keyPEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey})
	s.certificate, err = tls.X509KeyPair(s.certPEM, s.keyPEM)
	s.must(err)
}

func (s *Servers) serverTLS() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{s.certificate}}
}

func (s *Servers) presentPassword() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.password
}

// SetPassword revokes the old one, and ends the sessions that it began.
func (s *Servers) SetPassword(password string) {
	s.mu.Lock()
	s.password = password
	s.mu.Unlock()
	s.engine.setPassword(password)
	s.IMAP.Drop()
}

// Renumber gives the inbox a new UIDVALIDITY, and its mails new UIDs.
func (s *Servers) Renumber() {
	s.t.Helper()
	validity := func() (v uint32) {
		s.inFolder("INBOX", func(_ *imapclient.Client, folder *imap.SelectData) { v = folder.UIDValidity })
		return v
	}
	before := validity()
	s.IMAP.Drop()
	s.engine.renumber()
	if validity() == before {
		s.t.Fatal("the inbox has kept its UIDVALIDITY")
	}
}

// Empty deletes all mail in the inbox for good.
func (s *Servers) Empty() {
	s.t.Helper()
	s.inFolder("INBOX", func(client *imapclient.Client, folder *imap.SelectData) {
		deleted := &imap.StoreFlags{Op: imap.StoreFlagsAdd, Flags: []imap.Flag{imap.FlagDeleted}, Silent: true}
		s.must(client.Store(imap.SeqSet{{Start: 1, Stop: folder.NumMessages}}, deleted, nil).Close())
		s.must(client.Expunge().Close())
	})
}

// Restore brings the inbox back as from a backup. Each mail gets a new UID and this time of arrival,
// and is otherwise as change leaves it.
func (s *Servers) Restore(arrived time.Time, change func(*Mail)) {
	s.t.Helper()
	mails := s.Folder("INBOX", "")
	s.Empty()
	for _, m := range mails {
		change(&m)
		var flags []imap.Flag
		for flag := range strings.FieldsSeq(m.Flags) {
			if flag != `\recent` { // only a server may set that
				flags = append(flags, imap.Flag(flag))
			}
		}
		s.Store("INBOX", m.Raw, arrived, flags...)
	}
	s.Renumber()
}

// Fill puts mails from a year ago in the inbox.
func (s *Servers) Fill(count int) { s.engine.fill(count, time.Now().AddDate(-1, 0, 0)) }

const filler = "From: old@example.org\r\nSubject: old\r\n\r\nold\r\n"

// AsOwner runs use as the owner's own mail program.
func (s *Servers) AsOwner(use func(*imapclient.Client)) {
	s.t.Helper()
	client, err := imapclient.DialTLS(s.imapAddress, &imapclient.Options{TLSConfig: s.Account.TLS("localhost")})
	s.must(err)
	defer client.Close()
	s.must(client.Login(s.Account.User, s.presentPassword()).Wait())
	use(client)
	_ = client.Logout().Wait() // so that the server has finished with the folder
}

func (s *Servers) inFolder(name string, use func(*imapclient.Client, *imap.SelectData)) {
	s.t.Helper()
	s.AsOwner(func(client *imapclient.Client) {
		if folder, err := client.Select(name, nil).Wait(); err == nil {
			use(client, folder)
		}
	})
}

// Deliver puts an unread mail in the inbox.
func (s *Servers) Deliver(raw string) { s.Store("INBOX", raw, time.Now()) }

// Store adds a mail to a folder that exists.
func (s *Servers) Store(folder, raw string, arrived time.Time, flags ...imap.Flag) {
	s.t.Helper()
	s.AsOwner(func(client *imapclient.Client) {
		command := client.Append(folder, int64(len(raw)), &imap.AppendOptions{Time: arrived, Flags: flags})
		_, err := io.WriteString(command, raw)
		s.must(err)
		s.must(command.Close())
		_, err = command.Wait()
		s.must(err)
	})
}

// Mail is a mail in a folder.
type Mail struct {
	Raw   string
	Flags string // in lower case, with spaces between
}

// Folder lists the mails of a folder that hold a text, if there is such a folder.
func (s *Servers) Folder(name, text string) (mails []Mail) {
	s.t.Helper()
	s.inFolder(name, func(client *imapclient.Client, folder *imap.SelectData) {
		if folder.NumMessages == 0 {
			return
		}
		whole := &imap.FetchOptions{Flags: true, BodySection: []*imap.FetchItemBodySection{{Peek: true}}}
		fetched, err := client.Fetch(imap.SeqSet{{Start: 1, Stop: folder.NumMessages}}, whole).Collect()
		s.must(err)
		for _, f := range fetched {
			m := Mail{Raw: string(f.BodySection[0].Bytes)}
			for _, flag := range f.Flags {
				m.Flags += strings.ToLower(string(flag)) + " "
			}
			if strings.Contains(m.Raw, text) {
				mails = append(mails, m)
			}
		}
	})
	return mails
}

// Move is the owner moving the mail that has a subject.
func (s *Servers) Move(subject, from, to string) {
	s.t.Helper()
	s.inFolder(from, func(client *imapclient.Client, _ *imap.SelectData) {
		_ = client.Create(to, nil).Wait() // it may exist
		found, err := client.UIDSearch(&imap.SearchCriteria{Header: []imap.SearchCriteriaHeaderField{{Key: "Subject", Value: subject}}}, nil).Wait()
		s.must(err)
		_, err = client.Move(found.All, to).Wait()
		s.must(err)
	})
}

func (s *Servers) request(method, path, body string) string {
	s.t.Helper()
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.Account.CalDAV.URL+path, strings.NewReader(body))
	s.must(err)
	req.SetBasicAuth(s.Account.User, s.presentPassword())
	if method == http.MethodPut {
		req.Header.Set("Content-Type", "text/calendar")
	}
	resp, err := s.web.Do(req)
	s.must(err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	s.must(err)
	if resp.StatusCode/100 != 2 {
		s.t.Fatalf("%s %s was answered with %s: %s", method, path, resp.Status, answer)
	}
	return string(answer)
}

// PutEvent is the owner's own calendar program storing components at a path such as work/a.ics.
func (s *Servers) PutEvent(path, components string) {
	s.t.Helper()
	components = strings.ReplaceAll(components, "BEGIN:VEVENT\n", "BEGIN:VEVENT\nDTSTAMP:20200101T000000Z\n")
	s.request(http.MethodPut, path, strings.ReplaceAll("BEGIN:VCALENDAR\nVERSION:2.0\nPRODID:test\n"+strings.TrimSpace(components)+"\nEND:VCALENDAR\n", "\n", "\r\n"))
}

// Event gives what is stored at a path.
func (s *Servers) Event(path string) string {
	s.t.Helper()
	return s.request(http.MethodGet, path, "")
}
