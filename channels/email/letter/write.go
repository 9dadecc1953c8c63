package letter

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"conduit/conduit/lazy"
)

const (
	maxRecipients = 100
	maxSubject    = 500
	maxBody       = 200_000
	maxReferences = 20
)

// Outgoing is a mail to send. New makes one whose every field is safe in a header.
type Outgoing struct {
	To, Cc, Bcc   []string // bare addresses
	Subject, Body string
	Files         []File
}

// File is an attachment.
type File struct {
	Name string
	Data []byte
}

// Recipients lists everybody who gets the mail.
func (o Outgoing) Recipients() []string { return slices.Concat(o.To, o.Cc, o.Bcc) }

var encodedWord = lazy.Regexp(`=\?.*\?=`)

// New checks a mail. Names are dropped from the addresses, so that none can pass for one.
func New(to, cc, bcc []string, subject, body string) (o Outgoing, err error) {
	var errs [3]error
	o.To, errs[0] = Addresses(to)
	o.Cc, errs[1] = Addresses(cc)
	o.Bcc, errs[2] = Addresses(bcc)
	o.Subject = strings.TrimSpace(subject)
	o.Body = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(body)
	if err := errors.Join(errs[:]...); err != nil {
		return o, err
	}
	switch n := len(o.Recipients()); {
	case n == 0 || n > maxRecipients:
		return o, fmt.Errorf("a mail needs from 1 to %d recipients", maxRecipients)
	case strings.ContainsFunc(o.Subject, unicode.IsControl) || utf8.RuneCountInString(o.Subject) > maxSubject:
		return o, fmt.Errorf("the subject must be one line of at most %d characters", maxSubject)
	case encodedWord().MatchString(o.Subject):
		// The recipient would read something other than what the owner approved.
		return o, errors.New("give the subject as plain text, not in the form =?…?=")
	case len(o.Body) > maxBody:
		return o, fmt.Errorf("the body is over %d kB", maxBody/1000)
	}
	return o, nil
}

var plainAddress = lazy.Regexp(`^[\w.%+'/=&#$*~^-]{1,64}@[A-Za-z0-9.-]{1,253}$`)

// Addresses gives the bare addresses in a list, once each. An item may hold several.
func Addresses(list []string) (bare []string, err error) {
	for _, item := range list {
		parsed, err := mail.ParseAddressList(item)
		if err != nil || len(parsed) == 0 || slices.ContainsFunc(parsed, func(a *mail.Address) bool { return !plainAddress().MatchString(a.Address) }) {
			return nil, fmt.Errorf("%.100q is not a plain mail address, such as name@example.com", item)
		}
		for _, a := range parsed {
			if len(bare) > maxRecipients {
				return nil, fmt.Errorf("that is more than %d addresses", maxRecipients)
			}
			if !slices.ContainsFunc(bare, func(known string) bool { return strings.EqualFold(known, a.Address) }) {
				bare = append(bare, a.Address)
			}
		}
	}
	return bare, nil
}

// Parent holds the headers of the mail that is answered, as its sender wrote them.
type Parent struct{ MessageID, References string }

// Origin holds the headers that a mail's sender adds. Gmail's API adds them by itself.
type Origin struct {
	From, MessageID string
	Date            time.Time
}

// NewOrigin is for a mail that an address sends now.
func NewOrigin(from string) Origin {
	_, domain, _ := strings.Cut(from, "@")
	return Origin{From: from, MessageID: "<" + strings.ToLower(rand.Text()) + "@" + domain + ">", Date: time.Now()}
}

var messageID = lazy.Regexp(`<[!-;=?-~]{1,250}>`)

// Raw is the mail's text, with its Bcc.
func (o Outgoing) Raw(origin Origin, parent Parent) []byte {
	var out bytes.Buffer
	header := func(name, separator string, values ...string) {
		if value := strings.Join(values, separator+"\r\n "); value != "" {
			fmt.Fprintf(&out, "%s: %s\r\n", name, value)
		}
	}
	if origin.From != "" {
		header("From", "", origin.From)
		header("Date", "", origin.Date.Format(time.RFC1123Z))
		header("Message-ID", "", origin.MessageID)
	}
	header("To", ",", o.To...)
	header("Cc", ",", o.Cc...)
	header("Bcc", ",", o.Bcc...)
	header("Subject", "", strings.ReplaceAll(mime.QEncoding.Encode("utf-8", o.Subject), "?= =?", "?=\r\n =?"))
	if id := messageID().FindString(parent.MessageID); id != "" {
		references := append(messageID().FindAllString(parent.References, -1), id)
		header("In-Reply-To", "", id)
		header("References", "", references[max(0, len(references)-maxReferences):]...)
	}
	header("MIME-Version", "", "1.0")
	if len(o.Files) == 0 {
		writeText(&out, o.Body)
		return out.Bytes()
	}
	boundary := "=_" + rand.Text() // neither encoding can hold it
	fmt.Fprintf(&out, "Content-Type: multipart/mixed; boundary=%q\r\n\r\n--%s\r\n", boundary, boundary)
	writeText(&out, o.Body)
	for _, file := range o.Files {
		fmt.Fprintf(&out, "\r\n--%s\r\n", boundary)
		writeFile(&out, file)
	}
	fmt.Fprintf(&out, "\r\n--%s--\r\n", boundary)
	return out.Bytes()
}

func writeText(out *bytes.Buffer, text string) {
	out.WriteString("Content-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n")
	body := quotedprintable.NewWriter(out)
	_, _ = body.Write([]byte(text)) // a buffer takes all
	_ = body.Close()
}

func writeFile(out *bytes.Buffer, file File) {
	const bytesPerLine = 57
	kind := mime.TypeByExtension(path.Ext(file.Name))
	if kind == "" || strings.HasPrefix(kind, "message/") || strings.HasPrefix(kind, "multipart/") { // those must not be in base64
		kind = "application/octet-stream"
	}
	disposition := mime.FormatMediaType("attachment", map[string]string{"filename": file.Name})
	fmt.Fprintf(out, "Content-Type: %s\r\nContent-Disposition: %s\r\nContent-Transfer-Encoding: base64\r\n", kind, disposition)
	for line := range slices.Chunk(file.Data, bytesPerLine) {
		out.WriteString("\r\n" + base64.StdEncoding.EncodeToString(line))
	}
}
