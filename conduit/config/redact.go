package config

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"conduit/conduit/md"
)

// blanked is shown in place of a secret.
const blanked = "‹secret›"

// A Redactor hides secrets in text, except those short enough to be ordinary words. It can
// be told of more while it is in use, as some are generated while the daemon runs.
type Redactor struct {
	replacer atomic.Pointer[strings.Replacer]

	mu      sync.Mutex
	secrets []string
}

// NewRedactor makes one that knows these secrets.
func NewRedactor(secrets ...string) *Redactor {
	r := new(Redactor)
	r.Add(secrets...)
	return r
}

// Add has more secrets hidden, also as they stand in escaped Markdown.
func (r *Redactor) Add(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, secret := range secrets {
		if len(secret) >= distinctive {
			r.secrets = append(r.secrets, secret, md.Text(secret))
		}
	}
	// Longest first, so that no part is left of one that contains another.
	slices.SortFunc(r.secrets, longestFirst)
	r.secrets = slices.Compact(r.secrets)
	var pairs []string
	for _, secret := range r.secrets {
		pairs = append(pairs, secret, blanked)
	}
	r.replacer.Store(strings.NewReplacer(pairs...))
}

// Replace is text with the secrets hidden.
func (r *Redactor) Replace(text string) string { return r.replacer.Load().Replace(text) }

// ReplaceInDraft is Replace for text that is still being written. An end that may be the
// start of a secret is left off, until what follows shows whether it is.
func (r *Redactor) ReplaceInDraft(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	// Repeated, as a cut may itself fall inside a secret.
	for n := r.begunAtEnd(text); n > 0; n = r.begunAtEnd(text) {
		text = text[:len(text)-n]
	}
	return r.Replace(text)
}

// begunAtEnd is the length of the unfinished secret that text ends in, or zero.
func (r *Redactor) begunAtEnd(text string) int {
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
