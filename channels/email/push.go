package email

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"conduit/channels/email/backend"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const (
	// PushPath is where Pub/Sub delivers.
	PushPath = "/api/gmail-push"
	watchVar = "mail.watch"
	// A watch lapses within a week, and Google advises renewing it daily.
	renewEvery = 24 * time.Hour
)

// Watch is Gmail's subscription to the mailbox for Pub/Sub, as the daemon last left it.
type Watch struct {
	Topic   string    `json:"topic,omitempty"` // empty if there is none
	Login   time.Time `json:"login,omitzero"`  // the Since of the login that it is for
	Renewed time.Time `json:"renewed,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
	Problem string    `json:"problem,omitempty"` // of the last try to start, renew or stop it
}

// ReadWatch reads the database, since Gmail cannot be asked.
func ReadWatch(db store.Reader) (w Watch, err error) {
	err = db.Var(watchVar, &w)
	return w, err
}

// CheckPush says what the push settings lack.
func CheckPush(settings config.Google) error {
	if (settings.PushTopic == "") != (settings.PushAccount == "") {
		return errors.New("push needs both google.push_topic and google.push_account: set the other in config.toml")
	}
	return nil
}

// keepWatch starts, renews or stops the watch. Polling goes on if it cannot.
func (t *Triage) keepWatch(ctx context.Context) error {
	if t.account.google == nil {
		return nil
	}
	old, err := ReadWatch(t.DB.Reader)
	if err != nil {
		return err
	}
	next := Watch{Topic: t.push.PushTopic, Login: t.login.Since, Renewed: t.now()}
	current := next.Topic == old.Topic && (next.Topic == "" || next.Login.Equal(old.Login) && next.Renewed.Sub(old.Renewed) < renewEvery)
	err = CheckPush(t.push)
	switch {
	case err != nil:
	case current && old.Problem == "" || t.now().Before(t.watchAt):
		return nil
	case next.Topic == "":
		err = t.account.google.StopWatching(ctx)
	default:
		next.Expires, err = t.account.google.Watch(ctx, next.Topic)
	}
	t.pushing = err
	if err == nil {
		t.clearReport(aboutPush)
		return t.DB.Update(func(tx *store.Tx) error { return tx.SetVar(watchVar, next) })
	}
	t.watchAt = t.now().Add(10 * time.Minute)
	if backend.IsFinal(err) || CheckPush(t.push) != nil {
		t.report(aboutPush, md.Format("Gmail's push is not working, so Conduit finds new mail only at its regular checks."), err)
	}
	if ctx.Err() != nil || old.Problem == err.Error() {
		return nil
	}
	old.Problem = err.Error()
	return t.DB.Update(func(tx *store.Tx) error { return tx.SetVar(watchVar, old) })
}

// PushHandler takes Pub/Sub's deliveries. One is only a reason to poll, so its body is
// not read, and losing it loses no mail.
func (s *Service) PushHandler(publicAddress func() string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		a := s.accounts.withKey(googleKey)
		if a == nil || a.triage == nil {
			http.NotFound(w, req)
			return
		}
		audience := s.Config.Google.PushAudience
		if base := publicAddress(); audience == "" && base != "" {
			audience = base + PushPath
		}
		token := strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")
		if err := a.google.CheckPush(req.Context(), token, audience, s.Config.Google.PushAccount); err != nil {
			s.Log.Debug("refused a Gmail push", "reason", err) // strangers must not fill the log
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		a.triage.Wake()
		w.WriteHeader(http.StatusNoContent)
	}
}
