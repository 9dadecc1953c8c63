package outbox

import (
	"slices"
	"sync"
	"time"

	"conduit/conduit/store"
)

const (
	budgetWindow = time.Minute
	// reservePercent is the part of a chat's budget that statuses leave for cards and answers.
	reservePercent = 40
)

// spending has the times of each chat's sends and edits in the last budgetWindow, oldest first.
// It is kept apart from the senders, which retire sooner than that.
type spending struct {
	mu    sync.Mutex
	chats map[store.Address][]time.Time
}

// add counts a send or an edit, and forgets those that no longer count.
func (s *spending) add(chat store.Address, now time.Time) {
	chat.Thread = ""
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.chats == nil {
		s.chats = map[store.Address][]time.Time{}
	}
	s.chats[chat] = append(s.chats[chat], now)
	for other, times := range s.chats {
		s.chats[other] = slices.DeleteFunc(times, func(at time.Time) bool { return now.Sub(at) >= budgetWindow })
		if len(s.chats[other]) == 0 {
			delete(s.chats, other)
		}
	}
}

// roomForStatus is the time from which one more edit would leave the reserve of a chat's budget whole.
func (s *spending) roomForStatus(chat store.Address, budget int) time.Time {
	share := budget - budget*reservePercent/100
	s.mu.Lock()
	defer s.mu.Unlock()
	times := s.chats[chat]
	if len(times) < share {
		return time.Time{}
	}
	return times[len(times)-share].Add(budgetWindow)
}
