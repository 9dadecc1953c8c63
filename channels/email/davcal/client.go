package davcal

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-webdav/caldav"
	"golang.org/x/net/publicsuffix"

	"conduit/channels/email/backend"
	"conduit/conduit/config"
)

const (
	callLimit    = 90 * time.Second
	maxAnswer    = 32 << 20
	maxRedirects = 5
)

// client makes the library's requests under an account's login. It gives each failure its kind,
// which the library's errors do not show.
type client struct {
	account config.MailAccount
	http    *http.Client
	// answered, if set, sees the address that gave each good answer.
	answered func(*url.URL)
}

func newClient(account config.MailAccount) *client {
	return &client{account: account, http: &http.Client{
		Timeout: callLimit,
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: account.TLS(""), TLSHandshakeTimeout: 15 * time.Second, IdleConnTimeout: 30 * time.Second,
		},
		// Go would follow most redirects with a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// sameSite says whether a redirect stays with whoever was trusted with the password.
func sameSite(a, b *url.URL) bool {
	site := func(u *url.URL) string {
		domain, err := publicsuffix.EffectiveTLDPlusOne(u.Hostname())
		if err != nil {
			return u.Hostname()
		}
		return domain
	}
	return strings.EqualFold(site(a), site(b))
}

// Do is the one place where the password is sent, and only over TLS.
func (c *client) Do(req *http.Request) (*http.Response, error) {
	for range maxRedirects {
		if req.URL.Scheme != "https" {
			return nil, backend.Refused.Errorf("%s is not an https address, so the password is not sent there", req.URL.Redacted())
		}
		req.SetBasicAuth(c.account.CalDAV.User, c.account.CalDAV.Password)
		resp, err := c.http.Do(req)
		if failure, ok := errors.AsType[*url.Error](err); ok {
			kind := backend.Unavailable
			if req.Method == http.MethodPut || req.Method == http.MethodDelete {
				kind = backend.Uncertain
			}
			return nil, kind.Errorf("reach %s: %w", req.URL.Host, failure.Err)
		}
		if resp.StatusCode/100 == 2 {
			if c.answered != nil {
				c.answered(req.URL)
			}
			resp.Body = http.MaxBytesReader(nil, resp.Body, maxAnswer)
			return resp, nil
		}
		resp.Body.Close()
		next, err := resp.Location()
		if err != nil || resp.StatusCode/100 != 3 {
			return nil, c.refusal(req, resp)
		}
		if !sameSite(req.URL, next) {
			return nil, backend.Refused.Errorf("%s redirects to %s, so the password is not sent on: give that address with --caldav if you trust it", req.URL.Host, next.Redacted())
		}
		if req, err = redirected(req, next); err != nil {
			return nil, err
		}
	}
	return nil, backend.Refused.Errorf("%s redirects too often", req.URL.Host)
}

func redirected(req *http.Request, to *url.URL) (next *http.Request, err error) {
	next = req.Clone(req.Context())
	next.URL, next.Host = to, ""
	if req.GetBody != nil {
		next.Body, err = req.GetBody()
	}
	return next, err
}

func (c *client) refusal(req *http.Request, resp *http.Response) error {
	kind := backend.Refused
	switch code := resp.StatusCode; {
	case code == http.StatusUnauthorized:
		return backend.PasswordRefused(req.URL.Hostname(), c.account.Address, "for the calendar")
	case code == http.StatusNotFound, code == http.StatusGone:
		kind = backend.Gone
	case code == http.StatusPreconditionFailed:
		kind = backend.Changed
	case code == http.StatusTooManyRequests:
		kind = backend.Unavailable
	case code/100 == 5:
		kind = backend.Uncertain
	}
	return kind.Errorf("%s answered %d %s", req.URL.Host, resp.StatusCode, http.StatusText(resp.StatusCode))
}

// Find asks the server at an account's CalDAV URL, which may be any of its addresses, where the
// calendars are. It returns the settings to keep, and the calendars' names, with the one that
// gets new events first. That is the one called usual, if that is given.
func Find(ctx context.Context, account config.MailAccount, usual string) (found config.CalDAV, names []string, err error) {
	c := newClient(account)
	defer c.http.CloseIdleConnections()
	home, err := c.findHome(ctx, account.CalDAV.URL)
	if backend.IsFinal(err) || errors.Is(err, errNotCalDAV) {
		if known, _ := url.Parse(account.CalDAV.URL); known != nil && strings.Trim(known.Path, "/") == "" {
			home, err = c.findHome(ctx, known.JoinPath(".well-known", "caldav").String())
		}
	}
	if err != nil {
		return found, nil, fmt.Errorf("find the calendars: %w", err)
	}
	account.CalDAV.URL = home
	calendar, err := New(account, config.NewZone(time.UTC))
	if err != nil {
		return found, nil, err
	}
	defer calendar.Close()
	all, err := calendar.calendars(ctx)
	if err != nil {
		return found, nil, err
	}
	chosen, err := calendar.choose(all, usual)
	if err != nil && usual != "" {
		return found, nil, err
	}
	account.CalDAV.Usual = chosen.Path
	for _, c := range all {
		if c.Path == chosen.Path {
			names = slices.Insert(names, 0, nameOf(c))
		} else {
			names = append(names, nameOf(c))
		}
	}
	return account.CalDAV, names, nil
}

var errNotCalDAV = errors.New("it does not answer as a CalDAV server does")

func (c *client) findHome(ctx context.Context, start string) (string, error) {
	var last *url.URL
	c.answered = func(u *url.URL) { last = u }
	dav, err := caldav.NewClient(c, start)
	if err != nil {
		return "", err
	}
	principal, err := dav.FindCurrentUserPrincipal(ctx)
	if err != nil && last != nil {
		return "", fmt.Errorf("%s: %w", last.Redacted(), errNotCalDAV)
	}
	if err != nil {
		return "", err
	}
	if dav, err = caldav.NewClient(c, last.String()); err != nil {
		return "", err
	}
	home, err := dav.FindCalendarHomeSet(ctx, principal)
	return (&url.URL{Scheme: last.Scheme, Host: last.Host, Path: home}).String(), err
}
