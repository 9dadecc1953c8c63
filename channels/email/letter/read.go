// Package letter reads and writes the text of mail.
package letter

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/emersion/go-message"
	_ "github.com/emersion/go-message/charset" // for legacy charsets
	"github.com/emersion/go-message/mail"

	"conduit/conduit/lazy"
	"conduit/conduit/md"
)

const (
	maxParts      = 500
	maxDepth      = 20
	maxText       = 2 << 20   // bytes of each kind
	maxHeaders    = 256 << 10 // bytes, for each part
	maxHeader     = 2000      // characters that are shown of one
	maxInvitation = 3000
	maxListed     = 30 // attachments
	maxAttachment = 50_000_000
)

// ErrMalformed is the error of a mail that cannot be parsed.
var ErrMalformed = errors.New("the mail is malformed, or has too many parts")

// Letter is a mail as text. All of it is the sender's, but for Conduit's own secrets, which are
// blanked. So any part of it may be cut.
type Letter struct {
	From, ReplyTo, To, Cc, Subject, Date string
	List                                 string // the mailing list that it came through
	Body                                 string
	Invitation                           string // its iCalendar events, if it has any
	Attachments                          []string
	// Sender is the one address in From, in lower case, or empty.
	Sender string
	// Bulk says that its headers mark it as sent to a list, or by a machine.
	Bulk bool

	to, cc   []*mail.Address
	renderer *md.Renderer
}

// Read parses a mail as a server stores it. Of one that breaks off, it gives what came before.
// With ErrMalformed it still gives the headers, if it could read them.
func Read(raw io.Reader, renderer *md.Renderer) (Letter, error) {
	return read(raw, &contents{renderer: renderer})
}

// ReadAttachment finds an attachment by the name that Read gives it, or by its number from 1.
func ReadAttachment(raw io.Reader, renderer *md.Renderer, which string) (File, error) {
	c := &contents{renderer: renderer, wanted: strings.TrimSpace(which)}
	_, err := read(raw, c)
	switch {
	case c.found != nil:
		return *c.found, c.unreadable
	case err != nil:
		return File{}, err
	}
	return File{}, fmt.Errorf("the mail has no such attachment: give a name as mail_read lists it, or a number up to %d", c.attached)
}

func read(raw io.Reader, c *contents) (Letter, error) {
	renderer := c.renderer
	source := &io.LimitedReader{R: raw, N: maxHeaders}
	root, _ := message.Read(source) // with an unknown charset or encoding, it is given as it stands
	if root == nil {
		return Letter{}, ErrMalformed
	}
	h := mail.Header{Header: root.Header}
	header := func(name string) string {
		text, _ := h.Text(name) // likewise
		return renderer.Plain(md.Line(strings.ToValidUTF8(text, "�"), maxHeader))
	}
	l := Letter{
		From: header("From"), ReplyTo: header("Reply-To"), To: header("To"), Cc: header("Cc"), Subject: header("Subject"), Date: header("Date"),
		List: header("List-Id"), renderer: renderer,
	}
	if from, _ := h.AddressList("From"); len(from) == 1 {
		l.Sender = strings.ToLower(from[0].Address)
	}
	l.to, _ = h.AddressList("To") // absent or malformed: nobody
	l.cc, _ = h.AddressList("Cc")
	l.Bulk = l.List+header("List-Unsubscribe") != "" ||
		slices.Contains([]string{"bulk", "list", "junk"}, strings.ToLower(header("Precedence"))) ||
		strings.HasPrefix(strings.ToLower(header("Auto-Submitted")), "auto-")

	err := root.Walk(func(path []int, part *message.Entity, _ error) error {
		c.parts++
		if c.parts > maxParts || len(path) > maxDepth {
			return ErrMalformed
		}
		// Bodies stream past. Headers are held in memory, so the way to the next part is limited.
		source.N = math.MaxInt64
		c.add(part)
		source.N = maxHeaders
		return nil
	})
	l.Body = strings.TrimSpace(c.plain.String())
	if l.Body == "" {
		l.Body = htmlText(c.html.String())
	}
	l.Body = renderer.Plain(c.doc(strings.ToValidUTF8(strings.ReplaceAll(l.Body, "\r\n", "\n"), "�")))
	l.Invitation = renderer.Plain(md.Head(c.doc(events(c.calendar.String())), maxInvitation))
	l.Attachments = c.attachments
	if err != nil && l.Body == "" {
		return l, ErrMalformed // not the parser's words, which quote the mail
	}
	return l, nil
}

