package store

import (
	"errors"
	"slices"
	"testing"
	"time"
)

func TestPruningKeepsOpenCheckpointsAndThoseThatAnUndoNeeds(t *testing.T) {
	db, _ := openScratch(t)
	now := time.Now()
	old := now.Add(-time.Hour)
	check(t, db.Update(func(tx *Tx) (err error) {
		for _, c := range []Checkpoint{
			{Title: "old", After: "a", EndedAt: old},
			{Title: "open"},
			{Title: "recent", After: "a", EndedAt: now},
			{Title: "undone lately", After: "a", EndedAt: old},
			{Title: "being undone", After: "a", EndedAt: old},
			{Title: "undone long ago", After: "a", EndedAt: old},
		} {
			c.Receipt = ReceiptSent
			err = errors.Join(err, tx.AddCheckpoint(&c))
		}
		return errors.Join(err,
			tx.PutUndo(Undo{ID: "lately", Checkpoints: []int64{4}, State: Undone, OfferedAt: now}),
			tx.PutUndo(Undo{ID: "being", Checkpoints: []int64{5}, State: Undoing, OfferedAt: old}),
			tx.PutUndo(Undo{ID: "long ago", Checkpoints: []int64{6}, State: Undone, OfferedAt: old}),
			tx.PruneCheckpoints(now.Add(-time.Minute)))
	}))
	left, err := db.Checkpoints()
	var titles []string
	for _, c := range left {
		titles = append(titles, c.Title)
	}
	if want := []string{"open", "recent", "undone lately", "being undone"}; err != nil || !slices.Equal(titles, want) {
		t.Errorf("%q are left (%v), not %q", titles, err, want)
	}
}

func TestAGroupIsToldNoNoteFromItsPrivatePast(t *testing.T) {
	db, _ := openScratch(t)
	c := Conversation{Shared: true}
	check(t, db.Update(func(tx *Tx) error {
		return errors.Join(tx.AddConversation(&c),
			tx.AddNote(Note{Conversation: c.ID, Text: "private"}), tx.AddNote(Note{Conversation: c.ID, Audience: Group, Text: "public"}))
	}))
	if notes, err := db.Notes(c); err != nil || len(notes) != 1 || notes[0].Text != "public" {
		t.Errorf("it is told %+v (%v)", notes, err)
	}
}
