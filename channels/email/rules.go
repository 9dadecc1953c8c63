package email

import (
	"crypto/sha256"
	_ "embed" // for the default rules
	"errors"
	"fmt"
	"io/fs"
	"os"
)

const (
	maxRules = 50_000
	// formerRules is the SHA-256 of the default rules that 0.1.0 wrote, which let only people alert.
	formerRules = "5ecf0dcf42d167282cf6412f7575aeac434d891d04e3cced32f9ec5203931288"
)

//go:embed mail-rules.md
var defaultRules string

// WriteRules puts the default rules in a file for the owner to edit, unless there is one.
func WriteRules(path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(path, []byte(defaultRules), 0o600)
}

// ReadRules gives the owner's rules, or the default ones if they have written none.
func ReadRules(path string) (string, error) {
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), fmt.Sprintf("%x", sha256.Sum256(data)) == formerRules:
		return defaultRules, nil
	case err != nil:
		return "", fmt.Errorf("read your mail rules: %w", err)
	case len(data) > maxRules:
		return "", fmt.Errorf("the file %s is over %d kB: shorten it", path, maxRules/1000)
	}
	return string(data), nil
}
