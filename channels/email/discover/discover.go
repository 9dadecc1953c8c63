// Package discover finds the servers of a mail address: from a list of well-known providers, or
// from the records that its domain publishes (RFC 6186, 8314 and 6764). It sends no password.
package discover

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"conduit/conduit/config"
	"conduit/conduit/lazy"
)

// Service is IMAP or submission.
type Service struct {
	name                  string // in an SRV record, with STARTTLS
	secureName            string // with TLS from the start
	securePort, plainPort string
}

// IMAP is for reading mail.
func IMAP() Service { return Service{"imap", "imaps", "993", "143"} }

// Submission is for sending it.
func Submission() Service { return Service{"submission", "submissions", "465", "587"} }

var hostName = lazy.Regexp(`^[\w.-]+$`)

// Parse reads a server as people give it, with or without a port or a scheme, and lists the ways to try it.
func (s Service) Parse(text string) ([]config.MailServer, error) {
	address := strings.ToLower(strings.Trim(text, " \t\r\n/"))
	if _, rest, found := strings.Cut(address, "://"); found {
		address = rest
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), ""
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if port != "" && (err != nil || number == 0) || net.ParseIP(host) == nil && !hostName().MatchString(host) {
		return nil, fmt.Errorf("%.60q is not a server such as mail.example.com or mail.example.com:%s", text, s.securePort)
	}
	secure := config.MailServer{Address: net.JoinHostPort(host, port)}
	plain := config.MailServer{Address: net.JoinHostPort(host, port), StartTLS: true}
	switch port {
	case "":
		secure.Address = net.JoinHostPort(host, s.securePort)
		plain.Address = net.JoinHostPort(host, s.plainPort)
	case s.securePort:
		return []config.MailServer{secure}, nil
	case s.plainPort:
		return []config.MailServer{plain}, nil
	}
	return []config.MailServer{secure, plain}, nil
}

// Servers is what was found. Each list is in the order in which to try it.
type Servers struct {
	Provider   Provider // zero if it is not well known
	IMAP, SMTP []config.MailServer
	CalDAV     string
}

// Strangers lists the hosts that are neither in the domain nor known to serve it. Only DNS, which
// can be forged, vouches for them, so the owner must. That includes a well-known provider that the
// records point to: it may only filter or forward the mail, and the password would be another server's.
func (s Servers) Strangers(domain string) (hosts []string) {
	if slices.Contains(s.Provider.domains, domain) {
		return nil
	}
	for _, server := range slices.Concat(s.IMAP, s.SMTP) {
		hosts = append(hosts, server.Host())
	}
	if address, err := url.Parse(s.CalDAV); err == nil && s.CalDAV != "" {
		hosts = append(hosts, address.Hostname())
	}
	slices.Sort(hosts)
	return slices.DeleteFunc(slices.Compact(hosts), func(host string) bool { return isWithin(host, domain) })
}

// Finder looks up a domain.
type Finder struct {
	Resolver *net.Resolver
	Web      http.RoundTripper
}

// NewResolver asks one DNS server, or the system's if that is empty.
func NewResolver(server string) *net.Resolver {
	if server == "" {
		return net.DefaultResolver
	}
	if _, _, err := net.SplitHostPort(server); err != nil {
		server = net.JoinHostPort(server, "53")
	}
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server)
	}}
}

