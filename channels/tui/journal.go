package tui

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"conduit/channels/websocket/protocol"
)

// journal is what the client keeps for one seat from run to run.
type journal struct {
	History []string      `json:"history"` // oldest first
	Unsent  []protocol.In `json:"unsent"`  // until the daemon has acknowledged them

	path string
}

func openJournal(dir string, seat Seat) (*journal, error) {
	name := sha256.Sum256(fmt.Appendf(nil, "%q", []string{seat.Daemon.URL, strings.ToLower(seat.Name), strings.ToLower(seat.Attach)}))
	j := &journal{path: filepath.Join(dir, fmt.Sprintf("%x.json", name[:8]))}
	data, err := os.ReadFile(j.path)
	if err == nil {
		err = json.Unmarshal(data, j)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the input history in %s: %w", j.path, err)
	}
	return j, nil
}

func (j *journal) remember(text string) {
	const most, longest = 500, 10_000
	if len(text) <= longest {
		j.History = append(slices.DeleteFunc(j.History, func(old string) bool { return old == text }), text)
		j.History = j.History[max(0, len(j.History)-most):]
	}
}

// settle forgets an unsent message, if there is one with this id.
func (j *journal) settle(id string) error {
	i := slices.IndexFunc(j.Unsent, func(in protocol.In) bool { return in.ID == id })
	if i < 0 {
		return nil
	}
	j.Unsent = slices.Delete(j.Unsent, i, i+1)
	return j.save()
}

func (j *journal) save() error {
	data, err := json.Marshal(j)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(j.path), 0o700)
	}
	if err == nil {
		err = renameio.WriteFile(j.path, data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("save the input history: %w", err)
	}
	return nil
}
