package letter

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"conduit/conduit/md"
)

func TestRealMailParses(t *testing.T) {
	for name, c := range map[string]struct{ raw, want, not string }{
		"quoted-printable Latin-1": {"Content-Type: text/plain; charset=iso-8859-1\nContent-Transfer-Encoding: quoted-printable\n\nGr=FC=DFe aus K=\n=F6ln", "Grüße aus Köln", "="},
		"base64 Shift_JIS":         {"Content-Type: text/plain; charset=Shift_JIS\nContent-Transfer-Encoding: base64\n\ngrGC8YLJgr+CzQ==", "こんにちは", "grG"},
		"8-bit Windows-1252":       {"Content-Type: text/plain; charset=windows-1252\n\n\x93\x8050\x94", "“€50”", "�"},
		"encoded headers":          {"From: =?koi8-r?b?98HT0Q==?= <v@example.org>\nSubject: =?utf-8?q?Caf=C3=A9?=\n =?utf-8?q?=0ATo:_x?=\n\nhi", "From: Вася <v@example.org>\nSubject: Café To: x\n", "=?"},
		"unknown charset":          {"Content-Type: text/plain; charset=x-none\n\nstill here \xff", "still here �", "\xff"},
		"empty":                    {"Subject: only this\n\n", "(no text)", "From"},
		"HTML only": {"Content-Type: text/html\n\n<title>unseen</title><style>p{unseen:0}</style><p>Fish &amp;\n<b>ch</b>ips</p><table><tr><td>at<td>7</table><a href='https://example.org/x'>Book</a>",
			"Fish & chips\nat 7\nBook (https://example.org/x)", "unseen"},
		"alternative with an attachment": {"Content-Type: multipart/mixed; boundary=a\n\n--a\nContent-Type: multipart/alternative; boundary=b\n\n--b\nContent-Type: text/plain\n\nplain\n--b\nContent-Type: text/html\n\n<p>rich\n--b--\n" +
			"--a\nContent-Type: application/pdf\nContent-Disposition: attachment; filename*=utf-8''%C3%A9.pdf\n\n%PDF\n--a--", "Attachments: é.pdf (1 kB)\n\nplain", "rich"},
		"invitation": {"Content-Type: multipart/alternative; boundary=a\n\n--a\nContent-Type: text/calendar; method=REQUEST\n\nBEGIN:VCALENDAR\nMETHOD:REQUEST\nBEGIN:VTIMEZONE\nDTSTART:19700329T020000\nEND:VTIMEZONE\n" +
			"BEGIN:VEVENT\nDTSTART;TZID=Europe/Paris:20270309T143000\nSUMMARY:Rev\n iew\nEND:VEVENT\n--a--", "METHOD:REQUEST\nDTSTART;TZID=Europe/Paris:20270309T143000\nSUMMARY:Review", "1970"},
		"cut short": {"Content-Type: multipart/mixed; boundary=a\n\n--a\nContent-Type: text/plain\n\nthe start", "the start", "--a"},
	} {
		l, err := Read(strings.NewReader(strings.ReplaceAll(c.raw, "\n", "\r\n")), md.NewRenderer())
		if text := l.Text(1000); err != nil || !strings.Contains(text, c.want) || strings.Contains(text, c.not) {
			t.Errorf("%s: %q, %v", name, text, err)
		}
	}
}

func TestAFileThatIsReadAsTextCanBeSavedToo(t *testing.T) {
	const event = "BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nSUMMARY:Review\r\nDESCRIPTION:Bring cake\r\nEND:VEVENT\r\nEND:VCALENDAR"
	long := event + strings.Repeat("x", maxText)
	for name, c := range map[string]struct{ headers, data string }{
		"review.ics":     {"Content-Type: text/calendar\r\nContent-Disposition: attachment; filename=review.ics", event},
		"long.ics":       {"Content-Type: application/ics; name=long.ics", long},
		"invitation.ics": {"Content-Type: text/calendar; method=REQUEST", event},
		"notes.txt":      {"Content-Type: text/plain\r\nContent-Disposition: inline; filename=notes.txt", "SUMMARY:Review"},
	} {
		raw := "Content-Type: multipart/mixed; boundary=a\r\n\r\n--a\r\n\r\nhello\r\n--a\r\n" + c.headers + "\r\n\r\n" + c.data + "\r\n--a--"
		l, err := Read(strings.NewReader(raw), md.NewRenderer())
		if text := l.Text(1000); err != nil || !strings.Contains(text, "Attachments: "+name) || !strings.Contains(text, "SUMMARY:Review") {
			t.Errorf("%s was read as %q, %v", name, text, err)
		}
		file, err := ReadAttachment(strings.NewReader(raw), md.NewRenderer(), name)
		if err != nil || string(file.Data) != c.data {
			t.Errorf("%s was saved as %d bytes of %d, %v", name, len(file.Data), len(c.data), err)
		}
	}
}

