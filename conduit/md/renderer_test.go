package md

import (
	"errors"
	"strings"
	"testing"
)

func TestADraftShowsNoMoreThanTwoCharactersOfASecret(t *testing.T) {
	// One holds another, and one ends as another begins.
	secrets := []string{"12345678:inner_secret:tail", "inner_secret", "overlapping-inn", "пароль-владельца"}
	r := NewRenderer(secrets...)
	for _, secret := range secrets {
		for n := range len(secret) {
			got := r.Plain(Draft("It is " + secret[:n+1]))
			if got != "It is " && got != "It is "+Blanked && (n >= 2 || got != "It is "+secret[:n+1]) {
				t.Errorf("%q shows as %q", secret[:n+1], got)
			}
		}
	}
	if got, want := r.Plain(Draft("inner_secret, the inner room")), Blanked+", the inner room"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoCutShowsAPartOfASecret(t *testing.T) {
	const secret = "QQ_Q*QQ  QQ\u00a0Q`QQ"
	r := NewRenderer(secret)
	for limit := range 60 {
		text := strings.Repeat("x", 20) + secret + strings.Repeat("x", 20)
		for name, doc := range map[string]Doc{
			"Head":             Head(text, limit),
			"Tail":             Tail(text, limit),
			"Line":             Line(text, limit),
			"a cut of a cut":   Tail(Head(text, limit), limit/2),
			"a cut of Format":  Head(Format("at %s", text), limit),
			"spelt out":        Code(Head(Visible(text), limit)),
			"Markdown":         Head(Markdown(escape(text)), limit),
			"Bold":             Bold(strings.Repeat("x", 140+limit) + text),
			"Sentence":         Sentence(strings.Repeat("x", 1440+limit) + text),
			"a wrong verb":     Format("%w %d", errors.New(text), text),
			"a language":       Block(text, "code"),
			"a verb that cuts": Format("%.25s %q", errors.New(text), text),
		} {
			if got := r.Markdown(doc) + r.Plain(doc); strings.Contains(got, "Q") {
				t.Fatalf("%s at %d gave %q", name, limit, got)
			}
		}
	}
}

func TestASecretThatIsLearntLaterIsBlankedInAnOlderDoc(t *testing.T) {
	r := NewRenderer()
	doc := Head("generated-token", 12)
	r.AddSecrets("generated-token", "short")
	if got := r.Plain(Lines(doc, Text("short"))); got != Blanked+"\nshort" {
		t.Errorf("got %q", got)
	}
}
