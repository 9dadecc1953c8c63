package conduit

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// Report is the state of the daemon, for `conduit status` and the listings in the chat.
type Report struct {
	Conversations []ConversationReport `json:"conversations"`
	Requests      []RequestReport      `json:"requests"`
	Outbox        []store.ChatQueue    `json:"outbox"`
	Hold          Hold                 `json:"hold,omitzero"`
	UsageToday    store.Usage          `json:"usage_today"`
}

// ConversationReport is one conversation in a Report.
type ConversationReport struct {
	ID       int64     `json:"id"`
	Name     string    `json:"name"`
	Folder   string    `json:"folder"`
	Session  string    `json:"session,omitempty"`
	State    string    `json:"state"` // working, waiting for you, live or stored
	Queued   int       `json:"queued"`
	Held     int       `json:"held"`
	Requests int       `json:"requests"`
	ActiveAt time.Time `json:"active_at"`
}

// Backlog says in words what waits in the conversation, if anything does.
func (c ConversationReport) Backlog() string {
	var parts []string
	if c.Queued > 0 {
		parts = append(parts, fmt.Sprint(c.Queued, " queued"))
	}
	if c.Held > 0 {
		parts = append(parts, fmt.Sprint(c.Held, " held behind a button"))
	}
	if c.Requests > 0 {
		parts = append(parts, md.Count(c.Requests, "open card"))
	}
	return strings.Join(parts, ", ")
}

// RequestReport is one pending request in a Report.
type RequestReport struct {
	Source  string    `json:"source"`
	Tool    string    `json:"tool"`
	Subject string    `json:"subject"`
	Since   time.Time `json:"since"`
}

// Report reads the present state. It also works on a Router that is not running.
func (r *Router) Report() (Report, error) {
	report := Report{Conversations: []ConversationReport{}, Requests: []RequestReport{}}
	conversations, err1 := r.DB.Conversations()
	backlogs, err2 := r.DB.Backlogs()
	pending, err3 := r.DB.Requests(store.Pending)
	outbox, err4 := r.DB.ChatQueues()
	usage, err5 := r.DB.UsageSince(0, r.midnight())
	if err := errors.Join(err1, err2, err3, err4, err5, r.DB.Var(holdVar, &report.Hold)); err != nil {
		return report, err
	}
	// The stored one stays until a turn succeeds, so that the same failure is not told twice.
	if !time.Now().Before(report.Hold.Until) {
		report.Hold = Hold{}
	}
	report.Outbox, report.UsageToday = append([]store.ChatQueue{}, outbox...), usage
	backlog, asking := map[int64]store.Backlog{}, map[int64]int{}
	for _, b := range backlogs {
		backlog[b.Conversation] = b
	}
	for _, q := range pending {
		asking[q.Conversation]++
		report.Requests = append(report.Requests, RequestReport{q.Source, q.Call.Tool, r.excerpt(Subject(q.Call.Input), 200), q.CreatedAt})
	}
	for _, c := range conversations {
		state := "stored"
		switch s := r.pool.standingOf(c.ID); {
		case !s.askedAt.IsZero():
			state = "waiting for you"
		case s.wantsSlot:
			state = "working"
		case s.hasChild:
			state = "live"
		}
		if b := backlog[c.ID]; c.Bound || state != "stored" || b.Queued+b.Held > 0 {
			report.Conversations = append(report.Conversations,
				ConversationReport{c.ID, r.Name(c), r.Folder(c), c.Session, state, b.Queued, b.Held, asking[c.ID], c.ActiveAt})
		}
	}
	return report, nil
}

// LiveSessions counts the conversations that have a child. It does not need the database.
func (r *Router) LiveSessions() (n int) {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	for _, m := range r.pool.members {
		if m.hasChild {
			n++
		}
	}
	return n
}

func (r *Router) midnight() time.Time {
	year, month, day := time.Now().In(r.Config.Timezone).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, r.Config.Timezone)
}
