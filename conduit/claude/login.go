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

// LoginSource says where a child's login comes from: one of these, or the name of a variable.
type LoginSource string

// The sources that need advice of their own.
const (
	StoredLogin   LoginSource = "" // that of `claude auth login`, or none at all
	TokenVariable LoginSource = "CLAUDE_CODE_OAUTH_TOKEN"
	KeyHelper     LoginSource = "apiKeyHelper"
	CloudLogin    LoginSource = "cloud" // that of a cloud provider
)

// Advice says that a login has failed, and how to mend it. Logging in again would not help
// with one from a variable or a helper, as those outrank the stored login. then is a closing clause,
// which is left off where Conduit must be restarted.
func (s LoginSource) Advice(then string) string {
	const failed = "Claude Code is not logged in: "
	replace := fmt.Sprintf("replace it where you set it (for the service, with `conduit config set env.%s`), and restart Conduit", s)
	switch s {
	case StoredLogin:
		return failed + "run `claude auth login` on Conduit's machine" + then
	case TokenVariable:
		return failed + fmt.Sprintf("the token in `%s` was refused. Make a new one with `claude setup-token`, %s", s, replace)
	case KeyHelper:
		return failed + "the key that your `apiKeyHelper` gives was refused. Fix the helper" + then
	case CloudLogin:
		return failed + "your cloud provider refused its credentials. Renew them on Conduit's machine" + then
	}
	return failed + fmt.Sprintf("the key in `%s` was refused. Get a new one, %s", s, replace)
}

// Account is what a child says of its login. It holds no credential.
type Account struct {
	TokenSource string `json:"tokenSource"`
	KeySource   string `json:"apiKeySource"`
	Provider    string `json:"apiProvider"`
}

// loginSource follows Claude Code's own order of precedence.
func (a Account) loginSource() LoginSource {
	if a.Provider != "" && a.Provider != "firstParty" && a.Provider != "gateway" {
		return CloudLogin
	}
	for _, source := range []LoginSource{"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", KeyHelper, TokenVariable} {
		if a.TokenSource == string(source) || a.KeySource == string(source) {
			return source
		}
	}
	return StoredLogin
}
