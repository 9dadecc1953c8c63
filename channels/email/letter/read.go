// Package letter reads and writes the text of mail.
package letter

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/mail"
	"regexp"
	"slices"
	"strings"

	"github.com/jhillyerd/enmime/v2"

	"conduit/conduit/md"
)

const (
	maxParts      = 500
	maxHeader     = 2000
	maxInvitation = 3000
	maxListed     = 30 // attachments
)

// ErrMalformed is the error of a mail that cannot be parsed.
var ErrMalformed = errors.New("the mail is malformed, or has too many parts")

// Letter is a mail as text. All of it is the sender's.
type Letter struct {
	From, ReplyTo, To, Cc, Subject, Date string
	Body                                 string
	Invitation                           string // its iCalendar events, if it has any
	Attachments                          []string
	// Bulk says that its headers mark it as sent to a list, or by a machine.
	Bulk bool

	to, cc []*mail.Address
}

// Read parses a mail as Gmail stores it.
func Read(raw []byte) (Letter, error) {
	parser := enmime.NewParser(
		enmime.SkipMalformedParts(true), enmime.MultipartWOBoundaryAsSinglePart(true), enmime.MaxMIMEParts(maxParts), enmime.MaxStoredPartErrors(1),
		enmime.DisableCharacterDetection(true), enmime.DisableTextConversion(true),
	)
	e, err := parser.ReadEnvelope(bytes.NewReader(raw))
	if err != nil {
		// The parser's words quote the mail, and an error is not marked as material.
		return Letter{}, ErrMalformed
	}
	header := func(name string) string { return md.Line(strings.ToValidUTF8(e.GetHeader(name), "�"), maxHeader) }
	l := Letter{From: header("From"), ReplyTo: header("Reply-To"), To: header("To"), Cc: header("Cc"), Subject: header("Subject"), Date: header("Date")}
	l.to, _ = e.AddressList("To") // absent or malformed: nobody
	l.cc, _ = e.AddressList("Cc")
	l.Bulk = header("List-Id")+header("List-Unsubscribe") != "" ||
		slices.Contains([]string{"bulk", "list", "junk"}, strings.ToLower(header("Precedence"))) ||
		strings.HasPrefix(strings.ToLower(header("Auto-Submitted")), "auto-")
	for _, part := range e.Root.DepthMatchAll(func(*enmime.Part) bool { return true }) {
		if part.ContentType == "text/calendar" || part.ContentType == "application/ics" {
			l.Invitation = cmp.Or(l.Invitation, events(string(part.Content)))
		}
		if part.FileName != "" && len(l.Attachments) < maxListed {
			l.Attachments = append(l.Attachments, fmt.Sprintf("%s (%d kB)", md.Line(part.FileName, 100), (len(part.Content)+999)/1000))
		}
	}
	if l.Body = strings.TrimSpace(e.Text); l.Body == "" {
		l.Body = htmlText(e.HTML)
	}
	l.Body = strings.ToValidUTF8(strings.ReplaceAll(l.Body, "\r\n", "\n"), "�")
	return l, nil
}

// events keeps those lines of an iCalendar file that say what, when and where.
func events(ics string) string {
	var kept strings.Builder
	inEvent := false
	for line := range strings.Lines(strings.NewReplacer("\r\n ", "", "\r\n\t", "", "\n ", "", "\n\t", "", "\r\n", "\n").Replace(ics)) {
		name := line[:max(0, strings.IndexAny(line, ":;"))]
		inEvent = inEvent || strings.HasPrefix(line, "BEGIN:VEVENT")
		if name == "METHOD" || inEvent && slices.Contains([]string{"UID", "SUMMARY", "DTSTART", "DTEND", "DURATION", "RRULE", "LOCATION", "ORGANIZER", "STATUS"}, name) {
			kept.WriteString(line)
		}
		inEvent = inEvent && !strings.HasPrefix(line, "END:VEVENT")
	}
	return md.Head(strings.TrimSpace(kept.String()), maxInvitation)
}

// InvitationID is the id by which a calendar knows the mail's invitation, or empty.
func (l Letter) InvitationID() string {
	_, rest, _ := strings.Cut("\n"+l.Invitation, "\nUID:")
	id, _, _ := strings.Cut(rest, "\n")
	return id
}

// OnlyCopies says whether an address is among the Cc and not among the To.
func (l Letter) OnlyCopies(address string) bool {
	is := func(a *mail.Address) bool { return strings.EqualFold(a.Address, address) }
	return slices.ContainsFunc(l.cc, is) && !slices.ContainsFunc(l.to, is)
}

// Text is the headers, and at most limit characters of the body.
func (l Letter) Text(limit int) string {
	var out strings.Builder
	for _, h := range [][2]string{
		{"From", l.From}, {"Reply-To", l.ReplyTo}, {"To", l.To}, {"Cc", l.Cc}, {"Date", l.Date}, {"Subject", l.Subject},
		{"Attachments", strings.Join(l.Attachments, ", ")},
	} {
		if h[1] != "" {
			fmt.Fprintf(&out, "%s: %s\n", h[0], h[1])
		}
	}
	out.WriteString("\n" + cmp.Or(md.Head(l.Body, limit), "(no text)"))
	if l.Invitation != "" {
		out.WriteString("\n\nCalendar invitation:\n" + l.Invitation)
	}
	return out.String()
}

// Gist is Text with each link cut to its host, as tracking links would crowd out the words.
func (l Letter) Gist(limit int) string {
	l.Body = regexp.MustCompile(`(https?://[^/\s]+)/[^\s)>]+`).ReplaceAllString(md.Head(l.Body, 20*limit), "$1/…")
	return l.Text(limit)
}
