package conduit_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

// These tests play fixed steps in the simulation's world.

func simulate(t *testing.T, play func(*world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		defer func() { w.shutDown() }()
		play(w)
		w.settle()
		if verdict := w.audit.verdict(); verdict != "" {
			t.Fatal(verdict)
		}
	})
}

// queueRuns gives each run a conversation of its own, as a task does.
func (w *world) queueRuns(n int, plan string) {
	conduittest.Must(w, w.DB.Update(func(tx *store.Tx) error {
		for range n {
			w.messages++
			id, row := fmt.Sprint("m", w.messages), store.Conversation{Address: w.chats[0], ActiveAt: time.Now()}
			if err := tx.AddConversation(&row); err != nil {
				return err
			}
			w.audit.ownerWrote(id, plan)
			content := store.Content{Text: id + ":" + plan, Job: &store.Job{Feature: "test", Name: "nightly"}}
			if err := w.Conversations.Enqueue(tx, store.Input{Conversation: row.ID, From: w.chats[0], Message: id, Content: content}); err != nil {
				return err
			}
		}
		return nil
	}))
}

func (w *world) countHeld() (held int) {
	backlogs, err := w.DB.Backlogs()
	conduittest.Must(w, err)
	for _, b := range backlogs {
		held += b.Held
	}
	return held
}

// only returns the one message that holds text.
func (w *world) only(text string) shownMessage {
	w.Helper()
	synctest.Wait()
	w.audit.mu.Lock()
	defer w.audit.mu.Unlock()
	var found []shownMessage
	for _, m := range w.audit.chat {
		if strings.Contains(m.Body, text) {
			found = append(found, m)
		}
	}
	if len(found) != 1 {
		w.Fatalf("%d messages hold %q:\n%s", len(found), text, strings.Join(w.audit.trace, "\n"))
	}
	return found[0]
}

func (w *world) press(m shownMessage, label string) {
	w.Helper()
	button, ok := conduittest.Button(m.Part, label)
	if !ok {
		w.Fatalf("%q has no button %s", m.Body, label)
	}
	_, err := w.Press(w.Context(), conduit.Tap{Origin: conduittest.From(m.at), Message: m.id, Data: button.Data})
	conduittest.Must(w, err)
}

func TestCrashesSetAsideOnlyRunsThatStartedAndTellOfThemOnce(t *testing.T) {
	simulate(t, func(w *world) {
		const runs, atOnce = 12, 4
		w.queueRuns(runs, planSlow)
		for crashes := 1; w.countHeld() < runs; crashes++ {
			time.Sleep(15 * time.Second)
			w.crash()
			if held := w.countHeld(); held*3 > crashes*atOnce || crashes > 3*runs {
				w.Fatalf("%d runs are set aside after %d crashes", held, crashes)
			}
		}
		w.settle()
		notice := w.only("set aside")
		conduittest.Holds(w, notice.Body, "12 runs were set aside", "nightly")
		w.press(notice, "Retry")
		w.settle()
		if held := w.countHeld(); held > 0 {
			w.Errorf("Retry left %d runs held", held)
		}
	})
}

func TestOneTapGivesAnotherModelToEveryRunThatWaits(t *testing.T) {
	simulate(t, func(w *world) {
		w.queueRuns(1, planScarce)
		time.Sleep(15 * time.Second)
		w.queueRuns(3, planTalk)
		time.Sleep(5 * time.Second)
		w.press(w.only("usage limit"), "Use Haiku")
		time.Sleep(time.Minute) // The limit lasts for two.
		backlogs, err := w.DB.Backlogs()
		if conduittest.Must(w, err); len(backlogs) > 0 {
			w.Errorf("these still wait: %v", backlogs)
		}
	})
}

func TestALapsedCardIsWithdrawnBeforeItsRowIsPruned(t *testing.T) {
	simulate(t, func(w *world) {
		w.write(planAsk)
		w.settle()
		lapsed := w.only("You can still answer")
		w.shutDown()
		time.Sleep(31 * 24 * time.Hour)
		w.boot()
		time.Sleep(2 * time.Hour)
		if card := w.only("too old to answer"); card.id != lapsed.id || len(card.Buttons) > 0 {
			w.Errorf("the card is now %+v", card)
		}
		left, err := w.DB.Requests(store.Withdrawn)
		if conduittest.Must(w, err); len(left) > 0 {
			w.Error("its row was never pruned")
		}
	})
}
