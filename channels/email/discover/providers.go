package discover

import (
	"slices"
	"strings"
)

// Provider is a well-known host of mail.
type Provider struct {
	Name string
	// Help says where to make an app password.
	Help string
	// Remark is what the owner should know once the account is added, if anything.
	Remark string

	domains   []string // of its own addresses
	exchanges []string // the domains of the MX hosts of its customers
	imap      string   // empty if it takes no password, which Help then explains
	smtp      string
	caldav    string
}

func providers() []Provider {
	return []Provider{{
		Name: "Gmail", Help: "Make an app password at https://myaccount.google.com/apppasswords. It needs 2-Step Verification.",
		Remark:  "Google Calendar takes no app password. If you want it, remove this account and use `conduit google login`.",
		domains: []string{"gmail.com", "googlemail.com"}, exchanges: []string{"google.com", "googlemail.com"},
		imap: "imap.gmail.com:993", smtp: "smtp.gmail.com",
	}, {
		Name: "Fastmail", Help: "Make an app password under Settings, Privacy & Security, with access to mail and calendars.",
		domains: []string{"fastmail.com", "fastmail.fm"}, exchanges: []string{"messagingengine.com"},
		imap: "imap.fastmail.com:993", smtp: "smtp.fastmail.com", caldav: "https://caldav.fastmail.com/.well-known/caldav",
	}, {
		Name: "iCloud", Help: "Make an app-specific password at https://account.apple.com, under Sign-In and Security.",
		domains: []string{"icloud.com", "me.com", "mac.com"}, exchanges: []string{"mail.icloud.com"},
		imap: "imap.mail.me.com:993", smtp: "smtp.mail.me.com:587", caldav: "https://caldav.icloud.com/",
	}, {
		Name: "Yahoo", Help: "Make an app password at https://login.yahoo.com/account/security.",
		domains: []string{"yahoo.com", "ymail.com", "rocketmail.com", "yahoo.co.uk", "yahoo.de", "yahoo.fr", "yahoo.ca"},
		imap:    "imap.mail.yahoo.com:993", smtp: "smtp.mail.yahoo.com", caldav: "https://caldav.calendar.yahoo.com/",
	}, {
		Name: "AOL", Help: "Make an app password at https://login.aol.com/account/security.",
		domains: []string{"aol.com"}, imap: "imap.aol.com:993", smtp: "smtp.aol.com",
	}, {
		Name: "mailbox.org", Help: "Make an app password in its settings, under Security.",
		domains: []string{"mailbox.org"}, exchanges: []string{"mailbox.org"},
		imap: "imap.mailbox.org:993", smtp: "smtp.mailbox.org", caldav: "https://dav.mailbox.org/",
	}, {
		Name: "Posteo", Help: "Make an app password in its settings, under My account.",
		domains: []string{"posteo.de", "posteo.net"}, imap: "posteo.de:993", smtp: "posteo.de", caldav: "https://posteo.de:8443/",
	}, {
		Name: "Microsoft", Help: "Microsoft takes no app password for IMAP, so Conduit cannot use this account. Forward its mail to another.",
		domains: []string{"outlook.com", "hotmail.com", "live.com", "msn.com"}, exchanges: []string{"protection.outlook.com"},
	}, {
		Name: "Proton", Help: "Proton is reached only through its Bridge. Give the Bridge's addresses with --imap and --smtp, and its certificate with --ca-file.",
		domains: []string{"proton.me", "protonmail.com", "pm.me"}, exchanges: []string{"protonmail.ch"},
	}}
}

func findProvider(is func(Provider) bool) (Provider, bool) {
	all := providers()
	if i := slices.IndexFunc(all, is); i >= 0 {
		return all[i], true
	}
	return Provider{}, false
}

func isWithin(host, domain string) bool {
	return strings.HasSuffix("."+strings.ToLower(strings.TrimSuffix(host, ".")), "."+domain)
}
