package letter

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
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
}

// New checks a mail. Names are dropped from the addresses, so that none can pass for one.
func New(to, cc, bcc []string, subject, body string) (o Outgoing, err error) {
	var errs [3]error
	o.To, errs[0] = Addresses(to)
	o.Cc, errs[1] = Addresses(cc)
	o.Bcc, errs[2] = Addresses(bcc)
	o.Subject, o.Body = strings.TrimSpace(subject), strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(body)
	switch n := len(o.To) + len(o.Cc) + len(o.Bcc); {
	case errors.Join(errs[:]...) != nil:
		return o, errors.Join(errs[:]...)
	case n == 0 || n > maxRecipients:
		return o, fmt.Errorf("a mail needs from 1 to %d recipients", maxRecipients)
	case strings.ContainsFunc(o.Subject, unicode.IsControl) || utf8.RuneCountInString(o.Subject) > maxSubject:
		return o, fmt.Errorf("the subject must be one line of at most %d characters", maxSubject)
	case regexp.MustCompile(`=\?.*\?=`).MatchString(o.Subject):
		// The recipient would read something other than what the owner approved.
		return o, errors.New("give the subject as plain text, not in the form =?…?=")
	case len(o.Body) > maxBody:
		return o, fmt.Errorf("the body is over %d kB", maxBody/1000)
	}
	return o, nil
}

// Addresses gives the bare addresses in a list, once each. An item may hold several.
func Addresses(list []string) (bare []string, err error) {
	plain := regexp.MustCompile(`^[\w.%+'/=&#$*~^-]{1,64}@[A-Za-z0-9.-]{1,253}$`)
	for _, item := range list {
		parsed, err := mail.ParseAddressList(item)
		if err != nil || len(parsed) == 0 || slices.ContainsFunc(parsed, func(a *mail.Address) bool { return !plain.MatchString(a.Address) }) {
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

// Raw is the mail as Gmail takes it. Gmail adds From, Date and Message-ID.
func (o Outgoing) Raw(parent Parent) []byte {
	var out bytes.Buffer
	header := func(name, separator string, values ...string) {
		if value := strings.Join(values, separator+"\r\n "); value != "" {
			fmt.Fprintf(&out, "%s: %s\r\n", name, value)
		}
	}
	header("To", ",", o.To...)
	header("Cc", ",", o.Cc...)
	header("Bcc", ",", o.Bcc...)
	header("Subject", "", strings.ReplaceAll(mime.QEncoding.Encode("utf-8", o.Subject), "?= =?", "?=\r\n =?"))
	ids := regexp.MustCompile(`<[!-;=?-~]{1,250}>`)
	if id := ids.FindString(parent.MessageID); id != "" {
		references := append(ids.FindAllString(parent.References, -1), id)
		header("In-Reply-To", "", id)
		header("References", "", references[max(0, len(references)-maxReferences):]...)
	}
	out.WriteString("MIME-Version: 1.0\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n")
	body := quotedprintable.NewWriter(&out)
	_, _ = body.Write([]byte(o.Body)) // a buffer takes all
	_ = body.Close()
	return out.Bytes()
}
