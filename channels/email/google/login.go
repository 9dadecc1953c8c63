package google

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"conduit/channels/email/backend"
	"conduit/conduit/disk"
)

// Client is the owner's own OAuth client.
type Client struct {
	ID     string `json:"client_id"`
	Secret string `json:"client_secret"`
}

// ReadClient reads the file that the Google Cloud console offers for download. The
// addresses in it are ignored: the grant goes to Google and nowhere else.
func ReadClient(path string) (Client, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Client{}, fmt.Errorf("read the OAuth client's file: %w", err)
	}
	var file struct{ Installed Client }
	if json.Unmarshal(data, &file) != nil || file.Installed.ID == "" || file.Installed.Secret == "" {
		return Client{}, fmt.Errorf(`%s is not the file of a desktop client: in the Google Cloud console, create an OAuth client of the type "Desktop app" and download its JSON`, path)
	}
	return file.Installed, nil
}

const scopePrefix = "https://www.googleapis.com/auth/"

func (c Client) config(redirect string) *oauth2.Config {
	return &oauth2.Config{
		ClientID: c.ID, ClientSecret: c.Secret, RedirectURL: redirect,
		Scopes: []string{scopePrefix + "gmail.modify", scopePrefix + "calendar.events", scopePrefix + "calendar.freebusy"},
		Endpoint: oauth2.Endpoint{
			AuthURL: "https://accounts.google.com/o/oauth2/v2/auth", TokenURL: "https://oauth2.googleapis.com/token", AuthStyle: oauth2.AuthStyleInParams,
		},
	}
}

// Login is what the login file holds.
type Login struct {
	Client
	RefreshToken string `json:"refresh_token"`
	Address      string `json:"address"`
	// Since is when this account first logged in. It lasts until a logout, or another account's login.
	Since time.Time `json:"since"`
	// Ends is when Google will stop honouring it, as it does after a week for an app in testing.
	Ends time.Time `json:"ends,omitzero"`
}

// grantEnds is zero unless Google has said with a token how long its grant lasts.
func grantEnds(token *oauth2.Token) time.Time {
	if seconds, _ := token.Extra("refresh_token_expires_in").(float64); seconds > 0 {
		return time.Now().Add(time.Duration(seconds) * time.Second)
	}
	return time.Time{}
}

// Whose says who is logged in. It makes no network call.
func (a *Account) Whose() (backend.Login, error) {
	login, err := a.Login()
	if learned := a.learned.Load(); login.Ends.IsZero() && learned != nil && learned.RefreshToken == login.RefreshToken {
		login.Ends = learned.Ends
	}
	return backend.Login{Address: login.Address, Since: login.Since, Ends: login.Ends}, err
}

// Login reads the login file.
func (a *Account) Login() (Login, error) { return ReadLogin(a.path) }

// ReadLogin reads a login file.
func ReadLogin(path string) (login Login, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return login, ErrNoLogin
	}
	if err != nil {
		return login, fmt.Errorf("read the Google login: %w", err)
	}
	if json.Unmarshal(data, &login) != nil || login.RefreshToken == "" {
		return Login{}, fmt.Errorf("the file %s is damaged: run `conduit google login` with your OAuth client's file", path)
	}
	return login, nil
}

func (a *Account) save(login Login) error {
	data, err := json.Marshal(login)
	if err == nil {
		err = disk.ReplacePrivate(a.path, data)
	}
	if err != nil {
		return fmt.Errorf("save the Google login: %w", err)
	}
	return nil
}

// Logout deletes the login file, and says whether Google has confirmed that the grant is withdrawn.
func (a *Account) Logout(ctx context.Context) (withdrawn bool, err error) {
	login, err := a.Login()
	if errors.Is(err, ErrNoLogin) {
		return false, err
	}
	if err := os.Remove(a.path); err != nil {
		return false, fmt.Errorf("delete the Google login: %w", err)
	}
	form := url.Values{"token": {login.RefreshToken}}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://oauth2.googleapis.com/revoke", strings.NewReader(form.Encode()))
	if err != nil {
		return false, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if resp, err := a.plain.Do(req); err == nil {
		resp.Body.Close()
		withdrawn = resp.StatusCode == http.StatusOK
	}
	return withdrawn, nil
}
