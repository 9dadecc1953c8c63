package google

import (
	"context"
	"crypto/rsa"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"conduit/channels/email/backend"
)

// Watch has Gmail publish to a Pub/Sub topic whenever the inbox changes, and says when that lapses.
func (a *Account) Watch(ctx context.Context, topic string) (expires time.Time, err error) {
	order := object{"topicName": topic, "labelIds": []string{backend.Inbox}, "labelFilterBehavior": "include"}
	// The answer also has a history id, which must not move the cursor.
	var answer struct {
		Expiration int64 `json:"expiration,string"`
	}
	if err := (request{method: http.MethodPost, url: gmailURL + "/watch", body: order}).do(ctx, a.signed, &answer); err != nil {
		return time.Time{}, Explain("watch the mailbox", err)
	}
	return time.UnixMilli(answer.Expiration), nil
}

// StopWatching undoes Watch.
func (a *Account) StopWatching(ctx context.Context) error {
	return Explain("stop watching the mailbox", request{method: http.MethodPost, url: gmailURL + "/stop"}.do(ctx, a.signed, nil))
}

// pushClaims are those of the token that comes with a Pub/Sub push.
type pushClaims struct {
	jwt.RegisteredClaims
	Email         string `json:"email"`
	EmailVerified bool   `json:"email_verified"`
}

// CheckPush says why a token is not Google's word that a Pub/Sub push comes from sender and is meant for audience.
func (a *Account) CheckPush(ctx context.Context, token, audience, sender string) error {
	if audience == "" {
		return errors.New("there is no public address: set google.push_audience")
	}
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"RS256"}), jwt.WithAudience(audience), jwt.WithExpirationRequired())
	var claimed pushClaims
	_, err := parser.ParseWithClaims(token, &claimed, func(t *jwt.Token) (any, error) {
		// These claims are checked before the signature, so that a stranger's token causes no call for Google's keys.
		switch {
		case strings.TrimPrefix(claimed.Issuer, "https://") != "accounts.google.com":
			return nil, errors.New("its token is not from Google")
		case !strings.EqualFold(claimed.Email, sender) || !claimed.EmailVerified:
			return nil, errors.New("its sender is not google.push_account")
		}
		id, _ := t.Header["kid"].(string)
		return a.keys.find(ctx, a.plain, id)
	})
	return err
}

const (
	signingKeysURL = "https://www.googleapis.com/oauth2/v3/certs"
	// keepKeys is far shorter than the hours for which Google lets its keys be cached.
	keepKeys = 10 * time.Minute
)

// signingKeys caches the public keys of Google's tokens.
type signingKeys struct {
	mu      sync.Mutex
	byID    map[string]*rsa.PublicKey
	expires time.Time
}

func (k *signingKeys) find(ctx context.Context, client *http.Client, id string) (*rsa.PublicKey, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !time.Now().Before(k.expires) {
		fresh, err := fetchKeys(ctx, client)
		if err != nil {
			return nil, Explain("fetch Google's keys", err)
		}
		k.byID, k.expires = fresh, time.Now().Add(keepKeys)
	}
	key, ok := k.byID[id]
	if !ok {
		return nil, errors.New("its token is not signed with a key of Google's")
	}
	return key, nil
}

func fetchKeys(ctx context.Context, client *http.Client) (map[string]*rsa.PublicKey, error) {
	var set struct {
		Keys []struct {
			ID       string `json:"kid"`
			Modulus  string `json:"n"`
			Exponent string `json:"e"`
		} `json:"keys"`
	}
	if err := (request{url: signingKeysURL}).do(ctx, client, &set); err != nil {
		return nil, err
	}
	keys := map[string]*rsa.PublicKey{}
	for _, key := range set.Keys {
		modulus, modulusErr := base64.RawURLEncoding.DecodeString(key.Modulus)
		exponent, exponentErr := base64.RawURLEncoding.DecodeString(key.Exponent)
		if err := errors.Join(modulusErr, exponentErr); err != nil {
			return nil, fmt.Errorf("read key %s: %w", key.ID, err)
		}
		keys[key.ID] = &rsa.PublicKey{N: new(big.Int).SetBytes(modulus), E: int(new(big.Int).SetBytes(exponent).Int64())}
	}
	return keys, nil
}
