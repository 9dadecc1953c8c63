package main

import (
	"errors"
	"net/http"
	"time"

	"conduit/cmd/conduit/cli"
	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/store"
	"conduit/hooks/rules"
	"conduit/scheduler"
)

const tasksChanged = "/tasks/changed"

func (d *daemon) wireTasks() error {
	d.tasks = scheduler.Wire(d.router, taskBook(d.Machine, d.settings))
	d.local.HandleFunc("POST "+tasksChanged, answerJSON(func(*http.Request) (any, error) {
		d.tasks.Wake()
		return nil, d.router.Update(d.policy.Reconsider) // a task's rules may have changed
	}))
	return nil
}

func taskBook(m *cli.Machine, settings config.Config) *scheduler.Book {
	ruleStore := newRuleStore(m, settings)
	return &scheduler.Book{
		Settings: settings, Home: m.Paths.Home, Now: time.Now,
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
	}
}
