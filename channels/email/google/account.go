// Package google holds the owner's Google login, and calls Gmail and Google Calendar under it.
//
// It calls their REST APIs itself. Google's generated clients link gRPC, Protocol Buffers and
// OpenTelemetry, which would add 6 MB to the memory of every Conduit, with or without a login.
// The stand-in in googletest does use the generated types, so the tests hold the two together.
package google

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"

	"conduit/channels/email/backend"
)

const callLimit = 90 * time.Second

// Account calls Google as whoever the login file names at the time, so a new login needs no restart.
type Account struct {
	path      string
	transport *http.Transport
	plain     *http.Client // with no login
	signed    *http.Client
	keys      signingKeys
	learned   atomic.Pointer[Login] // with the end that Google gave when it last renewed the access token

	mu      sync.Mutex
	grant   string // the refresh token that the next two are about
	token   *oauth2.Token
	revoked bool
}

// Open makes the clients, and makes no network call. standIn, if set, is a server that gets every request in Google's place.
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
	a.signed = newClient(roundTripper(a.sign))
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

// sign makes a request with an access token. One that is refused with 401 has had no
// effect, so it is made once more with a fresh token, which also finds out a revoked grant.
func (a *Account) sign(req *http.Request) (*http.Response, error) {
	var body []byte // kept for the second try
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
		a.token, err = login.Client.config("").TokenSource(a.withHTTPClient(ctx), &oauth2.Token{RefreshToken: a.grant}).Token()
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

// withHTTPClient has package oauth2 use our HTTP client.
func (a *Account) withHTTPClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, a.plain)
}
