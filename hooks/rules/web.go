package rules

import (
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"conduit/conduit/lazy"
	"conduit/hooks/rules/programs"
)

var (
	hostPattern = lazy.Regexp(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	urlPattern  = lazy.Regexp(`^(?i)(https?://)([^/:]+)(:\d+)?(/\S*)?$`)
	// Browsers read 0x7f.1 and 2130706433 as addresses.
	numericHost = lazy.Regexp(`(^|\.)(\d+|0x[0-9a-f]*)$`)
	// URL parsers disagree on what these characters mean.
	oddURL     = lazy.Regexp(`[\x00-\x20\\]`)
	dotSegment = lazy.Regexp(`(?i)/(\.|%2e){1,2}(/|$)|%2f|%5c|//`)
)

// parseSite returns the canonical form of "domain:HOST" or of a URL pattern.
func parseSite(spec string) (string, error) {
	if kind, host, _ := strings.Cut(spec, ":"); strings.EqualFold(strings.TrimSpace(kind), "domain") {
		host = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(host)), ".")
		if host == "*" {
			return "", nil
		}
		if !hostPattern().MatchString(host) {
			return "", errors.New("a domain is a host's name in ASCII, with no scheme, port or path, and * only at its start")
		}
		return "domain:" + host, nil
	}
	m := urlPattern().FindStringSubmatch(spec)
	if m == nil || !hostPattern().MatchString(strings.ToLower(m[2])) {
		return "", errors.New("its pattern must start with domain: or https://, and name a host")
	}
	return strings.ToLower(m[1]+m[2]) + m[3] + "/" + strings.TrimPrefix(m[4], "/"), nil
}

// parseURL returns a URL and its host, if every parser would find that host.
func parseURL(address string) (u *url.URL, host string, ok bool) {
	u, err := url.Parse(address)
	if err != nil || oddURL().MatchString(address) || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, "", false
	}
	host = strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if ip, err := netip.ParseAddr(host); err == nil {
		return u, ip.Unmap().String(), true
	}
	return u, host, hostPattern().MatchString(host) && host[0] != '*' && !numericHost().MatchString(host)
}

func (j *judge) fetch(address string) Verdict {
	u, host, ok := parseURL(strings.TrimSpace(address))
	if !ok {
		return j.uncheckable("its address could be read in more than one way", "WebFetch")
	}
	if at := slices.IndexFunc(j.Deny, func(r Rule) bool { return r.fetches(u, host, true) }); at >= 0 {
		return Verdict{Action: Deny, Reason: "denied by " + j.Deny[at].String()}
	}
	return j.allowed(programs.Reaches, func(r *Rule) bool { return r.fetches(u, host, false) })
}

// fetches matches a URL. Where a server might read it otherwise, it matches
// for a deny rule and not for an allow rule.
func (r Rule) fetches(u *url.URL, host string, deny bool) bool {
	if r.tool != "WebFetch" || r.spec == "" {
		return r.tool == "WebFetch"
	}
	if domain, ok := strings.CutPrefix(r.spec, "domain:"); ok {
		return wildcardMatch(domain, host)
	}
	m := urlPattern().FindStringSubmatch(r.spec)
	switch {
	case !wildcardMatch(m[2], host):
		return false
	case dotSegment().MatchString(u.EscapedPath()):
		return deny
	case deny:
		return wildcardMatch(m[4], u.RequestURI()) || wildcardMatch(m[4], u.Path)
	}
	return m[1] == u.Scheme+"://" && strings.TrimPrefix(m[3], ":") == u.Port() && wildcardMatch(m[4], u.RequestURI())
}
