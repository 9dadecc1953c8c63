package googletest

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	clientID     = "1-made-up.apps.googleusercontent.com"
	clientSecret = "made-up-client-secret"
	scopePrefix  = "https://www.googleapis.com/auth/"

	// ClientFile is what the Google Cloud console offers for download.
	ClientFile = `{"installed":{"client_id":"` + clientID + `","client_secret":"` + clientSecret + `","redirect_uris":["http://localhost"]}}`
	// TokenMark is in every token that the server gives out.
	TokenMark = "made-up-google-token"
)

type consent struct {
	challenge, redirect, scopes string
	offline                     bool
}

func (s *Server) routeOAuth(mux *http.ServeMux) {
	mux.HandleFunc("POST oauth2.googleapis.com/token", func(w http.ResponseWriter, req *http.Request) {
		s.locked(func() {
			answer, status := s.token(req), http.StatusOK
			if answer["error"] != nil {
				status = http.StatusBadRequest
			}
			writeJSON(w, status, answer)
		})
	})
	mux.HandleFunc("POST oauth2.googleapis.com/revoke", func(w http.ResponseWriter, req *http.Request) {
		s.locked(func() {
			s.calls = append(s.calls, "revoke")
			if s.grants[req.PostFormValue("token")] == "" {
				writeJSON(w, http.StatusBadRequest, object{"error": "invalid_token"})
				return
			}
			clear(s.grants)
			clear(s.accesses)
		})
	})
	mux.HandleFunc("GET www.googleapis.com/oauth2/v3/certs", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "public, max-age=3600")
		writeJSON(w, http.StatusOK, object{"keys": []object{{"kid": "1", "kty": "RSA", "alg": "RS256", "e": "AQAB", "n": encode(s.key().N.Bytes())}}})
	})
}

func (s *Server) token(req *http.Request) object {
	s.calls = append(s.calls, "token")
	if req.PostFormValue("client_id") != clientID || req.PostFormValue("client_secret") != clientSecret {
		return object{"error": "invalid_client"}
	}
	answer, scopes := object{"token_type": "Bearer", "expires_in": 3599}, ""
	switch req.PostFormValue("grant_type") {
	case "refresh_token":
		scopes = s.grants[req.PostFormValue("refresh_token")]
	case "authorization_code":
		c, proof := s.codes[req.PostFormValue("code")], sha256.Sum256([]byte(req.PostFormValue("code_verifier")))
		delete(s.codes, req.PostFormValue("code"))
		if c.challenge == encode(proof[:]) && c.redirect == req.PostFormValue("redirect_uri") {
			scopes = c.scopes
			if c.offline {
				answer["refresh_token"] = s.grant(scopes)
			}
		}
	}
	if scopes == "" {
		return object{"error": "invalid_grant", "error_description": "Token has been expired or revoked."}
	}
	if s.grantLasts > 0 {
		answer["refresh_token_expires_in"] = int(s.grantLasts.Seconds())
	}
	access := TokenMark + rand.Text()
	s.accesses[access], answer["access_token"], answer["scope"] = scopes, access, scopes
	return answer
}

func (s *Server) grant(scopes string) string {
	token := TokenMark + rand.Text()
	s.grants[token] = scopes
	return token
}

// Allow is the owner on the consent page, who may leave scopes unticked. It returns where the browser is sent.
func (s *Server) Allow(address string, unticked ...string) string {
	s.t.Helper()
	base, query, _ := strings.Cut(address, "?")
	q, err := url.ParseQuery(query)
	if err != nil || base != "https://accounts.google.com/o/oauth2/v2/auth" || q.Get("client_id") != clientID || q.Get("response_type") != "code" ||
		q.Get("code_challenge_method") != "S256" || !strings.HasPrefix(q.Get("redirect_uri"), "http://127.0.0.1:") {
		s.t.Fatalf("Google would refuse %s", address)
	}
	scopes := slices.DeleteFunc(strings.Fields(q.Get("scope")), func(scope string) bool { return slices.Contains(unticked, strings.TrimPrefix(scope, scopePrefix)) })
	code := "4/" + rand.Text()
	s.locked(func() {
		s.codes[code] = consent{q.Get("code_challenge"), q.Get("redirect_uri"), strings.Join(scopes, " "), q.Get("access_type") == "offline" && q.Get("prompt") == "consent"}
	})
	return q.Get("redirect_uri") + "/?" + url.Values{"state": {q.Get("state")}, "code": {code}}.Encode()
}

// LogIn writes a login file with a fresh grant, as `conduit google login` would.
func (s *Server) LogIn(path string) {
	s.t.Helper()
	login := object{"client_id": clientID, "client_secret": clientSecret, "address": Owner, "since": time.Unix(1e9, 0)}
	s.locked(func() {
		login["refresh_token"] = s.grant(scopePrefix + "gmail.modify " + scopePrefix + "calendar.events " + scopePrefix + "calendar.freebusy")
	})
	data, _ := json.Marshal(login) // text and a time
	if err := os.WriteFile(path, data, 0o600); err != nil {
		s.t.Fatal(err)
	}
}

// LimitGrants has every token say that its grant ends after d, as those of an app in testing do.
func (s *Server) LimitGrants(d time.Duration) { s.locked(func() { s.grantLasts = d }) }

// ExpireAccess ends the access tokens early.
func (s *Server) ExpireAccess() { s.locked(func() { clear(s.accesses) }) }

// Revoke withdraws every grant.
func (s *Server) Revoke() {
	s.locked(func() {
		clear(s.grants)
		clear(s.accesses)
	})
}

// NewKey makes a signing key.
func NewKey() *rsa.PrivateKey {
	key, _ := rsa.GenerateKey(rand.Reader, 2048) // fails only for a bad size
	return key
}

// PushToken is what Pub/Sub sends as its bearer token, with any claims changed. A nil key is Google's own.
func (s *Server) PushToken(audience, account string, changes map[string]any, key *rsa.PrivateKey) string {
	claims := object{"iss": "https://accounts.google.com", "aud": audience, "email": account, "email_verified": true, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	if key == nil {
		key = s.key()
	}
	payload, _ := json.Marshal(claims) // a test's own literals
	signed := encode([]byte(`{"alg":"RS256","kid":"1","typ":"JWT"}`)) + "." + encode(payload)
	sum := sha256.Sum256([]byte(signed))
	signature, _ := rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum[:]) // the key and hash fit
	return signed + "." + encode(signature)
}

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }
