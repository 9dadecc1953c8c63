package claude

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

var (
	// ErrNotInSession means that a session's transcript does not have a message.
	ErrNotInSession = errors.New("the message is not in this session")
	// ErrCompacted means that a message has since been folded into a summary of the history.
	ErrCompacted = errors.New("the history has been compacted since that message")
)

// TranscriptFolder is where children with this environment keep a folder of transcripts for each project.
func TranscriptFolder(home string, env []string) string {
	values := variablesOf(env)
	return filepath.Join(cmp.Or(values["CLAUDE_CONFIG_DIR"], filepath.Join(cmp.Or(values["HOME"], home), ".claude")), "projects")
}

// MessageBefore finds the Options.ResumeAt that leaves an input, and all after it, out of a
// session. It is empty if the session began with that input.
func MessageBefore(transcripts, session, inputUUID string) (string, error) {
	file, err := os.Open(findTranscript(transcripts, session))
	if err != nil {
		return "", ErrNotInSession
	}
	defer file.Close()
	return messageBefore(bufio.NewReader(file), inputUUID)
}

// findTranscript gives the path of a session's transcript, or "" if it has none.
func findTranscript(transcripts, session string) string {
	projects, _ := os.ReadDir(transcripts) // with no such folder, there is no such session
	for _, project := range projects {
		path := filepath.Join(transcripts, project.Name(), session+".jsonl")
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}

// transcriptEntry is what is needed of a transcript's lines, which link each to the one before.
type transcriptEntry struct {
	UUID    string `json:"uuid"`
	Parent  string `json:"parentUuid"`
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
}

func messageBefore(transcript *bufio.Reader, inputUUID string) (string, error) {
	entries := map[string]transcriptEntry{} // since the last compaction
	missing := ErrNotInSession
	for {
		line, err := transcript.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return "", fmt.Errorf("read the transcript: %w", err)
		}
		var e transcriptEntry
		if json.Unmarshal(line, &e) != nil || e.UUID == "" {
			continue
		}
		if e.Subtype == compactBoundary {
			if _, had := entries[inputUUID]; had {
				missing = ErrCompacted
			}
			clear(entries)
		}
		entries[e.UUID] = e
	}
	input, found := entries[inputUUID]
	if !found {
		return "", missing
	}
	// What lies between two messages, such as a hook's record, cannot be resumed at.
	for e := entries[input.Parent]; e.UUID != ""; e = entries[e.Parent] {
		if e.Type == "assistant" || e.Type == "user" {
			return e.UUID, nil
		}
		delete(entries, e.UUID) // so that a damaged transcript cannot lead in a circle
	}
	return "", nil
}
