package claude

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// Extras is what features add to a child's start. A running child cannot take up a change.
type Extras struct {
	Project Project
	Sandbox *Sandbox // nil for none
}

// Digest differs whenever the extras do.
func (e Extras) Digest() (string, error) {
	data, err := json.Marshal(e)
	if err != nil {
		return "", fmt.Errorf("encode Claude Code's settings: %w", err)
	}
	return fmt.Sprintf("%x", sha256.Sum256(data)), nil
}
