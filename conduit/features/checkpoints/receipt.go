package checkpoints

import (
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// addReceipt ends a turn's reply with its receipt. If the turn's tools may still be at work, as
// after Stop, the receipt follows by itself once they have ended.
func (cs *Checkpoints) addReceipt(tx *store.Tx, e *conduit.Ending) error {
	unsent, err := tx.CheckpointsWithoutReceipt(e.Conversation.ID)
	if err != nil {
		return err
	}
	for i, c := range unsent {
		isThisTurns := i == len(unsent)-1 && c.Turn == e.Turn.ID
		switch {
		case c.After == "":
			err = setReceipt(tx, c, store.ReceiptApart)
		case isThisTurns && !e.Reply.Text.IsEmpty() && !cs.options.IsScript(c.To):
			e.Reply.Footer = describeChanges(c)
			e.Reply.Buttons = append(e.Reply.Buttons, cs.receiptButtons(c))
			err = setReceipt(tx, c, store.ReceiptSent)
		case isThisTurns && e.Turn.Outcome == store.Answered && store.JobOf(e.Inputs) != nil: // the job was told to keep quiet
			err = setReceipt(tx, c, store.ReceiptSent)
		default:
			err = cs.sendReceipt(tx, c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func setReceipt(tx *store.Tx, c store.Checkpoint, state store.ReceiptState) error {
	_, err := tx.ChangeCheckpoint(c.ID, func(c *store.Checkpoint) { c.Receipt = state })
	return err
}

// sendReceipt sends a receipt as a message of its own.
func (cs *Checkpoints) sendReceipt(tx *store.Tx, c store.Checkpoint) error {
	if err := setReceipt(tx, c, store.ReceiptSent); err != nil || c.To == (store.Address{}) || cs.options.IsScript(c.To) {
		return err
	}
	return cs.Outbox.Send(tx, c.To, outbox.Message{
		Text: md.Quote(c.Title), Footer: describeChanges(c), Buttons: outbox.Row(cs.receiptButtons(c)...),
		Audience: c.Audience, Silent: true, Reply: store.ReplyTarget{Conversation: c.Conversation},
	})
}

func (cs *Checkpoints) receiptButtons(c store.Checkpoint) []outbox.Button {
	buttons := []outbox.Button{outbox.NewButton("📄 Diff", diffButton, c.ID), outbox.NewButton("↩️ Undo", offerButton, c.ID)}
	if c.Turn != "" {
		buttons = append(buttons, cs.options.StepsButton(c.Turn))
	}
	return buttons
}

// describeChanges is a line such as "fix/rounding · 10 files +30 −30 · 1 commit · 4m".
func describeChanges(c store.Checkpoint) md.Doc {
	var branch, files, commits, lost md.Doc
	changes := c.Changes
	if changes.Branch != "" {
		branch = md.Code(md.Line(changes.Branch, 60))
	}
	if changes.Files > 0 {
		files = md.Text(md.Count(changes.Files, "file"))
	}
	if changes.Added+changes.Removed > 0 {
		files = md.Format("%s +%d −%d", files, changes.Added, changes.Removed)
	}
	if changes.Commits > 0 {
		commits = md.Text(md.Count(changes.Commits, "commit"))
	}
	if changes.Lost > 0 {
		lost = md.Format("⚠️ no undo for %s", codeName(changes.FirstLost))
	}
	if changes.Lost > 1 {
		lost = md.Format("%s and %d more", lost, changes.Lost-1)
	}
	took, _, _ := strings.Cut(md.Elapsed(c.EndedAt.Sub(c.StartedAt)), " ")
	return md.Join(" · ", branch, md.Join(" · ", files, commits, lost).Or(md.Format("repository changed")), md.Text(took))
}
