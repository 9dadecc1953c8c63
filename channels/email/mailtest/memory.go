package mailtest

import (
	"bytes"
	"crypto/tls"
	"io"
	"log"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"
	"github.com/emersion/go-imap/v2/imapserver/imapmemserver"
)

// memory is the engine of the libraries' own servers.
type memory struct {
	*Servers
	user *imapmemserver.User
}

func startMemory(s *Servers, quirks Quirks) (engine, addresses) {
	m := &memory{s, imapmemserver.NewUser(s.Account.User, "")}
	s.must(m.user.Create("INBOX", nil))
	caps := imap.CapSet{imap.CapIMAP4rev1: {}, imap.CapUIDPlus: {}, imap.CapMove: {}}
	if quirks.NoMove {
		delete(caps, imap.CapMove)
	}
	secure := tls.NewListener(s.listen(), s.serverTLS())
	if quirks.Gmail {
		s.must(m.user.Create("[Gmail]/All Mail", nil))
		secure = gmailListener{secure}
	}
	return m, addresses{
		imaps: m.serveIMAP(secure, caps, quirks.Gmail), imap: m.serveIMAP(s.listen(), caps, false),
		submissions: s.serveSMTP(tls.NewListener(s.listen(), s.serverTLS()), true), submission: s.serveSMTP(s.listen(), true),
		caldav: s.serveCalDAV(quirks.TellsGuests),
	}
}

// serveIMAP takes a password only over TLS. It must be told of TLS that a wrapper hides.
func (m *memory) serveIMAP(listener net.Listener, caps imap.CapSet, hiddenTLS bool) string {
	server := imapserver.New(&imapserver.Options{
		Caps: caps, TLSConfig: m.serverTLS(), InsecureAuth: hiddenTLS, Logger: log.New(io.Discard, "", 0),
		NewSession: func(*imapserver.Conn) (imapserver.Session, *imapserver.GreetingData, error) {
			return imapSession{imapmemserver.NewUserSession(m.user), m.Servers}, nil, nil
		},
	})
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // until it is closed
	m.t.Cleanup(func() {
		listener.Close()
		serving.Wait()
		server.Close()
	})
	return listener.Addr().String()
}

type imapSession struct {
	*imapmemserver.UserSession
	servers *Servers
}

func (s imapSession) Login(user, password string) error {
	if user != s.servers.Account.User || password != s.servers.presentPassword() {
		return imapserver.ErrAuthFailed
	}
	return nil
}

// gmailListener adds Gmail's capability, which the library's server has no way to announce.
type gmailListener struct{ net.Listener }

func (l gmailListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return gmailConn{conn}, err
}

type gmailConn struct{ net.Conn }

func (c gmailConn) Write(p []byte) (int, error) {
	_, err := c.Conn.Write(bytes.Replace(p, []byte("CAPABILITY IMAP4rev1"), []byte("CAPABILITY IMAP4rev1 X-GM-EXT-1"), 1))
	return len(p), err
}

func (*memory) setPassword(string) {}

func (m *memory) renumber() {
	m.must(m.user.Rename("INBOX", "Former", nil))
	m.must(m.user.Create("INBOX", nil))
	m.Move("", "Former", "INBOX")
	m.must(m.user.Delete("Former"))
}

func (m *memory) fill(count int, arrived time.Time) {
	for range count {
		_, err := m.user.Append("INBOX", strings.NewReader(filler), &imap.AppendOptions{Time: arrived})
		m.must(err)
	}
}
