package claude

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// chainEntry is what finding the end of a turn needs of a transcript's line.
type chainEntry struct {
	transcriptEntry
	IsSidechain bool `json:"isSidechain"`
	IsSummary   bool `json:"isCompactSummary"`
	Message     struct {
		Model   string  `json:"model"`
		Content []Block `json:"content"`
	} `json:"message"`
}

// PreviousAnswer finds the Options.ResumeAt that takes a session back to the last answer before
// its latest turn. Turns that got no answer go with that turn. If resumeAt is set, the session is
// taken to end there. The result is empty if no answer came before.
func PreviousAnswer(transcripts, session, resumeAt string) (string, error) {
	path := findTranscript(transcripts, session)
	if path == "" {
		return "", nil // There is no history to keep.
	}
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("open the transcript: %w", err)
	}
	defer file.Close()
	steps, last, err := readChain(bufio.NewReader(file))
	if err != nil {
		return "", err
	}
	isPastPrompt := false
	for id := cmp.Or(resumeAt, last); id != ""; {
		step := steps[id]
		switch {
		case step.isEnding && isPastPrompt:
			return id, nil
		case step.isPrompt:
			isPastPrompt = true
		case step.isCall:
			isPastPrompt = false
		}
		delete(steps, id) // so that a damaged transcript cannot lead in a circle
		id = step.parent
	}
	return "", nil
}

// chainStep is a line's part in its turn.
type chainStep struct {
	parent                     string
	isPrompt, isCall, isEnding bool
}

func readChain(transcript *bufio.Reader) (steps map[string]chainStep, last string, err error) {
	steps = map[string]chainStep{}
	for {
		line, err := transcript.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return steps, last, nil
		}
		if err != nil {
			return nil, "", fmt.Errorf("read the transcript: %w", err)
		}
		var e chainEntry
		_ = json.Unmarshal(line, &e) // Content that is a string leaves the other fields intact.
		if e.UUID != "" && !e.IsSidechain {
			steps[e.UUID], last = e.step(), e.UUID
		}
	}
}

func (e chainEntry) step() chainStep {
	has := func(kind string) bool {
		return slices.ContainsFunc(e.Message.Content, func(b Block) bool { return b.Type == kind })
	}
	isModels := e.Type == "assistant" && e.Message.Model != syntheticModel
	return chainStep{
		parent:   e.Parent,
		isPrompt: e.Type == "user" && !e.IsSummary && !has("tool_result"),
		isCall:   isModels && has("tool_use"),
		isEnding: isModels && has("text") || e.IsSummary,
	}
}
