// Package google holds the owner's Google login, and makes Google's own clients work under it.
//
// Every client is given its HTTP client, so none looks for default credentials or a metadata server.
package google

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/api/calendar/v3"
	"google.golang.org/api/gmail/v1"
	"google.golang.org/api/idtoken"
	"google.golang.org/api/option"

	"conduit/channels/email/backend"
)

// The names by which the APIs know the owner's mailbox and calendar.
const (
	Me      = "me"
	Primary = "primary"
)

const callLimit = 90 * time.Second

// Account calls Google as whoever the login file names at the time, so a new login needs no restart.
type Account struct {
	Gmail    *gmail.Service
	Calendar *calendar.Service

	path      string
	transport *http.Transport
	plain     *http.Client // with no login
	validator *idtoken.Validator
	learned   atomic.Pointer[Login] // with the end that Google gave when it last renewed the access token

	mu      sync.Mutex
	grant   string // the refresh token that the next two are about
	token   *oauth2.Token
	revoked bool
}

// Open makes the clients, and calls nobody. standIn, if set, is a server that gets every request in Google's place.
func Open(path, standIn string) (*Account, error) {
	a := &Account{path: path, transport: &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 30 * time.Second, TLSHandshakeTimeout: 15 * time.Second}}
	a.plain = newClient(a.transport)
	if standIn != "" {
		server, err := url.Parse(standIn)
		if err != nil {
			return nil, fmt.Errorf("read google.api_url: %w", err)
		}
		a.plain = newClient(roundTripper(func(req *http.Request) (*http.Response, error) {
			req = req.Clone(req.Context())
			req.URL.Scheme, req.URL.Host = server.Scheme, server.Host
			return a.transport.RoundTrip(req)
		}))
	}
	ctx, signed := context.Background(), newClient(roundTripper(a.sign))
	var errs [3]error
	a.Gmail, errs[0] = gmail.NewService(ctx, options(signed)...)
	a.Calendar, errs[1] = calendar.NewService(ctx, options(signed)...)
	a.validator, errs[2] = idtoken.NewValidator(ctx, options(a.plain)...)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("make Google's clients: %w", err)
	}
	return a, nil
}

// Close drops the connections that are kept for reuse.
func (a *Account) Close() { a.transport.CloseIdleConnections() }

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// newClient follows no redirect, which would take the token along.
func newClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, Timeout: callLimit,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// options silence the clients' own log, which a variable can turn on and which holds whole mails.
func options(client *http.Client) []option.ClientOption {
	return []option.ClientOption{option.WithHTTPClient(client), option.WithLogger(slog.New(slog.DiscardHandler))}
}

// sign makes a request with an access token. One that is refused with 401 has had no
// effect, so it is made once more with a fresh token, which also finds out a revoked grant.
func (a *Account) sign(req *http.Request) (*http.Response, error) {
	var body []byte // kept here, as the call that sends mail has no GetBody
	if req.Body != nil {
		defer req.Body.Close()
		var err error
		if body, err = io.ReadAll(req.Body); err != nil {
			return nil, err
		}
	}
	var refused *oauth2.Token
	for {
		token, err := a.accessToken(req.Context(), refused)
		if err != nil {
			return nil, err
		}
		signed := req.Clone(req.Context())
		token.SetAuthHeader(signed)
		if len(body) > 0 {
			signed.Body = io.NopCloser(bytes.NewReader(body))
		}
		resp, err := a.plain.Transport.RoundTrip(signed)
		if err != nil || resp.StatusCode != http.StatusUnauthorized || refused != nil {
			return resp, err
		}
		resp.Body.Close()
		refused = token
	}
}

func (a *Account) accessToken(ctx context.Context, refused *oauth2.Token) (*oauth2.Token, error) {
	login, err := a.Login()
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if login.RefreshToken != a.grant {
		a.grant, a.token, a.revoked = login.RefreshToken, nil, false
	}
	if !a.revoked && (a.token == refused || !a.token.Valid()) {
		a.token, err = login.Client.config("").TokenSource(a.through(ctx), &oauth2.Token{RefreshToken: a.grant}).Token()
		if err == nil {
			a.learned.Store(&Login{RefreshToken: a.grant, Ends: grantEnds(a.token)})
		}
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
			switch refusal.ErrorCode {
			case "invalid_grant", "invalid_client", "deleted_client", "disabled_client", "unauthorized_client":
				a.revoked = true
			}
		}
	}
	switch {
	case a.revoked:
		return nil, ErrRevoked
	case err != nil:
		return nil, backend.Unavailable.Errorf("renew the access token: %w", err)
	}
	return a.token, nil
}

// through has package oauth2 use our HTTP client.
func (a *Account) through(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, a.plain)
}
