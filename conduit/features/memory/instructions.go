package memory

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"conduit/conduit"
	"conduit/conduit/disk"
)

// edit names the file's version as well as the change, so the input alone fixes both what
// the card shows and what is written, however late the card is answered.
type edit struct {
	Version string `json:"version" jsonschema:"The version that read_instructions gave."`
	OldText string `json:"old_text,omitempty" jsonschema:"The text to replace, which must occur once. Leave it out to add to the end."`
	NewText string `json:"new_text" jsonschema:"What to put in its place. It may be empty."`
}

func (m *memory) addInstructionTools(r *conduit.Router) {
	conduit.AddTool(r, conduit.Tool[struct{}]{
		Name:        "read_instructions",
		Description: "Read the owner's standing instructions for Conduit (instructions.md), with the version that change_instructions needs.",
		Access:      conduit.Free,
		Run: func(context.Context, conduit.Caller, struct{}) (string, error) {
			text, err := m.readInstructions()
			if text == "" {
				return "Version " + version(text) + ". There are no instructions yet.", err
			}
			return "Version " + version(text) + ". The file reads:\n\n" + text, err
		},
	})
	conduit.AddTool(r, conduit.Tool[edit]{
		Name:        "change_instructions",
		Description: "Propose a change to the owner's standing instructions, which every conversation and task is given. They approve it as a diff.",
		Check:       m.checkEdit, Run: m.applyEdit,
	})
}

func (m *memory) readInstructions() (string, error) {
	data, err := os.ReadFile(m.Paths.Instructions())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read the instructions: %w", err)
	}
	return string(data), nil
}

func version(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}

func (e edit) apply(before string) (string, error) {
	if strings.TrimSpace(e.Version) != version(before) {
		return "", errors.New("instructions.md has changed since that version, so nothing was written: call read_instructions, and propose the change again")
	}
	lineEnd := "\n"
	if strings.Contains(before, "\r\n") {
		lineEnd = "\r\n"
	}
	likeTheFile := strings.NewReplacer("\r\n", lineEnd, "\n", lineEnd).Replace
	old, replacement, after := likeTheFile(e.OldText), likeTheFile(e.NewText), before
	switch found := strings.Count(before, old); {
	case old != "" && found != 1:
		return "", fmt.Errorf("old_text must occur once in the instructions, and occurs %d times", found)
	case old != "":
		after = strings.Replace(before, old, replacement, 1)
	case replacement != "":
		if before != "" && !strings.HasSuffix(before, "\n") {
			after += lineEnd
		}
		after += strings.TrimSuffix(replacement, lineEnd) + lineEnd
	}
	switch {
	case after == before:
		return "", errors.New("that would change nothing")
	case len(after) > conduit.MaxInstructions:
		return "", fmt.Errorf("the instructions would be over their limit of %d kB", conduit.MaxInstructions/1000)
	}
	return after, nil
}

func (m *memory) checkEdit(c conduit.Caller, e edit) (conduit.CheckResult, error) {
	before, err := m.readInstructions()
	if err = errors.Join(err, m.checkWritable(c)); err != nil {
		return conduit.CheckResult{}, err
	}
	after, err := e.apply(before)
	if err != nil {
		return conduit.CheckResult{}, err
	}
	return conduit.CheckResult{Access: conduit.AlwaysAsks, Title: "Change your standing instructions", Details: []conduit.Detail{
		{Language: "diff", Text: udiff.Unified("a/instructions.md", "b/instructions.md", before, after)},
	}}, nil
}

func (m *memory) applyEdit(_ context.Context, _ conduit.Caller, e edit) (string, error) {
	m.instructions.Lock()
	defer m.instructions.Unlock()
	before, err := m.readInstructions()
	if err != nil {
		return "", err
	}
	after, err := e.apply(before)
	if err != nil {
		return "", err
	}
	if err := disk.Replace(m.Paths.Instructions(), []byte(after), 0o600); err != nil {
		return "", fmt.Errorf("write the instructions: %w", err)
	}
	return "The instructions are changed, and apply from the next message. Their version is now " + version(after) + ".", nil
}
