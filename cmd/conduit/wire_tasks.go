package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"strings"
	"time"

	"conduit/cmd/conduit/cli"
	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/store"
	"conduit/hooks/rules"
	"conduit/scheduler"
)

const (
	tasksChanged = "/tasks/changed"
	tasksAddress = "/tasks/address"
	zoneChanged  = "/timezone/changed"
)

func (d *daemon) wireTasks() error {
	tasks := newTaskStore(d.machine, d.settings)
	tasks.Address = func() string { return cmp.Or(d.address.get(), "http://"+d.settings.HTTP.Address()) }
	for _, pair := range d.deps.ChildEnv {
		if path, ok := strings.CutPrefix(pair, "PATH="); ok {
			tasks.SearchPath = path
		}
	}
	d.tasks = scheduler.Wire(d.router, d.deps, tasks)
	d.local.Handle("POST "+tasksChanged, onNudge(func() error {
		d.tasks.Wake()
		return d.deps.DB.Update(d.policy.Reconsider) // a task's rules may have changed
	}))
	d.local.Handle("GET "+tasksAddress, answerJSON(func(*http.Request) (any, error) { return tasks.Address(), nil }))
	d.local.Handle("POST "+zoneChanged, onNudge(d.reloadZone))
	d.public.HandleFunc("POST "+scheduler.WebhookPath+"{secret}", d.tasks.ServeWebhook)
	return nil
}

// daemonAddress is where a task's address begins. With no daemon to ask, it goes by the settings.
func daemonAddress(ctx context.Context, m *cli.Machine, settings config.Config) (address string) {
	if err := m.CallDaemon(ctx, http.MethodGet, tasksAddress, nil, &address); err != nil {
		return cmp.Or(settings.HTTP.BaseURL, "http://"+settings.HTTP.Address())
	}
	return address
}

func newTaskStore(m *cli.Machine, settings config.Config) *scheduler.TaskStore {
	ruleStore := newRuleStore(m, settings)
	return &scheduler.TaskStore{
		Settings: settings, Home: m.Paths.Home, Now: time.Now, SearchPath: os.Getenv("PATH"),
		CheckRule: func(text string) (string, error) {
			rule, err := rules.Parse(text)
			return rule.String(), err
		},
		CheckRead: func(db store.Reader, path, folder string) error {
			reason, err := ruleStore.Evaluator(db).CheckRead(conduit.Caller{Folder: folder}, path)
			if reason != "" {
				return errors.New(reason)
			}
			return err
		},
		CheckCommand: func(db store.Reader, command, folder, task string) (string, error) {
			input, _ := json.Marshal(map[string]string{"command": command}) // strings always encode
			verdict, err := ruleStore.Evaluator(db).Verdict(store.Request{Call: store.ToolCall{Tool: "Bash", Input: input, Folder: folder, Job: task}})
			switch {
			case err != nil:
				return "", err
			case verdict.Action == rules.Deny:
				return "", errors.New("the command is " + verdict.Reason)
			case verdict.Guarded:
				return verdict.Reason, nil
			}
			return "", nil
		},
	}
}

func withTasks(m *cli.Machine, use func(*scheduler.TaskStore, *store.DB) error) error {
	settings, err := m.LoadSettings()
	if err != nil {
		return err
	}
	return m.WithStore(func(db *store.DB) error { return use(newTaskStore(m, settings), db) })
}

// reloadZone takes up a zone that `conduit config` has set. The scheduler follows at its next tick.
func (d *daemon) reloadZone() error {
	settings, err := d.machine.LoadSettings()
	if err == nil {
		d.settings.Timezone.Set(settings.Timezone.Location())
	}
	return err
}
