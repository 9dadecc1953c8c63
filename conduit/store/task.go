package store

import "time"

// MadeIn is the chat that a task or a reminder came from.
type MadeIn struct {
	Conversation int64 // the one bound to it, which follows it if it moves; zero for the owner's chat
	Shared       bool  // whether others could read it at the time
}

// Audience says who may read what the task or reminder says, wherever that is sent.
func (m MadeIn) Audience() Audience { return Conversation{Shared: m.Shared}.Audience() }

// TaskSettings is what the owner decides about a task.
type TaskSettings struct {
	Name   string `json:"name"`
	Prompt string `json:"prompt"`
	// With neither a Recurrence nor At, it runs only on demand.
	Recurrence
	At time.Time `json:"at,omitzero"`
	// WhenChanged is a shell command. If it is set, a run starts only when its output has changed.
	WhenChanged string `json:"when_changed,omitempty"`
	// Folder and Model are empty for the owner's defaults.
	Folder          string        `json:"folder,omitempty"`
	Model           string        `json:"model,omitempty"`
	Notify          string        `json:"notify"`
	Session         string        `json:"session"`
	MaxTurns        int           `json:"max_turns"`
	TimeLimit       time.Duration `json:"time_limit_ns"`
	DailyCap        float64       `json:"daily_cap_usd"` // zero for none
	ContextFiles    []string      `json:"context_files,omitempty"`
	MemoryQuery     string        `json:"memory_query,omitempty"`
	SkipMemoryHooks bool          `json:"skip_memory_hooks,omitempty"`
}

// Task is a standing job.
type Task struct {
	Serial int64  `json:"-"` // never used again, unlike ID
	ID     string `json:"id"`
	TaskSettings
	MadeIn    MadeIn    `json:"-"`
	Paused    string    `json:"paused,omitempty"` // why, to follow the word "paused"
	NextAt    time.Time `json:"next_at,omitzero"`
	Requested bool      `json:"-"` // a manual run waits for the daemon
	Webhook   string    `json:"-"` // the digest of the secret in its address, if it has one
	Failures  int       `json:"failures_in_a_row"`
	ResumedAt time.Time `json:"-"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

const taskColumns = `id, slug, settings, made_in, shared, paused, next_at, requested, failures, resumed_at, created_at, updated_at, webhook`

func (t *Task) fields() []any {
	return []any{
		&t.Serial, &t.ID, asJSON{&t.TaskSettings}, &t.MadeIn.Conversation, &t.MadeIn.Shared, &t.Paused, millis{&t.NextAt},
		&t.Requested, &t.Failures, millis{&t.ResumedAt}, millis{&t.CreatedAt}, millis{&t.UpdatedAt}, &t.Webhook,
	}
}

// Task finds one by id.
func (r Reader) Task(id string) (Task, error) {
	return one(r, "load a task", (*Task).fields, `SELECT `+taskColumns+` FROM tasks WHERE slug = ?`, id)
}

// TaskNumbered finds one by serial.
func (r Reader) TaskNumbered(serial int64) (Task, error) {
	return one(r, "load a task", (*Task).fields, `SELECT `+taskColumns+` FROM tasks WHERE id = ?`, serial)
}

// TaskWithWebhook finds one by the digest of its address's secret.
func (r Reader) TaskWithWebhook(digest string) (Task, error) {
	return one(r, "load a task", (*Task).fields, `SELECT `+taskColumns+` FROM tasks WHERE webhook != '' AND webhook = ?`, digest)
}

// Tasks lists them all: the next to run first, then those with no next run, newest first.
func (r Reader) Tasks() ([]Task, error) {
	return all(r, "list the tasks", (*Task).fields, `SELECT `+taskColumns+` FROM tasks ORDER BY next_at = 0, next_at, id DESC`)
}

// DueTasks lists the serials of the tasks whose time has come, or that have been requested.
func (r Reader) DueTasks(now time.Time) ([]int64, error) {
	return all(r, "list the due tasks", scalar[int64],
		`SELECT id FROM tasks WHERE requested UNION ALL SELECT id FROM tasks WHERE next_at != 0 AND next_at <= ?`, millis{&now})
}

// NextDue is when the next task or reminder is due, or zero.
func (r Reader) NextDue() (time.Time, error) {
	return one(r, "find what is due next", func(t *time.Time) []any { return []any{millis{t}} },
		`SELECT ifnull(min(at), 0) FROM (SELECT min(next_at) AS at FROM tasks WHERE next_at != 0
		 UNION ALL SELECT min(next_at) FROM reminders WHERE next_at != 0)`)
}

// AddTask stores t and sets its serial.
func (tx *Tx) AddTask(t *Task) error {
	return tx.insert("add a task", "tasks", taskColumns, t.fields())
}

// SaveTask writes t back.
func (tx *Tx) SaveTask(t Task) error {
	return tx.rewrite("save a task", "tasks", taskColumns, t.fields())
}

// DeleteTask deletes a task with its runs and its rules.
func (tx *Tx) DeleteTask(id string) error {
	if err := tx.RemoveTaskRules(id); err != nil {
		return err
	}
	return tx.exec("delete a task", `DELETE FROM tasks WHERE slug = ?`, id)
}

// TaskRules lists the text of a task's own allow rules.
func (r Reader) TaskRules(id string) ([]string, error) {
	return all(r, "list a task's rules", scalar[string], `SELECT rule FROM rules WHERE effect = 'allow' AND scope = ? ORDER BY id`, TaskScope(id))
}

// RemoveTaskRules deletes a task's own rules.
func (tx *Tx) RemoveTaskRules(id string) error {
	return tx.exec("remove a task's rules", `DELETE FROM rules WHERE scope = ?`, TaskScope(id))
}
