package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"conduit/channels/email"
	"conduit/channels/email/backend"
	"conduit/channels/email/google"
	"conduit/cmd/conduit/cli"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const triageOff = "off"

type googleStatus struct {
	JSON bool `help:"Print JSON."`
}

type googleState struct {
	Address string       `json:"address,omitempty"`
	Triage  string       `json:"triage,omitempty"` // off, polling or push
	Waiting int          `json:"waiting"`
	Watch   *email.Watch `json:"watch,omitempty"` // only with push
	Ends    time.Time    `json:"ends,omitzero"`   // of the login, if it has one
	Problem string       `json:"problem,omitempty"`
}

func (c googleStatus) Run(ctx context.Context, m *cli.Machine) error {
	state, err := tryGoogle(ctx, m)
	if state.Address != "" && state.Triage != triageOff {
		err = errors.Join(err, m.WithStore(state.readTriage))
	}
	switch {
	case c.JSON:
		if err != nil {
			state.Problem = err.Error()
		}
		return errors.Join(err, m.PrintJSON(state))
	case err != nil:
		return err
	}
	fmt.Fprintln(m.Out, state.summary())
	if state.Triage != triageOff {
		fmt.Fprintf(m.Out, "Waiting: %s.\n", md.Count(state.Waiting, "mail"))
	}
	if state.Watch != nil {
		fmt.Fprintln(m.Out, md.Visible(describeWatch(*state.Watch, time.Now())))
	}
	return nil
}

func (s *googleState) readTriage(db *store.DB) (err error) {
	if s.Waiting, err = db.OpenMails(""); err != nil || s.Triage != "push" {
		return err
	}
	watch, err := email.ReadWatch(db.Reader)
	s.Watch = &watch
	return err
}

func (s googleState) summary() string {
	how := s.Triage
	if how != triageOff {
		how = "by " + how
	}
	if !s.Ends.IsZero() {
		how += "; the login ends in " + md.Elapsed(time.Until(s.Ends))
	}
	return md.Visible(s.Address) + ": mail and calendar work; triage is " + how
}

func describeWatch(w email.Watch, now time.Time) string {
	var text string
	switch {
	case w.Topic == "":
		text = "Gmail's watch has not been started. Conduit starts it while it runs."
	case now.After(w.Expires):
		text = "Gmail's watch has lapsed. Conduit renews it while it runs."
	default:
		text = fmt.Sprintf("Gmail's watch on %s was renewed %s ago, and lasts another %s.", w.Topic, md.Elapsed(now.Sub(w.Renewed)), md.Elapsed(w.Expires.Sub(now)))
	}
	if w.Problem != "" {
		text += "\nThe last try failed: " + w.Problem
	}
	return text
}

// checkGoogle is for `conduit doctor`.
func checkGoogle(ctx context.Context, m *cli.Machine) (string, error) {
	state, err := tryGoogle(ctx, m)
	if err != nil {
		return "", err
	}
	return state.summary(), nil
}

// tryGoogle tries the login on both APIs, and checks what triage needs.
func tryGoogle(ctx context.Context, m *cli.Machine) (s googleState, err error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	err = withGoogle(m, func(settings config.Config, account *google.Account) error {
		login, err := account.Login()
		if err != nil {
			return err
		}
		s.Address = login.Address
		switch {
		case !settings.Mail.Triage:
			s.Triage = triageOff
		case settings.Google.PushTopic != "":
			s.Triage = "push"
		default:
			s.Triage = "polling"
		}
		if err := account.CheckMailbox(ctx); err != nil {
			return withGoogleFix(err, "Gmail API")
		}
		if err := account.CheckCalendar(ctx); err != nil {
			return withGoogleFix(err, "Google Calendar API")
		}
		whose, err := account.Whose() // Google has now said when it ends
		s.Ends = whose.Ends
		if err != nil || !settings.Mail.Triage {
			return err
		}
		_, err = email.ReadRules(m.Paths.MailRules())
		return errors.Join(err, email.CheckPush(settings.Google))
	})
	return s, err
}

func withGoogleFix(err error, api string) error {
	switch {
	case errors.Is(err, google.ErrRevoked):
		return err
	case backend.IsFinal(err):
		return fmt.Errorf("%w (enable the %s in your Google Cloud project, or run `conduit google login` again)", err, api)
	}
	return fmt.Errorf("%w (check the network, and try again)", err)
}
