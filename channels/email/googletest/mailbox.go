package googletest

import (
	"cmp"
	"fmt"
	"html"
	"mime"
	"net/mail"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/gmail/v1"
)

// Mail is a message in the mailbox.
type Mail struct {
	ID, Thread, Raw string
	Labels          []string // ids in the server, and names in what a test is given
	At              time.Time
	broken          bool
}

// Header is one of the mail's headers, decoded.
func (m Mail) Header(name string) string {
	parsed, err := mail.ReadMessage(strings.NewReader(m.Raw))
	if err != nil {
		return ""
	}
	text, _ := new(mime.WordDecoder).DecodeHeader(parsed.Header.Get(name)) // empty for an unknown charset
	return text
}

// snippet is the start of the body, escaped as HTML. Like Gmail's, it shows no sign of the cut.
func (m Mail) snippet() string {
	_, body, _ := strings.Cut(m.Raw, "\r\n\r\n")
	return html.EscapeString(fmt.Sprintf("%.200s", body))
}

// Plain is a simple mail to the owner, with any further header lines.
func Plain(subject, body string, headers ...string) string {
	usual := []string{"From: Sender <sender@example.org>", "To: " + Owner, "Subject: " + subject, "Message-ID: <original@example.org>", "Content-Type: text/plain; charset=utf-8"}
	usual = slices.DeleteFunc(usual, func(line string) bool {
		name, _, _ := strings.Cut(line, ":")
		return slices.ContainsFunc(headers, func(h string) bool { return strings.HasPrefix(h, name+":") })
	})
	return strings.Join(append(usual, headers...), "\r\n") + "\r\n\r\n" + body
}

// Deliver puts an unread mail in the inbox, and returns its id.
func (s *Server) Deliver(raw string) string { return s.Store(Mail{Raw: raw}) }

// Store adds a mail. By default it is unread in the inbox, and arrives now.
func (s *Server) Store(m Mail) (id string) {
	if m.Labels == nil {
		m.Labels = []string{"INBOX", "UNREAD"}
	}
	s.locked(func() { id = s.add(m).ID })
	return id
}

func (s *Server) add(m Mail) *Mail {
	m.ID = s.newID()
	m.Thread = cmp.Or(m.Thread, m.ID)
	if m.At.IsZero() {
		m.At = time.Now()
	}
	s.latest += uint64(2 + s.serial%5) // ids have gaps
	s.mails = append(s.mails, &m)
	s.history = append(s.history, &gmail.History{Id: s.latest, MessagesAdded: []*gmail.HistoryMessageAdded{
		{Message: &gmail.Message{Id: m.ID, ThreadId: m.Thread, LabelIds: slices.Clone(m.Labels)}},
	}})
	return &m
}

func (s *Server) mail(id string) *Mail {
	if i := slices.IndexFunc(s.mails, func(m *Mail) bool { return m.ID == id }); i >= 0 {
		return s.mails[i]
	}
	return nil
}

// Delete removes a mail for good. The history still lists it.
func (s *Server) Delete(id string) {
	s.locked(func() { s.mails = slices.DeleteFunc(s.mails, func(m *Mail) bool { return m.ID == id }) })
}

// Break makes every read of a mail give a server error.
func (s *Server) Break(id string) { s.locked(func() { s.mail(id).broken = true }) }

// Move is the owner giving a mail other system labels.
func (s *Server) Move(id string, labels ...string) { s.locked(func() { s.mail(id).Labels = labels }) }

// ExpireHistory makes every cursor so far stale.
func (s *Server) ExpireHistory() {
	s.locked(func() {
		s.latest++
		s.history, s.oldest = nil, s.latest
	})
}

// Labelled lists the mails that have a label, by its name.
func (s *Server) Labelled(name string) (found []Mail) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.mails {
		shown := *m
		shown.Labels = s.labelNames(m)
		if slices.Contains(shown.Labels, name) {
			found = append(found, shown)
		}
	}
	return found
}

// Labels gives the names of a mail's labels, sorted and joined by spaces.
func (s *Server) Labels(id string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.labelNames(s.mail(id)), " ")
}

func (s *Server) labelNames(m *Mail) (names []string) {
	for _, l := range s.labels {
		if slices.Contains(m.Labels, l.Id) {
			names = append(names, l.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Watched is the topic to which the mailbox publishes, if any.
func (s *Server) Watched() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.topic
}