// contents gathers the parts of a mail.
type contents struct {
	parts                 int
	plain, html, calendar strings.Builder
	attachments           []string // the first few
	attached              int
	renderer              *md.Renderer

	wanted     string // the attachment to keep, if any
	found      *File
	unreadable error
}

// attach lists an attachment, and keeps it if it is the one wanted.
func (c *contents) attach(name string, body io.Reader) {
	c.attached++
	name = c.renderer.Plain(md.Line(name, 100))
	if c.found == nil && c.wanted != "" && (strings.EqualFold(c.wanted, name) || c.wanted == strconv.Itoa(c.attached)) {
		data, err := io.ReadAll(io.LimitReader(body, maxAttachment+1))
		c.found = &File{Name: name, Data: data}
		switch {
		case err != nil:
			c.unreadable = errors.New("the attachment is damaged")
		case len(data) > maxAttachment:
			c.unreadable = fmt.Errorf("the attachment is over %d MB", maxAttachment/1_000_000)
		}
	}
	size, _ := io.Copy(io.Discard, body)
	if len(c.attachments) < maxListed {
		c.attachments = append(c.attachments, fmt.Sprintf("%s (%d kB)", name, (size+999)/1000))
	}
}

// doc is text from the parts. If one of them reached the limit, it may end in the start of a secret.
func (c *contents) doc(text string) md.Doc {
	if max(c.plain.Len(), c.html.Len(), c.calendar.Len()) >= maxText {
		return md.Draft(text)
	}
	return md.Text(text)
}

func (c *contents) add(part *message.Entity) {
	kind, params, _ := part.Header.ContentType() // if it is malformed, kind is the whole header
	kind, _, _ = strings.Cut(strings.ToLower(kind), ";")
	if strings.HasPrefix(kind, "multipart/") {
		return
	}
	disposition, placing, _ := part.Header.ContentDisposition()
	name := cmp.Or(placing["filename"], params["name"])
	var text *strings.Builder
	switch {
	case kind == "text/calendar" || kind == "application/ics":
		name = cmp.Or(name, "invitation.ics")
		if c.calendar.Len() == 0 { // an invitation often comes twice
			text = &c.calendar
		}
	case strings.HasPrefix(disposition, "attachment"):
	case kind == "text/plain":
		text = &c.plain
	case kind == "text/html":
		text = &c.html
	}
	if text == nil {
		c.attach(cmp.Or(name, kind), part.Body)
		return
	}
	start := text.Len()
	_, _ = io.CopyN(text, part.Body, int64(maxText-start)) // what cannot be decoded ends its part
	if name != "" {                                        // it is a file as well as text
		c.attach(name, io.MultiReader(strings.NewReader(text.String()[start:]), part.Body))
	}
	text.WriteString("\n")
	_, _ = io.Copy(io.Discard, part.Body)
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
	return strings.TrimSpace(kept.String())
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
		{"From", l.From}, {"Reply-To", l.ReplyTo}, {"To", l.To}, {"Cc", l.Cc}, {"List", l.List}, {"Date", l.Date}, {"Subject", l.Subject},
		{"Attachments", strings.Join(l.Attachments, ", ")},
	} {
		if h[1] != "" {
			fmt.Fprintf(&out, "%s: %s\n", h[0], h[1])
		}
	}
	out.WriteString("\n" + cmp.Or(l.renderer.Plain(md.Head(l.Body, limit)), "(no text)"))
	if l.Invitation != "" {
		out.WriteString("\n\nCalendar invitation:\n" + l.Invitation)
	}
	return out.String()
}

var linkWithPath = lazy.Regexp(`(https?://[^/\s]+)/[^\s)>]+`)

// Gist is Text with each link cut to its host, as tracking links would crowd out the words.
func (l Letter) Gist(limit int) string {
	l.Body = linkWithPath().ReplaceAllString(l.renderer.Plain(md.Head(l.Body, 20*limit)), "$1/…")
	return l.Text(limit)
}
