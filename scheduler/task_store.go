package scheduler

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// TaskStore holds the owner's tasks, with what is needed to check and change them. It needs no
// daemon, but one that runs must be woken after a change.
type TaskStore struct {
	Settings config.Config
	Home     string // the folder that "~" stands for
	Now      func() time.Time
	// CheckRule gives an allow rule's canonical form.
	CheckRule func(text string) (string, error)
	// CheckRead refuses a file that a task in folder may not be given unasked.
	CheckRead func(db store.Reader, path, folder string) error
	// CheckCommand refuses a watcher's command that a deny rule covers. It gives a reason if the
	// owner must decide, as the command touches something protected.
	CheckCommand func(db store.Reader, command, folder, task string) (reason string, err error)
	// SearchPath is the PATH in which a watcher's command finds its programs.
	SearchPath string
	// Address is where the daemon's TCP routes can be reached, with no final slash.
	Address func() string
}

// ErrBusy means that a task's latest run has not ended.
var ErrBusy = errors.New("its last run has not ended yet")

// Find looks a task up by its id or its name, in any case.
func (ts *TaskStore) Find(db store.Reader, key string) (store.Task, error) {
	return find(db, key, store.MadeIn{})
}

// find is Find among what can be seen from a chat.
func find(db store.Reader, key string, here store.MadeIn) (store.Task, error) {
	key = oneLine(key)
	t, err := db.Task(strings.ToLower(key))
	if err == nil && canSee(here, t.MadeIn) || err != nil && !errors.Is(err, store.ErrNotFound) {
		return t, err
	}
	tasks, err := tasksSeen(db, here)
	tasks = slices.DeleteFunc(tasks, func(t store.Task) bool { return !strings.EqualFold(t.Name, key) })
	switch {
	case err != nil:
		return store.Task{}, err
	case len(tasks) == 0:
		return store.Task{}, fmt.Errorf("the task %q was %w", md.Line(key, longestName).Unredacted(), store.ErrNotFound)
	case len(tasks) > 1:
		return store.Task{}, fmt.Errorf("%d tasks are called %q: give an id, such as %s", len(tasks), key, tasks[0].ID)
	}
	return tasks[0], nil
}

func tasksSeen(db store.Reader, here store.MadeIn) ([]store.Task, error) {
	tasks, err := db.Tasks()
	return slices.DeleteFunc(tasks, func(t store.Task) bool { return !canSee(here, t.MadeIn) }), err
}

// Blank is a task with the owner's defaults, for Apply to fill in.
func (ts *TaskStore) Blank() store.Task {
	defaults := ts.Settings.Tasks
	return store.Task{TaskSettings: store.TaskSettings{
		Notify: notifyAlways, Session: sessionFresh, MaxTurns: defaults.MaxTurns, TimeLimit: defaults.TimeLimit, DailyCap: defaults.DailyCap,
	}}
}

// Save stores what Apply has made. A new task gets its id here.
func (ts *TaskStore) Save(tx *store.Tx, p *Plan) (err error) {
	p.UpdatedAt = ts.Now()
	if p.Serial != 0 {
		err = tx.SaveTask(p.Task)
	} else {
		err = ts.addTask(tx, &p.Task)
	}
	if err == nil {
		err = saveWatcher(tx, *p)
	}
	if err != nil || !p.newRules {
		return err
	}
	err = tx.RemoveTaskRules(p.ID)
	for _, text := range p.Rules {
		if err == nil {
			err = tx.AddRule(&store.Rule{Effect: store.Allow, Text: text, Scope: store.TaskScope(p.ID), Origin: "the task's settings"})
		}
	}
	return err
}

// AddDailyTask makes a task with the owner's defaults, which runs at a whole hour of each day and
// answers in the chat of an action. It is for an offer that the owner has taken, and shows no card.
func (s *Scheduler) AddDailyTask(tx *store.Tx, a *conduit.Action, name, prompt string, hour int) (store.Task, error) {
	t := s.Blank()
	t.MadeIn = chatOf(a)
	tx.OnCommit(s.Wake)
	err := s.Change(tx, &t, Draft{Name: &name, Prompt: &prompt, Cron: new(fmt.Sprintf("0 %d * * *", hour))})
	return t, err
}

func (ts *TaskStore) addTask(tx *store.Tx, t *store.Task) (err error) {
	// A slug is cut and in lower case, so a secret in it could not be blanked later.
	name := ts.Settings.NewRenderer().Redact(t.Name)
	if t.ID, err = freeID(tx.Reader, name); err != nil {
		return err
	}
	t.CreatedAt = t.UpdatedAt
	return tx.AddTask(t)
}

// freeID is the name's slug, numbered if that is taken.
func freeID(db store.Reader, name string) (string, error) {
	const longest = 40
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mc, unicode.Mn) })
	slug := []rune(strings.Join(words, "-"))
	if !slices.ContainsFunc(slug, func(r rune) bool { return !unicode.IsMark(r) && r != '-' }) {
		slug = []rune("task")
	}
	base := strings.TrimRight(string(slug[:min(len(slug), longest)]), "-")
	for id, n := base, 2; ; id, n = fmt.Sprint(base, "-", n), n+1 {
		if _, err := db.Task(id); errors.Is(err, store.ErrNotFound) {
			return id, nil
		} else if err != nil {
			return "", err
		}
	}
}

// Change applies a draft to a task, and stores the result.
func (ts *TaskStore) Change(tx *store.Tx, t *store.Task, d Draft) error {
	p, err := ts.Apply(tx.Reader, *t, d)
	if err == nil {
		err = ts.Save(tx, &p)
		*t = p.Task
	}
	return err
}

// Request has the daemon run a task as soon as it is woken, or has started.
func (ts *TaskStore) Request(tx *store.Tx, t store.Task) error {
	if err := checkIdle(tx.Reader, t); err != nil {
		return err
	}
	t.Requested = true
	return tx.SaveTask(t)
}

func checkIdle(db store.Reader, t store.Task) error {
	busy, err := db.TaskIsBusy(t.Serial)
	if busy {
		return fmt.Errorf("the task %q was not started: %w", t.Name, ErrBusy)
	}
	return err
}

// localNow is the present in the owner's zone.
func (ts *TaskStore) localNow() time.Time { return ts.Now().In(ts.Settings.Timezone.Location()) }

// zone is the one named, or the owner's.
func (ts *TaskStore) zone(name string) (*time.Location, error) {
	if name == "" {
		return ts.Settings.Timezone.Location(), nil
	}
	return config.FindZone(name)
}

// unlessMissing drops the error of a row that was not found.
func unlessMissing(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
