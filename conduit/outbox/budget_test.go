package outbox_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// budgetRig has the pace of a Telegram group, and notes when each status was shown.
type budgetRig struct {
	*rig
	began    time.Time
	statuses []time.Duration
}

func withBudget(t *testing.T, test func(*budgetRig)) {
	withRig(t, func(g *rig) {
		b := &budgetRig{rig: g, began: time.Now()}
		g.AddChannel("test", channel{g}, outbox.Pace{StatusAfter: time.Second, StatusEvery: 3 * time.Second, Budget: func(store.Address) int { return 20 }})
		g.setFailure(func(d outbox.Delivery) error {
			if d.Progress != nil {
				b.statuses = append(b.statuses, time.Since(b.began))
			}
			return nil
		})
		test(b)
	})
}

func (b *budgetRig) show(to store.Address, queued int) {
	b.ShowStatus(to, outbox.Status{Progress: outbox.Progress{
		Turn: to.Chat + to.Thread, Since: b.began, State: "Working", Busy: true, Text: time.Now().String(), Queued: queued,
	}})
}

// work has a turn at each address report news every second.
func (b *budgetRig) work(d time.Duration, at ...store.Address) {
	for range d / time.Second {
		for _, to := range at {
			b.show(to, 0)
		}
		b.after(time.Second)
	}
}

// shown counts the statuses of the last minute.
func (b *budgetRig) shown() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	first, _ := slices.BinarySearch(b.statuses, time.Since(b.began)-time.Minute+1)
	return len(b.statuses) - first
}

func TestAStatusSlowsAsItsTurnAges(t *testing.T) {
	withBudget(t, func(b *budgetRig) {
		b.work(10*time.Second, group)
		if n := b.shown(); n != 4 {
			t.Errorf("the first 10 seconds had %d statuses", n)
		}
		b.work(50*time.Second, group)
		if n := b.shown(); n != 10 {
			t.Errorf("the first minute had %d statuses", n)
		}
		b.work(10*time.Minute, group)
		if n := b.shown(); n != 4 {
			t.Errorf("a later minute had %d statuses", n)
		}
	})
}

func TestAnOldTurnShowsAQueuedMessageSoon(t *testing.T) {
	withBudget(t, func(b *budgetRig) {
		b.work(5*time.Minute, group)
		for queued := 1; queued < 4; queued++ {
			b.show(group, queued)
			all := b.after(3 * time.Second)
			if got := all[len(all)-1].Progress.Queued; got != queued {
				t.Errorf("the status counts %d messages, not %d", got, queued)
			}
		}
	})
}

func TestTheTopicsOfAChatLeaveItsReserveAlone(t *testing.T) {
	withBudget(t, func(b *budgetRig) {
		var topics []store.Address
		for i := range 6 {
			topics = append(topics, store.Address{Channel: group.Channel, Chat: group.Chat, Thread: fmt.Sprint(i)})
		}
		most := 0
		for range 200 {
			b.work(time.Second, topics...)
			most = max(most, b.shown())
		}
		if most != 12 {
			t.Errorf("the busiest minute had %d statuses", most)
		}
	})
}

func TestAStatusGivesWayToMessagesAndTheyNeverWait(t *testing.T) {
	withBudget(t, func(b *budgetRig) {
		b.say(group, slices.Repeat([]string{"card"}, 12)...)
		b.after(20 * time.Second) // the sender retires, and the count must outlive it
		b.work(30*time.Second, group)
		b.say(group, "answer")
		if n := len(b.after(0)); n != 13 || b.shown() != 0 {
			t.Errorf("there were %d deliveries, of which %d were statuses", n, b.shown())
		}
		b.work(time.Second, home)
		if b.shown() != 1 {
			t.Error("another chat's status had to wait too")
		}
		if last := b.after(9 * time.Second)[14]; last.To != group || last.Progress == nil {
			t.Errorf("once the minute was over, the next delivery was %+v", last)
		}
	})
}
