package terminal

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// recentMessages reads the last messages of a Claude Code transcript, oldest first. They are
// only context, so a transcript that cannot be read has none.
func recentMessages(path string) []store.Said {
	const most, tail = 10, 512 << 10
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() { // opening a pipe could block
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-tail), tail))

	var recent []store.Said
	for _, line := range slices.Backward(bytes.Split(data, []byte("\n"))) {
		if said := saidIn(line); said.Text != "" {
			recent = append(recent, said)
			if len(recent) == most {
				break
			}
		}
	}
	slices.Reverse(recent)
	return recent
}

func saidIn(line []byte) store.Said {
	var entry struct {
		Type                string
		IsMeta, IsSidechain bool
		Message             struct{ Content json.RawMessage }
	}
	if json.Unmarshal(line, &entry) != nil || entry.IsMeta || entry.IsSidechain || entry.Type != "user" && entry.Type != "assistant" {
		return store.Said{}
	}
	blocks := make([]struct{ Text string }, 1)
	if json.Unmarshal(entry.Message.Content, &blocks[0].Text) != nil {
		_ = json.Unmarshal(entry.Message.Content, &blocks) // what is neither has no text
	}
	var texts []string
	for _, block := range blocks {
		// Claude Code wraps what it adds in the user's name in tags.
		if text := strings.TrimSpace(block.Text); text != "" && (entry.Type != "user" || !strings.HasPrefix(text, "<")) {
			texts = append(texts, text)
		}
	}
	return store.Said{Role: entry.Type, Text: strings.Join(texts, "\n")}
}

// lastFew is the last n messages, less the middle of any long one: a card shows only a start or an end.
func lastFew(renderer *md.Renderer, messages []store.Said, n int) (few []store.Said) {
	for _, said := range messages[max(0, len(messages)-n):] {
		if len(said.Text) > 8000 {
			said.Text = renderer.Plain(md.Join("", md.Head(said.Text, 300), md.Tail(said.Text, 1300)))
		}
		few = append(few, said)
	}
	return few
}
