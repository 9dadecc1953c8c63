package main

import (
	"net/http"
	"slices"

	"conduit/channels/email"
	"conduit/conduit/features/files"
)

// mailChanged has the daemon take up the accounts and the Google login. It answers whether it could.
const mailChanged = "/mail/changed"

func (d *daemon) wireMail() error {
	service, err := email.Wire(d.router, d.deps, email.Options{Reminders: d.tasks, Files: files.NewAccess(d.deps, files.Options{Guard: d.policy.CheckRead})})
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
