package config

import "testing"

func TestADraftShowsNoMoreThanTwoCharactersOfASecret(t *testing.T) {
	// One holds another, and one ends as another begins.
	secrets := []string{"12345678:inner_secret:tail", "inner_secret", "overlapping-inn", "пароль-владельца"}
	r := NewRedactor(secrets...)
	for _, secret := range secrets {
		for n := range len(secret) {
			got := r.ReplaceInDraft("It is " + secret[:n+1])
			if got != "It is " && got != "It is "+blanked && (n >= 2 || got != "It is "+secret[:n+1]) {
				t.Errorf("%q shows as %q", secret[:n+1], got)
			}
		}
	}
	if got, want := r.ReplaceInDraft("inner_secret, the inner room"), blanked+", the inner room"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
