package google

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/api/idtoken"
)

// CheckPush says why a token is not Google's word that a Pub/Sub push comes from sender and is meant for audience.
func (a *Account) CheckPush(ctx context.Context, token, audience, sender string) error {
	// The validator checks none of these claims. They go first as they need no call for Google's keys.
	claimed, err := idtoken.ParsePayload(token)
	if err != nil {
		return errors.New("it has no readable token")
	}
	address, _ := claimed.Claims["email"].(string)
	switch {
	case audience == "": // the validator would take any
		return errors.New("there is no public address: set google.push_audience")
	case strings.TrimPrefix(claimed.Issuer, "https://") != "accounts.google.com":
		return errors.New("its token is not from Google")
	case !strings.EqualFold(address, sender) || claimed.Claims["email_verified"] != true:
		return errors.New("its sender is not google.push_account")
	}
	_, err = a.validator.Validate(ctx, token, audience)
	return err
}
