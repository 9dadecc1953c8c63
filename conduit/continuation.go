package conduit

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/google/uuid"

	"conduit/conduit/claude"
	"conduit/conduit/store"
)

// A continuation only tells Claude to go on. This file has it bring the messages that the work was
// for, where Claude Code never saved them or has lost them since.

// inputUUID is what a turn's inputs are sent as. It follows from the turn's id, so recovery knows it too.
func inputUUID(turn string) string { return uuid.NewSHA1(uuid.NameSpaceOID, []byte(turn)).String() }

// originalsOf lists the messages behind a turn's inputs, through any earlier continuations.
func originalsOf(turn string, inputs []store.Input) (originals []store.Original) {
	for _, in := range inputs {
		behind := in.Originals
		if !in.Continuation {
			behind = []store.Original{{Input: in.ID, UUID: inputUUID(turn), Text: in.Text, Material: in.Material, Attachments: in.Attachments}}
		}
		for _, original := range behind {
			if !slices.ContainsFunc(originals, func(o store.Original) bool { return o.Input == original.Input }) {
				originals = append(originals, original)
			}
		}
	}
	return originals
}

// addLostOriginals is a PromptSource's Prepare.
func (d *Deps) addLostOriginals(_ context.Context, p *Prompt) error {
	isLost, isAdded := map[string]bool{}, map[int64]bool{}
	for _, in := range p.Inputs {
		for _, original := range in.Originals {
			if _, isKnown := isLost[original.UUID]; !isKnown {
				isLost[original.UUID] = d.historyLacks(p.Conversation, original.UUID)
			}
			if isLost[original.UUID] && !isAdded[original.Input] {
				isAdded[original.Input] = true
				p.Blocks[in.ID] = append(p.Blocks[in.ID], originalBlocks(original)...)
			}
		}
	}
	return nil
}

// historyLacks errs towards true, as Claude loses less by reading a message twice.
func (d *Deps) historyLacks(c store.Conversation, inputUUID string) bool {
	_, err := claude.MessageBefore(claude.TranscriptFolder(d.Paths.Home, d.ChildEnv), c.Session, inputUUID)
	return c.ResumeAt != "" || err != nil && !errors.Is(err, claude.ErrCompacted)
}

func originalBlocks(o store.Original) []claude.Block {
	blocks := []claude.Block{claude.TextBlock("<conduit>Your history lacks the message that you were working on. You had already begun on it, so it is no new request. It was:</conduit>")}
	for _, m := range o.Material {
		blocks = append(blocks, claude.TextBlock(MarkMaterial(m)))
	}
	for _, file := range o.Attachments {
		if file.Path != "" {
			blocks = append(blocks, claude.TextBlock(MarkMaterial(store.Material{Source: "the path of a file that came with it", Text: file.Path})))
		}
	}
	if strings.TrimSpace(o.Text) != "" {
		blocks = append(blocks, claude.TextBlock(o.Text))
	}
	return blocks
}
