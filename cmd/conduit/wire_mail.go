package main

import (
	"net/http"
	"slices"
	"time"

	"conduit/channels/email"
	"conduit/conduit/features/files"
	"conduit/conduit/store"
	"conduit/scheduler"
)

// mailChanged has the daemon take up the accounts and the Google login. It answers whether it could.
const mailChanged = "/mail/changed"

func (d *daemon) wireMail() error {
	service, err := email.Wire(d.router, d.deps, email.Options{
		Reminders: mailReminders{d.tasks}, Files: files.NewAccess(d.deps, files.Options{Guard: d.policy.CheckRead}),
	})
	if err != nil {
		return err
	}
	d.local.Handle("POST "+mailChanged, answerJSON(func(*http.Request) (any, error) {
		// Children's environment is fixed at the start, and a variable in it may hold a password that has only now become a secret.
		settings := d.settings.WithMailSecrets(d.machine.Paths)
		d.deps.Renderer.AddSecrets(settings.Secrets()...)
		if slices.ContainsFunc(d.deps.ChildEnv, settings.IsSecretIn) {
			return false, nil
		}
		return true, service.Reload()
	}))
	if d.settings.Google.PushAccount != "" {
		d.public.HandleFunc("POST "+email.PushPath, service.PushHandler(d.address.get))
	}
	return nil
}

// mailReminders is the scheduler as mail uses it.
type mailReminders struct{ *scheduler.Scheduler }

func (r mailReminders) RemindAt(tx *store.Tx, in store.MadeIn, text string, at time.Time) error {
	tx.OnCommit(r.Wake)
	_, err := r.AddReminder(tx, in, false, scheduler.ReminderDraft{Text: text, At: at.Format(time.RFC3339)}, time.Now())
	return err
}
