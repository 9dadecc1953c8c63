package scheduler

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"conduit/conduit"
	"conduit/conduit/store"
)

// approved is what a card has settled that the call's input does not say. It is the call's fingerprint.
type approved struct {
	Starts string `json:"starts,omitempty"` // of a new rule
	Files  string `json:"files,omitempty"`  // the digest of what a watcher's command may run
	Skips  int64  `json:"skips,omitempty"`  // the time that is left out, in Unix seconds
}

func approvalOf(p Plan, d Draft) (a approved) {
	if given(d.RRule) && !given(d.Starts) {
		a.Starts = p.Starts
	}
	if d.SkipNext {
		a.Skips = p.Skipped.Unix()
	}
	if p.watcher != nil {
		a.Files = p.watcher.files.Digest()
	}
	return a
}

// checkPlan makes the card, which shows only what differs from the task as it is, or from the
// defaults. trial is the same call with a trial run.
func (s *Scheduler) checkPlan(caller conduit.Caller, key *taskKey, in newTask, trial any) (conduit.CheckResult, error) {
	db := s.DB.Reader
	was, p, err := s.plan(db, caller, key, in.Draft)
	if err != nil {
		return conduit.CheckResult{}, err
	}
	result := conduit.CheckResult{Access: conduit.AlwaysAsks, Title: "New task"}
	before := Plan{Task: s.Blank()}
	if key != nil {
		result.Title = "Change the task " + was.ID
		before.Task = was
		if before.Rules, err = db.TaskRules(was.ID); err != nil {
			return result, err
		}
	} else if p.MadeIn.Audience() == store.Owner { // the card need not say that it answers in this chat
		before.MadeIn = p.MadeIn
	}
	result.Details = s.changes(db, before, p)
	for _, typed := range []string{orEmpty(in.At), orEmpty(in.Starts), orEmpty(in.Ends), in.PauseUntil} {
		if isDelay(typed) {
			result.Details = append(result.Details, conduit.Detail{Label: "Counted from your tap", Text: oneLine(typed)})
		}
	}
	if in.Trial {
		result.Details = append(result.Details, conduit.Detail{Label: "Trial run", Text: "at once"})
	}
	if len(result.Details) == 0 {
		return result, errors.New("that would change nothing")
	}
	fingerprint, err1 := json.Marshal(approvalOf(p, in.Draft))
	input, err2 := json.Marshal(trial)
	result.Fingerprint = string(fingerprint)
	if !in.Trial && !in.SkipNext && !s.isPaused(p.Task) {
		result.Variants = []conduit.Variant{{Label: "🧪 Save and try it now", Input: input}}
	}
	return result, cmp.Or(err1, err2)
}

// changes lists the details of a plan that differ from before. A command that is being approved is always among them.
func (ts *TaskStore) changes(db store.Reader, before, p Plan) (changes []conduit.Detail) {
	old := ts.details(db, before)
	for i, d := range ts.details(db, p) {
		switch {
		case d.Label == commandLabel && p.watcher != nil:
			changes = slices.Concat(changes, []conduit.Detail{d}, p.watcher.details())
		case d.Label == addressLabel && p.WebhookURL != "":
			changes = append(changes, conduit.Detail{Label: d.Label, Text: "a new secret address: anyone who has it can start the task and give it text"})
		case d == old[i] && (d.Label != scheduleLabel || before.Serial != 0):
		case before.Serial != 0 && d.Language == "" && old[i].Language == "" && d.Label != nextLabel:
			changes = append(changes, conduit.Detail{Label: d.Label, Text: old[i].Text + " → " + d.Text})
		default:
			changes = append(changes, d)
		}
	}
	return changes
}

// approvedPlan is plan for a call that has been allowed. It refuses what its card did not show.
func (s *Scheduler) approvedPlan(db store.Reader, caller conduit.Caller, key *taskKey, d Draft) (Plan, error) {
	var card approved
	if caller.Fingerprint != "" { // a card that has waited since before the upgrade from 0.1.0 has none
		if err := json.Unmarshal([]byte(caller.Fingerprint), &card); err != nil {
			return Plan{}, fmt.Errorf("read what the card approved: %w", err)
		}
	}
	if _, ownStart, _ := splitRRule(orEmpty(d.RRule)); card.Starts != "" && ownStart == "" {
		d.Starts = &card.Starts
	}
	_, p, err := s.plan(db, caller, key, d)
	switch now := approvalOf(p, d); {
	case err != nil:
		return p, err
	case now.Files != card.Files:
		return p, errors.New("files that the command may run have changed since its card was shown, so nothing was saved: call this again for a new card")
	case now.Skips != card.Skips:
		return p, errors.New("the run that its card showed is no longer the next, so nothing was skipped")
	}
	return p, nil
}

// checkDated refuses a time such as "tomorrow 9:00". It is read again when its card is
// allowed, and by then could mean another day than the card shows.
func checkDated(typed string, now time.Time) error {
	p, err := parsePhrase(typed, now)
	if err != nil || isDelay(typed) { // its card says that a delay counts from the tap
		return nil
	}
	if later, err := parsePhrase(typed, p.at.Add(day)); err != nil || !later.at.Equal(p.at) {
		return fmt.Errorf("the time %q needs its full date, as the owner may answer on another day: today it means %s", typed, p.wallClock())
	}
	return nil
}