// Find gives what it can, which may be nothing. It fails only if DNS does, or for a provider that takes no password.
func (f Finder) Find(ctx context.Context, domain string) (Servers, error) {
	if p, ok := findProvider(func(p Provider) bool { return slices.Contains(p.domains, domain) }); ok {
		return p.servers()
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var found Servers
	var errs [2]error
	found.IMAP, errs[0] = f.published(ctx, IMAP(), domain)
	found.SMTP, errs[1] = f.published(ctx, Submission(), domain)
	if p, ok := f.hostingProvider(ctx, domain, found.IMAP); ok {
		return p.servers()
	}
	if len(found.IMAP) == 0 {
		return found, errs[0]
	}
	found.CalDAV = f.calendars(ctx, domain)
	if len(found.SMTP) == 0 {
		return found, errs[1]
	}
	return found, nil
}

func (p Provider) servers() (Servers, error) {
	if p.imap == "" {
		return Servers{}, errors.New(p.Help)
	}
	imap, imapErr := IMAP().Parse(p.imap)
	smtp, smtpErr := Submission().Parse(p.smtp)
	return Servers{Provider: p, IMAP: imap, SMTP: smtp, CalDAV: p.caldav}, errors.Join(imapErr, smtpErr)
}

// hostingProvider finds the well-known provider of a customer's own domain: by the IMAP server that it
// publishes, or else by where its mail goes.
func (f Finder) hostingProvider(ctx context.Context, domain string, published []config.MailServer) (Provider, bool) {
	if len(published) > 0 {
		return findProvider(func(p Provider) bool { return p.imap == published[0].Address })
	}
	exchanges, _ := f.Resolver.LookupMX(ctx, domain+".") // a failure of DNS has shown already
	return findProvider(func(p Provider) bool {
		return len(exchanges) > 0 && slices.ContainsFunc(p.exchanges, func(known string) bool { return isWithin(exchanges[0].Host, known) })
	})
}

func (f Finder) published(ctx context.Context, s Service, domain string) (servers []config.MailServer, err error) {
	for _, name := range []string{s.secureName, s.name} {
		addresses, lookupErr := f.lookUp(ctx, name, domain)
		for _, address := range addresses {
			servers = append(servers, config.MailServer{Address: address, StartTLS: name == s.name})
		}
		if lookupErr != nil {
			err = lookupErr
		}
	}
	return servers, err
}

// lookUp gives the best two of a service's SRV records, as host:port.
func (f Finder) lookUp(ctx context.Context, service, domain string) (addresses []string, err error) {
	_, records, err := f.Resolver.LookupSRV(ctx, service, "tcp", domain+".")
	if failure, ok := errors.AsType[*net.DNSError](err); ok && !failure.IsNotFound && len(records) == 0 {
		return nil, fmt.Errorf("look up the servers of %s: %s", domain, failure.Err)
	}
	for _, record := range records {
		if host := strings.TrimSuffix(record.Target, "."); host != "" && record.Port != 0 && len(addresses) < 2 { // "." says that there is none
			addresses = append(addresses, net.JoinHostPort(strings.ToLower(host), strconv.Itoa(int(record.Port))))
		}
	}
	return addresses, nil
}

// calendars is empty if the domain names no CalDAV server.
func (f Finder) calendars(ctx context.Context, domain string) string {
	const wellKnown = "/.well-known/caldav"
	addresses, _ := f.lookUp(ctx, "caldavs", domain) // mail works without a calendar
	if len(addresses) == 0 {
		return f.redirect(ctx, "https://"+domain+wellKnown)
	}
	found := url.URL{Scheme: "https", Host: strings.TrimSuffix(addresses[0], ":443"), Path: wellKnown}
	texts, _ := f.Resolver.LookupTXT(ctx, "_caldavs._tcp."+domain+".")
	for _, text := range texts {
		if path, ok := strings.CutPrefix(text, "path="); ok {
			found.Path = path
		}
	}
	return found.String()
}

// redirect follows a domain's well-known address, with no password, to a server that asks for
// one. The domain's own web site must not get it just for being there.
func (f Finder) redirect(ctx context.Context, address string) string {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for hops := range 5 {
		req, err := http.NewRequestWithContext(ctx, "PROPFIND", address, nil)
		if err != nil || req.URL.Scheme != "https" {
			return ""
		}
		req.Header.Set("Depth", "0")
		resp, err := f.Web.RoundTrip(req)
		if err != nil {
			return ""
		}
		resp.Body.Close()
		if hops > 0 && (resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusMultiStatus) {
			return address
		}
		next, err := req.URL.Parse(resp.Header.Get("Location"))
		if err != nil || resp.StatusCode/100 != 3 {
			return ""
		}
		address = next.String()
	}
	return ""
}
