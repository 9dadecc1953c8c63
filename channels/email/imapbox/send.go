package imapbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/mail"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"conduit/channels/email/backend"
	"conduit/channels/email/letter"
)

func (m *Mailbox) parent(ctx context.Context, id string) (parent letter.Parent, err error) {
	if id == "" {
		return parent, nil
	}
	err = m.call(ctx, "read the mail", func(s *session) error {
		found, err := m.locate(s, id, false)
		parent = letter.Parent{MessageID: found.header.Get("Message-ID"), References: cmp.Or(found.header.Get("References"), found.header.Get("In-Reply-To"))}
		return err
	})
	if err != nil {
		return parent, backend.Refused.Errorf("the mail to answer could not be read: %w", err)
	}
	return parent, nil
}

// SaveDraft makes the folder of drafts if there is none.
func (m *Mailbox) SaveDraft(ctx context.Context, draft letter.Outgoing, answers string) error {
	parent, err := m.parent(ctx, answers)
	if err != nil {
		return err
	}
	return m.call(ctx, "save the draft", func(s *session) error {
		folder, err := s.ensure(drafts)
		if err != nil {
			return err
		}
		return s.store(folder, draft.Raw(letter.NewOrigin(m.account.Address), parent), imap.FlagDraft, imap.FlagSeen)
	})
}

func (s *session) store(folder string, raw []byte, flags ...imap.Flag) error {
	command := s.Append(folder, int64(len(raw)), &imap.AppendOptions{Flags: flags})
	_, writeErr := command.Write(raw)
	closeErr := command.Close()
	_, err := command.Wait()
	return cmp.Or(err, writeErr, closeErr)
}

// Send returns a Copy to file. The Bcc header is in that copy alone.
func (m *Mailbox) Send(ctx context.Context, outgoing letter.Outgoing, answers string) (backend.Sent, error) {
	parent, err := m.parent(ctx, answers)
	if err != nil {
		return backend.Sent{}, err
	}
	origin := letter.NewOrigin(m.account.Address)
	public := outgoing
	public.Bcc = nil
	if err := m.submit(ctx, outgoing.Recipients(), public.Raw(origin, parent)); err != nil {
		return backend.Sent{}, err
	}
	return backend.Sent{Copy: outgoing.Raw(origin, parent)}, nil
}

// FileSent looks first, since some servers file what is submitted. Gmail always does.
func (m *Mailbox) FileSent(ctx context.Context, raw []byte) error {
	parsed, err := mail.ReadMessage(bytes.NewReader(raw))
	if err != nil {
		return backend.Refused.Errorf("read the sent mail: %w", err)
	}
	return m.call(ctx, "file the sent mail", func(s *session) error {
		if s.isGmail() {
			return nil
		}
		folder, err := s.ensure(sent)
		if err != nil {
			return err
		}
		if err := s.open(folder, false); err != nil {
			return err
		}
		filed, err := s.search(&imap.SearchCriteria{Header: []imap.SearchCriteriaHeaderField{{Key: "Message-ID", Value: parsed.Header.Get("Message-ID")}}})
		if err != nil || len(filed) > 0 {
			return err
		}
		return s.store(folder, raw, imap.FlagSeen)
	})
}

// CheckSubmission logs in to the server that sends mail, and sends none.
func (m *Mailbox) CheckSubmission(ctx context.Context) error {
	client, _, err := m.connectToSubmit(ctx)
	if err == nil {
		client.Close()
	}
	return err
}

func (m *Mailbox) connectToSubmit(ctx context.Context) (client *smtp.Client, plain net.Conn, err error) {
	server := m.account.SMTP
	plain, conn, err := m.dial(ctx, server)
	if err != nil {
		return nil, nil, unreachable(server, err)
	}
	defer closeAfter(ctx, plain, answerLimit)()
	if server.StartTLS {
		client, err = smtp.NewClientStartTLS(conn, m.account.TLS(server.Host()))
	} else {
		client = smtp.NewClient(conn)
	}
	if err != nil {
		return nil, nil, unreachable(server, err)
	}
	if err := m.authenticate(client); err != nil {
		client.Close()
		return nil, nil, err
	}
	return client, plain, nil
}

func (m *Mailbox) authenticate(client *smtp.Client) error {
	if err := client.Hello("localhost"); err != nil { // by itself, so that a refusal here is not blamed on the password
		return unreachable(m.account.SMTP, err)
	}
	mechanism := sasl.NewPlainClient("", m.account.User, m.account.Password)
	if !client.SupportsAuth(sasl.Plain) && client.SupportsAuth(sasl.Login) {
		mechanism = sasl.NewLoginClient(m.account.User, m.account.Password)
	}
	err := client.Auth(mechanism)
	if refusal, ok := errors.AsType[*smtp.SMTPError](err); ok && !refusal.Temporary() {
		return backend.PasswordRefused(m.account.SMTP.Host(), m.account.Address, refusal.Message)
	}
	if err != nil {
		return unreachable(m.account.SMTP, err)
	}
	return nil
}

// submit sends to all the recipients or to none. A server takes a mail only at its last line,
// so the outcome is in doubt only if the answer to that is lost.
func (m *Mailbox) submit(ctx context.Context, recipients []string, raw []byte) error {
	client, plain, err := m.connectToSubmit(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	defer closeAfter(ctx, plain, callLimit)()
	host := m.account.SMTP.Host()
	if err := client.Mail(m.account.Address, &smtp.MailOptions{Size: int64(len(raw))}); err != nil {
		return backend.Refused.Errorf("%s did not take the mail: %w", host, err)
	}
	for _, recipient := range recipients {
		if err := client.Rcpt(recipient, nil); err != nil {
			return backend.Refused.Errorf("%s did not take the recipient %s: %w", host, recipient, err)
		}
	}
	data, err := client.Data()
	if err == nil {
		_, err = data.Write(raw)
	}
	if err == nil {
		err = data.Close()
		if _, answered := errors.AsType[*smtp.SMTPError](err); err != nil && !answered {
			return fmt.Errorf("%s did not say whether it took the mail: %w", host, err)
		}
	}
	if err != nil {
		return backend.Refused.Errorf("%s did not take the mail: %w", host, err)
	}
	defer closeAfter(ctx, plain, answerLimit)()
	_ = client.Quit() // the mail has gone, whatever comes of this
	return nil
}
