package store_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

// addLists stores a turn with one step for each state, a day apart and ending today.
func addLists(t *testing.T, db *store.DB, states ...store.StepState) (c store.Conversation) {
	t.Helper()
	conduittest.Must(t, db.Update(func(tx *store.Tx) error {
		err := tx.AddConversation(&c)
		for i, state := range states {
			list := store.StepList{Conversation: c.ID, Turn: store.NewID(), StartedAt: time.Now().AddDate(0, 0, i+1-len(states))}
			err = errors.Join(err, tx.AddStepList(&list))
			err = errors.Join(err, tx.SaveStep(&store.Step{List: list.ID, State: state}))
		}
		return err
	}))
	return c
}

func TestStepsArePrunedByAgeAndNumberUnlessTheyRun(t *testing.T) {
	db := conduittest.NewDB(t)
	c := addLists(t, db, store.StepBackground, store.StepFailed, store.StepSucceeded, store.StepSucceeded, store.StepSucceeded)
	for _, round := range []struct {
		keep int
		want []int64
	}{{100, []int64{1, 3, 4, 5}}, {2, []int64{1, 4, 5}}} {
		conduittest.Must(t, db.Update(func(tx *store.Tx) error { return tx.PruneSteps(time.Now().Add(-60*time.Hour), round.keep) }))
		left, err := db.StepListIDs(c.ID, store.Owner)
		if err != nil || !slices.Equal(left, round.want) {
			t.Errorf("keeping %d left %v, %v", round.keep, left, err)
		}
	}
	if steps, err := db.Steps(2); err != nil || len(steps) > 0 {
		t.Errorf("a pruned list has %v, %v", steps, err)
	}
}

func TestATurnWithNoCallsLeadsToTheStepsBeforeIt(t *testing.T) {
	db := conduittest.NewDB(t)
	c := addLists(t, db, store.StepSucceeded, store.StepSucceeded, store.StepSucceeded)
	talk := store.Turn{ID: "talk", Conversation: c.ID, StartedAt: time.Now().Add(-time.Hour)}
	conduittest.Must(t, db.Update(func(tx *store.Tx) error { return tx.PutTurn(talk) }))
	if list, err := db.StepListOfTurn(talk.ID); err != nil || list.ID != 2 {
		t.Errorf("it found %+v, %v", list, err)
	}
}
