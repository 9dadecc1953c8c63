package discover

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"conduit/channels/email/mailtest"
)

// web answers a listed address with a redirect, or with 401 if that is listed as empty.
type web map[string]string

func (w web) RoundTrip(req *http.Request) (*http.Response, error) {
	next, listed := w[req.URL.String()]
	switch {
	case !listed || req.Header.Get("Authorization") != "":
		return nil, errors.New("no such host")
	case next == "":
		return &http.Response{StatusCode: http.StatusUnauthorized, Body: http.NoBody}, nil
	}
	return &http.Response{StatusCode: http.StatusMovedPermanently, Header: http.Header{"Location": {next}}, Body: http.NoBody}, nil
}

func TestServersAreFoundByProviderOrByRecords(t *testing.T) {
	dns := mailtest.ServeDNS(t,
		"SRV _imaps._tcp.own.invalid mail.own.invalid:993", "SRV _imap._tcp.own.invalid :0", "SRV _submission._tcp.own.invalid mail.own.invalid:587",
		"SRV _caldavs._tcp.own.invalid dav.own.invalid:8443", "TXT _caldavs._tcp.own.invalid path=/dav/", "MX own.invalid aspmx.l.google.com",
		"SRV _imaps._tcp.hosted.invalid imap.nothosted.invalid:993", "SRV _submissions._tcp.hosted.invalid smtp.hosted.invalid:465",
		"SRV _imaps._tcp.site.invalid site.invalid:993", "SRV _imaps._tcp.clear.invalid clear.invalid:993",
		"MX work.invalid aspmx.l.google.com", "MX fake.invalid notgoogle.com.invalid", "SRV _imaps._tcp.fast.invalid imap.fastmail.com:993",
		"MX office.invalid office-invalid.mail.protection.outlook.com", "FAIL _imaps._tcp.broken.invalid",
	)
	f := Finder{Resolver: NewResolver(dns), Web: web{
		"https://hosted.invalid/.well-known/caldav": "https://cloud.other.invalid/dav", "https://cloud.other.invalid/dav": "",
		"https://site.invalid/.well-known/caldav":  "",
		"https://clear.invalid/.well-known/caldav": "http://clear.invalid/dav", "http://clear.invalid/dav": "",
	}}
	const gmail = "Gmail [{imap.gmail.com:993 false}] [{smtp.gmail.com:465 false} {smtp.gmail.com:587 true}]  "
	for domain, want := range map[string]string{
		"gmail.com":      gmail + "[]",
		"work.invalid":   gmail + "[imap.gmail.com smtp.gmail.com]",
		"me.com":         "iCloud [{imap.mail.me.com:993 false}] [{smtp.mail.me.com:587 true}] https://caldav.icloud.com/ []",
		"fast.invalid":   "Fastmail [{imap.fastmail.com:993 false}] [{smtp.fastmail.com:465 false} {smtp.fastmail.com:587 true}] https://caldav.fastmail.com/.well-known/caldav [caldav.fastmail.com imap.fastmail.com smtp.fastmail.com]",
		"own.invalid":    "[{mail.own.invalid:993 false}] [{mail.own.invalid:587 true}] https://dav.own.invalid:8443/dav/ []",
		"hosted.invalid": "[{imap.nothosted.invalid:993 false}] [{smtp.hosted.invalid:465 false}] https://cloud.other.invalid/dav [cloud.other.invalid imap.nothosted.invalid]",
		"site.invalid":   "[{site.invalid:993 false}] []  []",
		"clear.invalid":  "[{clear.invalid:993 false}] []  []",
		"fake.invalid":   "[] []  []",
		"office.invalid": "Microsoft takes no app password for IMAP, so Conduit cannot use this account. Forward its mail to another.",
		"broken.invalid": "look up the servers of broken.invalid: server misbehaving",
	} {
		s, err := f.Find(t.Context(), domain)
		got := strings.TrimSpace(fmt.Sprintln(s.Provider.Name, s.IMAP, s.SMTP, s.CalDAV, s.Strangers(domain)))
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: %s\nwant %s", domain, got, want)
		}
	}
}

func TestAServerIsReadAsPeopleGiveIt(t *testing.T) {
	for text, want := range map[string]string{
		" Mail.Own.invalid ":        "[{mail.own.invalid:993 false} {mail.own.invalid:143 true}]",
		"imaps://own.invalid:993/":  "[{own.invalid:993 false}]",
		"own.invalid:143":           "[{own.invalid:143 true}]",
		"[::1]:1143":                "[{[::1]:1143 false} {[::1]:1143 true}]",
		"own.invalid:imap":          "[]",
		"own.invalid:70000":         "[]",
		"user:password@own.invalid": "[]",
		"":                          "[]",
	} {
		if got, err := IMAP().Parse(text); fmt.Sprint(got) != want || (err != nil) != (want == "[]") {
			t.Errorf("%q: %v (%v)", text, got, err)
		}
	}
}
