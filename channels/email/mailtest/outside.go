package mailtest

import (
	"io"
	"log"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

// Outside is the recipients' server. It has no user called nobody.
type Outside struct {
	mu       sync.Mutex
	received []Received
	held     chan struct{}
}

// Received is a mail that has gone out.
type Received struct {
	From string
	To   []string
	Raw  string
}

// Received lists what it has taken.
func (o *Outside) Received() []Received {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.received)
}

// Hold has it take mail, but not say so until Release.
func (o *Outside) Hold() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.held = make(chan struct{})
}

// Release ends Hold.
func (o *Outside) Release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.held != nil {
		close(o.held)
		o.held = nil
	}
}

// serveSMTP takes mail for the outside. As a submission server it demands TLS and the password.
func (s *Servers) serveSMTP(listener net.Listener, submission bool) string {
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) {
		return &smtpSession{servers: s, allowed: !submission}, nil
	}))
	server.Domain, server.ErrorLog = "localhost", log.New(io.Discard, "", 0)
	if submission {
		server.TLSConfig = s.serverTLS()
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // until it is closed
	s.t.Cleanup(func() {
		s.Outside.Release()
		listener.Close()
		serving.Wait()
		server.Close()
	})
	return listener.Addr().String()
}

type smtpSession struct {
	servers *Servers
	allowed bool
	mail    Received
}

func (*smtpSession) AuthMechanisms() []string { return []string{sasl.Plain} }
func (*smtpSession) Logout() error            { return nil }
func (s *smtpSession) Reset()                 { s.mail = Received{} }

func (s *smtpSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		s.allowed = user == s.servers.Account.User && password == s.servers.presentPassword()
		if !s.allowed {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *smtpSession) Mail(from string, _ *smtp.MailOptions) error {
	if !s.allowed {
		return smtp.ErrAuthRequired
	}
	s.mail.From = from
	return nil
}

func (s *smtpSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	if strings.HasPrefix(to, "nobody@") {
		return &smtp.SMTPError{Code: 550, EnhancedCode: smtp.EnhancedCode{5, 1, 1}, Message: "No such user"}
	}
	s.mail.To = append(s.mail.To, to)
	return nil
}

func (s *smtpSession) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	s.mail.Raw = string(raw)
	outside := s.servers.Outside
	outside.mu.Lock()
	outside.received = append(outside.received, s.mail)
	held := outside.held
	outside.mu.Unlock()
	if held != nil {
		<-held
	}
	return nil
}
