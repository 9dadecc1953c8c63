package telegramtest

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/go-telegram/bot/models"
)

const (
	firstUpdateID = 800000001
	maxBatch      = 100
	maxPollWait   = 50 // seconds
)

// updateQueue holds what getUpdates hands out.
type updateQueue struct {
	next     int64
	issued   map[int64]*models.Update
	extras   map[*models.Update]map[string]json.RawMessage // fields of its message that the library cannot write
	pending  []*models.Update
	repeats  []*models.Update // handed out once more, whatever the offset
	allowed  []string
	webhook  string
	poller   *request // the newest poll; older ones end in a conflict
	offset   int64    // of the newest poll
	polledAt time.Time
}

// push queues an update, if the bot has asked for its kind. By default it gets all but reactions.
func (q *updateQueue) push(kind string, u *models.Update) int64 {
	u.ID = q.next
	q.next++
	if len(q.allowed) == 0 && kind != models.AllowedUpdateMessageReaction || slices.Contains(q.allowed, kind) {
		if q.issued == nil {
			q.issued = map[int64]*models.Update{}
		}
		q.issued[u.ID] = u
		q.pending = append(q.pending, u)
	}
	return u.ID
}

func (q *updateQueue) confirm(offset int64) {
	switch {
	case offset < 0:
		q.pending = q.pending[max(0, len(q.pending)+int(offset)):]
	case offset <= q.next+10:
		q.pending = slices.DeleteFunc(q.pending, func(u *models.Update) bool { return u.ID < offset })
	}
}

func (q *updateQueue) take(limit int) []*models.Update {
	batch := append([]*models.Update{}, q.repeats...)
	batch = append(batch, q.pending[:min(limit, len(q.pending))]...)
	q.repeats = q.repeats[min(limit, len(q.repeats)):]
	return batch[:min(limit, len(batch))]
}

// encode adds the extra fields to the messages of a batch.
func (q *updateQueue) encode(batch []*models.Update) ([]any, error) {
	encoded := make([]any, len(batch))
	for i, u := range batch {
		encoded[i] = u
		if len(q.extras[u]) == 0 {
			continue
		}
		var message map[string]json.RawMessage
		data, err := json.Marshal(u.Message)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(data, &message); err != nil {
			return nil, err
		}
		maps.Copy(message, q.extras[u])
		encoded[i] = map[string]any{"update_id": u.ID, "message": message}
	}
	return encoded, nil
}

func conflict(why string) error {
	return &Error{Code: http.StatusConflict, Description: "Conflict: " + why}
}

func (s *Server) getUpdates(r *request) (any, error) {
	q := &s.queue
	if q.webhook != "" {
		return nil, conflict("can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first")
	}
	var allowed []string
	if err := r.object("allowed_updates", &allowed); err != nil {
		return nil, err
	}
	if allowed != nil {
		q.allowed = allowed
	}
	offset, limit := r.number("offset"), int(r.number("limit"))
	if limit < 1 || limit > maxBatch {
		limit = maxBatch
	}
	if offset == q.offset && time.Since(q.polledAt) < time.Second/2 {
		limit = 1
	}
	q.poller, q.offset, q.polledAt = r, offset, time.Now()
	q.confirm(offset)
	s.changes.Signal()

	timeout := time.After(time.Duration(min(r.number("timeout"), maxPollWait)) * time.Second)
	for timedOut := false; ; {
		if batch := q.take(limit); len(batch) > 0 || timedOut {
			return q.encode(batch)
		}
		var err error
		if timedOut, err = s.pause(r, timeout); err != nil {
			return nil, err
		}
		switch {
		case q.webhook != "":
			return nil, conflict("terminated by setWebhook request")
		case q.poller != r:
			return nil, conflict("terminated by other getUpdates request; make sure that only one bot instance is running")
		}
		// An outage also reaches the poll that was already waiting.
		if err := s.trip(r, beforeEffect); err != nil {
			return nil, err
		}
	}
}

func (s *Server) getWebhookInfo(*request) (any, error) {
	return models.WebhookInfo{URL: s.queue.webhook, PendingUpdateCount: len(s.queue.pending), AllowedUpdates: s.queue.allowed}, nil
}

func (s *Server) deleteWebhook(r *request) (any, error) {
	s.queue.webhook = ""
	if r.flag("drop_pending_updates") {
		s.queue.pending = nil
	}
	return true, nil
}

// SetWebhook acts as another program that sets a webhook, or with "" deletes
// it. Polls are refused meanwhile. Nothing is ever sent to the address.
func (s *Server) SetWebhook(url string) {
	s.change(func() { s.queue.webhook = url })
}

// RivalPoll acts as another program that polls once: a waiting poll ends in a
// conflict. It takes no updates.
func (s *Server) RivalPoll() {
	s.change(func() { s.queue.poller = nil })
}

// RestartUpdateIDs makes next the id of the next update, as Telegram may after
// an idle week.
func (s *Server) RestartUpdateIDs(next int64) {
	s.change(func() { s.queue.next = next })
}

// Redeliver hands an update out once more, though it was confirmed.
func (s *Server) Redeliver(update int64) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	u := s.queue.issued[update]
	if u == nil {
		s.t.Fatalf("telegramtest: there was no update %d", update)
	}
	s.queue.repeats = append(s.queue.repeats, u)
	s.changes.Signal()
}

// Confirmed reports whether Telegram has let go of an update because the bot
// asked it to.
func (s *Server) Confirmed(update int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	u := s.queue.issued[update]
	return u != nil && !slices.Contains(s.queue.pending, u) && !slices.Contains(s.queue.repeats, u)
}