func TestNestingDoesNotMultiplyAMail(t *testing.T) {
	page := strings.Repeat("<h1><blockquote>", 200) + strings.Repeat("word<br>", 2000)
	if l, err := Read(strings.NewReader("Content-Type: text/html\r\n\r\n"+page), md.NewRenderer()); err != nil || len(l.Body) > len(page) {
		t.Errorf("%d bytes became %d (%v)", len(page), len(l.Body), err)
	}
	var deep strings.Builder
	for i := range 2 * maxParts {
		fmt.Fprintf(&deep, "Content-Type: multipart/mixed; boundary=b%[1]d.\r\n\r\n--b%[1]d.\r\n", i)
	}
	if _, err := Read(strings.NewReader(deep.String()), md.NewRenderer()); !errors.Is(err, ErrMalformed) {
		t.Errorf("endless parts gave %v", err)
	}
	const opening = "Content-Type: multipart/mixed; boundary=a\r\n\r\n--a\r\n"
	if _, err := Read(strings.NewReader(opening+strings.Repeat("a:\r\n", maxHeaders)+"\r\ntext\r\n--a--"), md.NewRenderer()); !errors.Is(err, ErrMalformed) {
		t.Errorf("endless headers gave %v", err)
	}
	large := opening + "Content-Type: image/png\r\n\r\n" + strings.Repeat("x", 3_000_000) + "\r\n--a\r\n\r\nafter it\r\n--a--"
	if l, err := Read(strings.NewReader(large), md.NewRenderer()); err != nil || !strings.HasSuffix(l.Text(100), "image/png (3000 kB)\n\nafter it") {
		t.Errorf("a large attachment gave %q, %v", l.Text(100), err)
	}
}

func TestNoValueAddsAHeader(t *testing.T) {
	good := []string{"a@example.org"}
	for _, address := range []string{"a@example.org\r\nBcc: b@example.net", `"a b,c@example.net"@example.org`, "nobody", "", "a@exämple.org", "Group:;", "=?utf-8?q?x?=@example.org"} {
		if o, err := New(good, []string{address}, nil, "s", "b"); err == nil {
			t.Errorf("%q passed as %q", address, o.Cc)
		}
	}
	for _, subject := range []string{"s\r\nBcc: b@example.net", "s\nx", "s\x00", "=?utf-8?q?other?=", strings.Repeat("x", maxSubject+1)} {
		if _, err := New(good, nil, nil, subject, "b"); err == nil {
			t.Errorf("the subject %q passed", subject)
		}
	}
}

func TestWhatIsWrittenReadsBackTheSame(t *testing.T) {
	subject, body := strings.Repeat("Grüße ", 80)+"?", "Bcc: b@example.net\n\n.\nspace \n"+strings.Repeat("é=", 1000)
	o, err := New([]string{"c@example.org"}, []string{"Name <a@example.org>, A@example.org"}, nil, subject, body)
	if err != nil {
		t.Fatal(err)
	}
	raw := o.Raw(Origin{}, Parent{})
	l, err := Read(strings.NewReader(string(raw)), md.NewRenderer())
	if err != nil || l.Subject != subject || l.Body != body || l.Cc != "a@example.org" {
		t.Errorf("%+v, %v", l, err)
	}
	for line := range strings.Lines(string(raw)) {
		if len(line) > 100 {
			t.Errorf("a line is not folded: %s", line)
		}
	}
}

func TestNoCutLeavesAPartOfASecret(t *testing.T) {
	const secret, start = "made-up-secret-of-thirty-chars", "made-up"
	across := func(limit int) string { return strings.Repeat("x", limit-20) + secret }
	for name, raw := range map[string]string{
		"header":              "Subject: " + across(maxHeader) + "\r\n\r\n",
		"body":                "\r\n" + across(1000),
		"body with entities":  "Content-Type: text/html\r\n\r\n" + strings.Replace(across(1000), "-of", "&#45;of", 1),
		"body past the limit": "\r\n" + across(maxText),
		"page past the limit": "Content-Type: text/html\r\n\r\n" + across(maxText),
		"attachment":          "Content-Disposition: attachment; filename=" + across(100) + "\r\n\r\n",
		"invitation":          "Content-Type: text/calendar\r\n\r\nBEGIN:VEVENT\r\nSUMMARY:" + across(maxInvitation-len("SUMMARY:")),
	} {
		l, err := Read(strings.NewReader(raw), md.NewRenderer(secret))
		if text := l.Text(1000) + l.Gist(1000) + l.Body; err != nil || strings.Contains(text, start) || !strings.Contains(text, "xxx") {
			t.Errorf("%s: …%q, %v", name, text[max(len(text)-100, 0):], err)
		}
	}
}
