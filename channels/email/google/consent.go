package google

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"

	"conduit/conduit/httpserver"
)

const consentPrompt = `Open this address in a browser, and allow all that it asks for:

%s

If the browser is on another machine, it ends on a page that cannot load.
Copy that page's address, and paste it here.
`

// Consent runs Google's loopback flow with PKCE, and saves the login. The answer comes
// from the browser, or as a line on pasted.
func (a *Account) Consent(ctx context.Context, client Client, out io.Writer, pasted <-chan string) (Login, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return Login{}, fmt.Errorf("listen for the browser: %w", err)
	}
	config := client.config("http://" + listener.Addr().String())
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	fmt.Fprintf(out, consentPrompt, config.AuthCodeURL(state, oauth2.AccessTypeOffline, oauth2.ApprovalForce, oauth2.S256ChallengeOption(verifier)))
	answer, err := awaitAnswer(ctx, listener, state, out, pasted)
	if err != nil {
		return Login{}, err
	}
	if refusal := answer.Get("error"); refusal != "" {
		return Login{}, fmt.Errorf("access was not given (%q): run `conduit google login` again, and allow it", refusal)
	}
	token, err := config.Exchange(a.withHTTPClient(ctx), answer.Get("code"), oauth2.VerifierOption(verifier))
	if err != nil {
		return Login{}, Explain("finish the login", err)
	}
	granted, _ := token.Extra("scope").(string)
	for _, scope := range config.Scopes {
		if !slices.Contains(strings.Fields(granted), scope) {
			return Login{}, fmt.Errorf("the permission %s was not given: run `conduit google login` again, and tick every box", scope)
		}
	}
	return a.adopt(ctx, client, token)
}

// adopt saves a grant that works. One that does not leaves the old login in place.
func (a *Account) adopt(ctx context.Context, client Client, token *oauth2.Token) (Login, error) {
	profile, err := readProfile(ctx, newClient(&oauth2.Transport{Source: oauth2.StaticTokenSource(token), Base: a.plain.Transport}))
	if err != nil {
		return Login{}, err
	}
	login := Login{Client: client, RefreshToken: token.RefreshToken, Address: profile.EmailAddress, Since: time.Now(), Ends: grantEnds(token)}
	if old, err := a.Login(); err == nil && old.Address == login.Address {
		login.Since = old.Since
	}
	return login, a.save(login)
}

func awaitAnswer(ctx context.Context, listener net.Listener, state string, out io.Writer, pasted <-chan string) (url.Values, error) {
	answers := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		answer, err := readAnswer(req.URL.String(), state)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "Conduit has Google's answer. Close this page, and look at the terminal.")
		select {
		case answers <- answer:
		default:
		}
	})}
	ctx, stop := context.WithCancel(ctx)
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stop()
	serving.Go(func() { _ = httpserver.Serve(ctx, server, listener) }) // pasting works without it
	for {
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for Google's answer: %w", ctx.Err())
		case answer := <-answers:
			return answer, nil
		case line := <-pasted:
			line = strings.Trim(line, " \t\r\n\"'<>")
			if line == "" {
				continue
			}
			answer, err := readAnswer(line, state)
			if err == nil {
				return answer, nil
			}
			fmt.Fprintf(out, "Not yet: %v.\n", err)
		}
	}
}

// readAnswer needs only the query, as a browser may leave the scheme out of what is copied.
func readAnswer(address, state string) (url.Values, error) {
	_, query, _ := strings.Cut(address, "?")
	query, _, _ = strings.Cut(query, "#")
	answer, _ := url.ParseQuery(query) // what it cannot read is missed below
	switch {
	case answer.Get("code") == "" && answer.Get("error") == "":
		return nil, errors.New("paste the whole address of the last page, which starts with http://127.0.0.1 and holds code=")
	case answer.Get("state") != state:
		return nil, errors.New("that address is from another try, so open the newest link")
	}
	return answer, nil
}
