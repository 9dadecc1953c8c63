package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduit/conduit/config"
	"conduit/conduit/store"
)

const (
	notifyAlways = "always"
	notifyAuto   = "auto"
	notifyNever  = "never"

	sessionFresh  = "fresh"
	sessionResume = "resume"

	pausedByOwner = "by you"

	longestName   = 100
	longestPrompt = 100_000
	longestQuery  = 1000
	mostFiles     = 20
	mostRules     = 200
	longestLimit  = day
)

// Draft is settings for a task as somebody typed them. Those that are nil stay as they are.
type Draft struct {
	Name            *string  `json:"name,omitempty" jsonschema:"A short title. A new task needs one."`
	Prompt          *string  `json:"prompt,omitempty" jsonschema:"What to do at each run. It must stand alone: the run does not see this conversation. A new task needs one."`
	Cron            *string  `json:"cron,omitempty" jsonschema:"To repeat: five cron fields (0 8 * * mon-fri), @daily, or @every 90m."`
	RRule           *string  `json:"rrule,omitempty" jsonschema:"Or an RFC 5545 rule."`
	Starts          *string  `json:"starts,omitempty"`
	Ends            *string  `json:"ends,omitempty"`
	At              *string  `json:"at,omitempty" jsonschema:"To run once: a full date and time (2027-01-05 08:00), or a delay (in 20m)."`
	OnDemand        bool     `json:"on_demand,omitempty" jsonschema:"No schedule: it runs only when the owner or a trigger starts it."`
	WhenChanged     *string  `json:"when_changed,omitempty" jsonschema:"A shell command, run on the schedule. Claude is woken only when its output changes."`
	Webhook         *bool    `json:"webhook,omitempty" jsonschema:"Give it a new secret URL that starts it."`
	Zone            *string  `json:"timezone,omitempty" jsonschema:"An IANA zone, if not the owner's."`
	Notify          *string  `json:"notify,omitempty" jsonschema:"always (default), never, or auto: each run decides by what the prompt says is worth telling."`
	Session         *string  `json:"session,omitempty" jsonschema:"fresh (default), or resume: runs share one conversation."`
	Model           *string  `json:"model,omitempty" jsonschema:"Such as haiku, sonnet or opus, if not the default."`
	Folder          *string  `json:"folder,omitempty" jsonschema:"Where it works, if not this conversation's folder."`
	ContextFiles    []string `json:"context_files,omitempty" jsonschema:"Text files to read afresh for each run. Replaces the list."`
	MemoryQuery     *string  `json:"memory_query,omitempty" jsonschema:"What to search the memory for, in place of the prompt."`
	SkipMemoryHooks *bool    `json:"skip_memory_hooks,omitempty" jsonschema:"Make the memory read-only: its runs can recall facts, but save nothing, are not kept for search, and do not run Cairn's hooks."`
	MaxTurns        *int     `json:"max_turns,omitempty" jsonschema:"The most model calls in one run."`
	TimeLimit       *string  `json:"time_limit,omitempty" jsonschema:"The longest that one run may work, such as 10m."`
	DailyCap        *float64 `json:"daily_cap_usd,omitempty" jsonschema:"It is paused once it has used this much in 24 hours. 0 is no cap."`
	Allow           []string `json:"allow,omitempty" jsonschema:"Narrow permission rules for what its runs may do unasked, such as Bash(gh run list *). Replaces the list."`
	Enabled         *bool    `json:"enabled,omitempty" jsonschema:"False pauses it, and true resumes it."`
	// Only a task that exists has a use for these.
	SkipNext   bool   `json:"-"`
	PauseUntil string `json:"-"`
}

// Plan is a task with its own allow rules.
type Plan struct {
	store.Task
	Rules []string `json:"allow,omitempty"`
	// WebhookURL is set if the task has just been given an address. It cannot be found out later.
	WebhookURL string `json:"webhook_url,omitempty"`

	newRules bool
	watcher  *watcherPlan // set if the command is new, or is being approved again
}

// Apply checks a draft, and gives the task as it would then be. It changes nothing.
func (ts *TaskStore) Apply(db store.Reader, t store.Task, d Draft) (p Plan, err error) {
	// A new task starts with no rules, whatever a deleted namesake's last run has saved since.
	p = Plan{Task: t, newRules: t.Serial == 0 || d.Allow != nil}
	if p.newRules {
		p.Rules, err = ts.checkRules(d.Allow)
	} else {
		p.Rules, err = db.TaskRules(t.ID)
	}
	err = cmp.Or(err, d.applyWords(&p.TaskSettings), d.applyLimits(&p.TaskSettings), ts.applyFiles(db, &p.TaskSettings, d), ts.applySchedule(&p.Task, d))
	if err != nil {
		return p, err
	}
	ts.applyWebhook(&p, d)
	err = ts.applyWatcher(db, &p, t, d)
	return p, err
}

