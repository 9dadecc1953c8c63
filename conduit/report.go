package conduit

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// Report is the state of the daemon, for `conduit status` and the listings in the chat.
type Report struct {
	Conversations []ConversationReport `json:"conversations"`
	Requests      []RequestReport      `json:"requests"`
	Outbox        []store.ChatQueue    `json:"outbox"`
	Suspension    Suspension           `json:"hold,omitzero"`
	// ModelSuspensions each cover one model, where Suspension covers them all.
	ModelSuspensions []Suspension `json:"model_holds,omitempty"`
	UsageToday       store.Usage  `json:"usage_today"`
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
		parts = append(parts, fmt.Sprint(c.Held, " held until you tap Continue or Retry"))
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

// Report reads the present state. It also works while the router is not running.
func (cs *Conversations) Report() (Report, error) {
	d := cs.deps
	report := Report{Conversations: []ConversationReport{}, Requests: []RequestReport{}}
	conversations, err1 := d.DB.Conversations()
	backlogs, err2 := d.DB.Backlogs()
	pending, err3 := d.DB.Requests(store.Pending)
	outbox, err4 := d.DB.ChatQueues()
	usage, err5 := d.DB.UsageSince(0, d.Midnight())
	suspensions, err6 := readSuspensions(d.DB.Reader)
	if err := errors.Join(err1, err2, err3, err4, err5, err6); err != nil {
		return report, err
	}
	for _, s := range suspensions {
		switch {
		case !s.InForce():
		case s.Model == nil:
			report.Suspension = s
		default:
			report.ModelSuspensions = append(report.ModelSuspensions, s)
		}
	}
	report.Outbox, report.UsageToday = append([]store.ChatQueue{}, outbox...), usage
	backlog, asking := map[int64]store.Backlog{}, map[int64]int{}
	for _, b := range backlogs {
		backlog[b.Conversation] = b
	}
	for _, q := range pending {
		asking[q.Conversation]++
		report.Requests = append(report.Requests, RequestReport{q.Source, q.Call.Tool, d.Renderer.Plain(md.Line(claude.Subject(q.Call.Input), 200)), q.CreatedAt})
	}
	for _, c := range conversations {
		state := "stored"
		switch s := cs.pool.demandOf(c.ID); {
		case !s.askedAt.IsZero():
			state = "waiting for you"
		case s.wantsSlot:
			state = "working"
		case s.hasChild:
			state = "live"
		}
		if b := backlog[c.ID]; c.Bound || state != "stored" || b.Queued+b.Held > 0 {
			report.Conversations = append(report.Conversations,
				ConversationReport{c.ID, d.Name(c), d.Folder(c), c.Session, state, b.Queued, b.Held, asking[c.ID], c.ActiveAt})
		}
	}
	return report, nil
}

// LiveSessions counts the conversations that have a child. It does not need the database.
func (cs *Conversations) LiveSessions() int { return cs.pool.children() }

// Snapshot is what a conversation's loop knows, and its rows do not.
type Snapshot struct {
	State  string    // why its turn is taking its time, in a few words; empty if it has none
	Since  time.Time // when that turn began
	Turn   string    // its id, unless it has been stopped
	Model  string    // as its child last reported, if it has
	Jobs   []BackgroundJob
	Queued int
}

// IsIdle says whether Claude has no work in the conversation, and none waits. A detached process is not Claude's work.
func (s Snapshot) IsIdle() bool {
	return s.State == "" && s.Queued == 0 && !slices.ContainsFunc(s.Jobs, func(job BackgroundJob) bool { return !job.IsDetached })
}

// Snapshot asks a conversation's loop what it is doing.
func (cs *Conversations) Snapshot(id int64) (s Snapshot, err error) {
	err = cs.call(id, func(c *conversation) error {
		c.refresh()
		s.Queued = len(c.queue)
		if len(c.turns) > 0 {
			s.State, _ = c.describe(c.turns[0])
			s.Since = c.turns[0].StartedAt
		}
		if turns := c.unstoppedTurns(); len(turns) > 0 {
			s.Turn = turns[0].ID
		}
		if c.hasLiveChild() {
			c.recountIfDetached()
			s.Model, s.Jobs = c.child.model, c.child.jobs()
		}
		return nil
	})
	return s, err
}

// Snapshots has a Snapshot of each conversation that has a child or work to do.
func (cs *Conversations) Snapshots() (map[int64]Snapshot, error) {
	cs.mu.Lock()
	ids := slices.Collect(maps.Keys(cs.live))
	cs.mu.Unlock()
	snapshots := map[int64]Snapshot{}
	for _, id := range ids {
		snapshot, err := cs.Snapshot(id)
		if err != nil {
			return nil, err
		}
		snapshots[id] = snapshot
	}
	return snapshots, nil
}
