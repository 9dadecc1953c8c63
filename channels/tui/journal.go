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
	History []string      `json:"history"` // as they were sent, oldest first; only what the daemon has found no secret in
	Unsent  []protocol.In `json:"unsent"`  // until the daemon has acknowledged them

	typed []string // what Up goes through: History, and the rest of this run's input
	path  string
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
	for _, message := range j.History {
		j.typed = append(j.typed, asTyped(message))
	}
	return j, nil
}

// withLine adds a line to a history. As in a shell, one that starts with a space is left out.
func withLine(history []string, text string) []string {
	const most, longest = 500, 10_000
	if len(text) > longest || strings.HasPrefix(text, " ") {
		return history
	}
	history = append(slices.DeleteFunc(history, func(old string) bool { return old == text }), text)
	return history[max(0, len(history)-most):]
}

// remember lasts for this run only.
func (j *journal) remember(text string) { j.typed = withLine(j.typed, text) }

// settle takes the message with this id, if there is one, from the unsent. With keep, it goes into the saved history.
func (j *journal) settle(id string, keep bool) error {
	i := slices.IndexFunc(j.Unsent, func(in protocol.In) bool { return in.ID == id })
	if i < 0 {
		return nil
	}
	if keep {
		j.History = withLine(j.History, j.Unsent[i].Text)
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
