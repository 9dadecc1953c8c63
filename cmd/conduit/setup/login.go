package setup

import (
	"errors"
	"fmt"

	"conduit/conduit/claude"
)

// explainLogin adds the fix to a missing login.
func explainLogin(err error, in claude.Installation, forService bool) error {
	switch {
	case !errors.Is(err, claude.ErrLoggedOut):
		return err
	case forService:
		return fmt.Errorf("%w: run `%s auth login`, or %s. If you log in by another variable, add that to [env] in the same way", err, in.Path, tokenAdvice(in))
	}
	return fmt.Errorf("%w: run `%s auth login`", err, in.Path)
}

func tokenAdvice(in claude.Installation) string {
	return fmt.Sprintf("get a token that lasts a year from `%s setup-token`, and paste it into `conduit config set env.CLAUDE_CODE_OAUTH_TOKEN`", in.Path)
}

// billingNote is empty unless a login costs money with every turn.
func billingNote(login claude.Login) string {
	if login.KeySource == "" {
		return ""
	}
	return fmt.Sprintf("Claude uses the API key from %s, so every turn and task is billed to that key, even if you have a subscription. "+
		"To use a subscription instead, take the key away.", login.KeySource)
}

// expiryNote is empty unless a login would end while nobody is at the machine to renew it.
func expiryNote(login claude.Login, in claude.Installation) string {
	if !login.IsStoredSubscription() {
		return ""
	}
	return "Your Claude login will expire, and can be renewed only at this machine. To leave the service alone for longer, " + tokenAdvice(in) + "."
}
