package conduit

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// What makes one unattended run use up its attempts usually does the same to many. This file has
// them share a notice and its button.

const setAsideVar = "set_aside" // the latest sharedNotice, by chat and audience

// sharedNotice is a notice that further runs may join.
type sharedNotice struct {
	Turn   string    `json:"turn"` // that the runs are held behind
	At     time.Time `json:"at"`   // when the latest joined
	Silent bool      `json:"silent"`
}

// sendMerged sends the notice of a run that has used up its attempts. Soon after another such, it
// adds the run to that one's notice.
func (s *settler) sendMerged(tx *store.Tx, t turnRecord, notice outbox.Message, why cause) error {
	if notice.IsEmpty() { // its feature has sent it, or wants none
		return nil
	}
	latest := map[string]sharedNotice{}
	if err := tx.Var(setAsideVar, &latest); err != nil {
		return err
	}
	maps.DeleteFunc(latest, func(_ string, n sharedNotice) bool { return time.Since(n.At) > crashLoop })
	key := fmt.Sprint(t.To, t.audience)
	shared, isRecent := latest[key]
	var earlier []store.Input
	if isRecent {
		var err error
		earlier, err = tx.TurnInputs(shared.Turn, store.Held)
		if err != nil {
			return err
		}
	}
	if len(earlier) == 0 {
		latest[key] = sharedNotice{Turn: t.ID, At: time.Now(), Silent: notice.Silent}
		return errors.Join(tx.SetVar(setAsideVar, latest), s.Outbox.Send(tx, t.To, notice))
	}
	shared.At, shared.Silent = time.Now(), shared.Silent && notice.Silent
	latest[key] = shared
	runs := append(earlier, t.inputs...)
	merged := outbox.Message{
		Text:     md.Paragraphs(md.Format("⚠️ %d runs were set aside after %d attempts each. The last time, %s.", len(runs), maxAttempts, why.words), listRuns(runs)),
		Audience: t.audience, Kind: store.Failure, Silent: shared.Silent, Ends: store.MessageIDs(runs...),
		Buttons: outbox.Row(ResumeButton("Retry", shared.Turn)), Tag: heldTag(shared.Turn),
	}
	return errors.Join(tx.SetVar(setAsideVar, latest), tx.MoveInputs(t.inputs, store.Held, shared.Turn), s.Outbox.Send(tx, t.To, merged))
}

func listRuns(runs []store.Input) md.Doc {
	const most = 10
	counts := map[string]int{}
	for _, run := range runs {
		counts[run.Job.Name]++
	}
	var lines []md.Doc
	for _, name := range slices.Sorted(maps.Keys(counts))[:min(len(counts), most)] {
		lines = append(lines, md.Format("- %s: %s", md.Line(name, 80), md.Count(counts[name], "run")))
	}
	if len(counts) > most {
		lines = append(lines, md.Format("- and %s", md.Count(len(counts)-most, "more task")))
	}
	return md.Lines(lines...)
}
