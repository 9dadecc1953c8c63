package md

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// MinSecretLength is the length from which a secret will not turn up in ordinary text by
// chance. A Renderer leaves shorter ones alone.
const MinSecretLength = 8

// Blanked is shown in place of a secret.
const Blanked = "‹secret›"

// Renderer makes strings of Docs. It blanks secrets, then cuts, then escapes. It can be told
// of more secrets while it is in use, as some are generated while the daemon runs.
type Renderer struct {
	mu       sync.RWMutex
	secrets  []string
	replacer *strings.Replacer
}

// NewRenderer makes one that knows these secrets.
func NewRenderer(secrets ...string) *Renderer {
	r := new(Renderer)
	r.AddSecrets(secrets...)
	return r
}

// AddSecrets has more secrets blanked, also as they read once escaped or spelt out.
func (r *Renderer) AddSecrets(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, secret := range secrets {
		if len(secret) >= MinSecretLength {
			r.secrets = append(r.secrets, secret, escape(secret), Visible(secret))
		}
	}
	// The longest comes first, so that no part is left of one that contains another.
	slices.SortFunc(r.secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	r.secrets = slices.Compact(r.secrets)
	var pairs []string
	for _, secret := range r.secrets {
		pairs = append(pairs, secret, Blanked)
	}
	r.replacer = strings.NewReplacer(pairs...)
}

// Markdown renders d for a chat or a page.
func (r *Renderer) Markdown(d Doc) string { return r.render(d, asMarkdown) }

// Plain renders d with nothing escaped, for a label, a toast, a log or a row of the database.
// Any markup that was written into a Format stays as it was written.
func (r *Renderer) Plain(d Doc) string { return r.render(d, asPlain) }

func (r *Renderer) render(d Doc, as style) string {
	if d.IsEmpty() {
		return ""
	}
	return d.render(r, as)
}

// Redact blanks the secrets in what is not a Doc, such as a line of the log or a file.
func (r *Renderer) Redact(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	// Most text holds none, and a search is far quicker than the replacer.
	if !slices.ContainsFunc(r.secrets, func(secret string) bool { return strings.Contains(text, secret) }) {
		return text
	}
	return r.replacer.Replace(text)
}

func (r *Renderer) trimUnfinishedSecret(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	// This repeats, as a cut may itself fall inside a secret.
	for n := r.unfinishedLength(text); n > 0; n = r.unfinishedLength(text) {
		text = text[:len(text)-n]
	}
	return text
}

// unfinishedLength is the length of the start of a secret that text ends in, or zero.
func (r *Renderer) unfinishedLength(text string) int {
	const harmless = 2 // ordinary words often end in as much
	for _, secret := range r.secrets {
		for n := len(secret) - 1; n > harmless; n-- {
			if strings.HasSuffix(text, secret[:n]) {
				return n
			}
		}
	}
	return 0
}