func (d Draft) applyWords(s *store.TaskSettings) error {
	lower := func(text string) string { return strings.ToLower(oneLine(text)) }
	setIfGiven(&s.Name, d.Name, oneLine)
	setIfGiven(&s.Prompt, d.Prompt, func(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) })
	setIfGiven(&s.Notify, d.Notify, lower)
	setIfGiven(&s.Session, d.Session, lower)
	setIfGiven(&s.Model, d.Model, oneLine)
	setIfGiven(&s.MemoryQuery, d.MemoryQuery, oneLine)
	if strings.EqualFold(s.Model, "default") {
		s.Model = ""
	}
	if d.SkipMemoryHooks != nil {
		s.SkipMemoryHooks = *d.SkipMemoryHooks
	}
	switch {
	case s.Name == "":
		return errors.New("a task needs a name")
	case s.Prompt == "":
		return errors.New("a task needs a prompt")
	case !slices.Contains([]string{notifyAlways, notifyAuto, notifyNever}, s.Notify):
		return fmt.Errorf("notify must be always, auto or never, not %q", s.Notify)
	case s.Session != sessionFresh && s.Session != sessionResume:
		return fmt.Errorf("the session must be fresh or resume, not %q", s.Session)
	case s.Model != "" && !config.IsModelName(s.Model):
		return fmt.Errorf("%q is not a model's name, such as sonnet or opus", s.Model)
	}
	return cmp.Or(checkLength("a task's name", s.Name, longestName), checkLength("a model's name", s.Model, longestName),
		checkLength("a task's prompt", s.Prompt, longestPrompt), checkLength("a memory query", s.MemoryQuery, longestQuery))
}

func setIfGiven(field, text *string, clean func(string) string) {
	if text != nil {
		*field = clean(*text)
	}
}

func (d Draft) applyLimits(s *store.TaskSettings) (err error) {
	if d.MaxTurns != nil {
		s.MaxTurns = *d.MaxTurns
		if s.MaxTurns < 1 || s.MaxTurns > config.MostTaskTurns {
			return fmt.Errorf("the turn limit must be from 1 to %d", config.MostTaskTurns)
		}
	}
	if d.DailyCap != nil {
		s.DailyCap = *d.DailyCap
		if s.DailyCap < 0 {
			return errors.New("the spending cap cannot be negative: give 0 for no cap")
		}
	}
	if d.TimeLimit != nil {
		if s.TimeLimit, err = config.ParseTaskDuration(*d.TimeLimit); err == nil && (s.TimeLimit < time.Second || s.TimeLimit > longestLimit) {
			return errors.New("the time limit must be from a second to a day")
		}
	}
	return err
}

func (ts *TaskStore) checkRules(texts []string) (rules []string, err error) {
	if len(texts) > mostRules {
		return nil, fmt.Errorf("a task can be given at most %d rules", mostRules)
	}
	for _, text := range nonBlank(texts) {
		if text, err = ts.CheckRule(text); err != nil {
			return nil, err
		}
		if !slices.Contains(rules, text) {
			rules = append(rules, text)
		}
	}
	return rules, nil
}

func (ts *TaskStore) applyFiles(db store.Reader, s *store.TaskSettings, d Draft) error {
	if d.Folder != nil {
		// The default is kept as none, so that it is made if it is missing.
		s.Folder = ts.FullPath(*d.Folder, ts.Settings.Claude.Workdir)
		if s.Folder == ts.Settings.Claude.Workdir {
			s.Folder = ""
		} else if info, err := os.Stat(s.Folder); err != nil || !info.IsDir() {
			return fmt.Errorf("there is no folder %s", s.Folder)
		}
	}
	if d.ContextFiles == nil {
		return nil
	}
	s.ContextFiles = nonBlank(d.ContextFiles)
	if len(s.ContextFiles) > mostFiles {
		return fmt.Errorf("a task can have at most %d context files", mostFiles)
	}
	for i, path := range s.ContextFiles {
		s.ContextFiles[i] = ts.FullPath(path, ts.folder(*s))
		if err := ts.CheckRead(db, s.ContextFiles[i], ts.folder(*s)); err != nil {
			return fmt.Errorf("%s cannot be a context file: %w", s.ContextFiles[i], err)
		}
	}
	return nil
}

// FullPath resolves a path that may start with ~, or be relative to a folder.
func (ts *TaskStore) FullPath(path, folder string) string {
	path = config.ExpandHome(strings.TrimSpace(path), ts.Home)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(folder, path)
}

func (ts *TaskStore) folder(s store.TaskSettings) string {
	return cmp.Or(s.Folder, ts.Settings.Claude.Workdir)
}

// given says whether a setting was typed. Models often send the one they do not mean as "".
func given(text *string) bool { return !isBlank(orEmpty(text)) }

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}
