package claude

import (
	"bytes"
	"encoding/json"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	compactBoundary = "compact_boundary"
	syntheticModel  = "<synthetic>" // stands for Claude Code itself
)

// Message is what the owner or Claude said in a session.
type Message struct {
	Role  string // user or assistant
	Text  string
	Calls []Call
}

// messageEntry is what is needed of a transcript's line to tell what was said.
type messageEntry struct {
	transcriptEntry
	At                                    time.Time `json:"timestamp"`
	IsMeta, IsSidechain, IsCompactSummary bool
	Message                               struct {
		Model   string
		Content json.RawMessage
	}
}

// isModelsWork is true of an answer, a tool call and a compaction.
func (e messageEntry) isModelsWork() bool {
	return e.Type == "assistant" && e.Message.Model != syntheticModel || e.Subtype == compactBoundary
}

// message is empty for a line in which neither the owner nor Claude speaks.
func (e messageEntry) message() Message {
	if e.IsMeta || e.IsSidechain || e.IsCompactSummary || e.Type != "user" && !e.isModelsWork() {
		return Message{}
	}
	blocks := make([]wireBlock, 1)
	if json.Unmarshal(e.Message.Content, &blocks[0].Text) != nil {
		_ = json.Unmarshal(e.Message.Content, &blocks) // What is neither has no text.
	}
	m := Message{Role: e.Type}
	var texts []string
	for _, block := range blocks {
		text := strings.TrimSpace(block.Text)
		// Claude Code and Conduit wrap in tags what they add in the user's name.
		isAdded := e.Type == "user" && (strings.HasPrefix(text, "<") || strings.HasPrefix(text, "[Request interrupted"))
		switch {
		case block.Type == "tool_use":
			m.Calls = append(m.Calls, Call{block.ID, block.Name, block.Input})
		case text != "" && !isAdded:
			texts = append(texts, text)
		}
	}
	m.Text = strings.Join(texts, "\n")
	return m
}

// LastWords lists, newest first, the messages that have text in the last bytes of a transcript.
// One that cannot be read has none.
func LastWords(path string, lastBytes int64) iter.Seq[Message] {
	return func(yield func(Message) bool) {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() { // Opening a pipe could block.
			return
		}
		file, err := os.Open(path)
		if err != nil {
			return
		}
		defer file.Close()
		data, _ := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-lastBytes), lastBytes))
		for _, line := range slices.Backward(bytes.Split(data, []byte("\n"))) {
			var e messageEntry
			if json.Unmarshal(line, &e) != nil {
				continue
			}
			if m := e.message(); m.Text != "" && !yield(m) {
				return
			}
		}
	}
}
