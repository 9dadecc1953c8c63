package claude

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// ErrLoggedOut leaves the fix to the caller, who knows where the login is needed.
var ErrLoggedOut = errors.New("there is no login for Claude Code")

// Login is how Claude Code says that it is logged in. It holds no credential.
type Login struct {
	Method    string `json:"authMethod"`   // such as claude.ai, oauth_token or api_key
	KeySource string `json:"apiKeySource"` // where its API key comes from, if it uses one
}

// IsStoredSubscription is true of the login that `claude auth login` keeps, which expires.
func (l Login) IsStoredSubscription() bool { return l.Method == "claude.ai" && l.KeySource == "" }

// Login asks Claude Code how it is logged in. It cannot tell whether the login is still accepted.
func (in Installation) Login(ctx context.Context) (Login, error) {
	said, err := in.ask(ctx, "auth", "status") // exits with 1 when logged out
	var status struct {
		LoggedIn bool
		Login
	}
	switch unreadable := json.Unmarshal(said, &status); {
	case unreadable != nil && err != nil:
		return Login{}, err
	case unreadable != nil:
		return Login{}, fmt.Errorf("read what `%s auth status` says: %w", in.Path, unreadable)
	case !status.LoggedIn:
		return Login{}, ErrLoggedOut
	}
	return status.Login, nil
}
