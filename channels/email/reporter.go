package email

import (
	"context"
	"errors"
	"time"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// The subjects on which the owner is told once, until things work again. The database holds them.
const (
	aboutLogin       = "login"
	aboutLoginExpiry = "ending"
	aboutServer      = "google"
	aboutFetching    = "fetching"
	aboutRestore     = "restore"
	aboutJudging     = "judging"
	aboutPush        = "push"
	aboutLabels      = "labels"
	aboutCalendar    = "calendar"
	aboutMeetings    = "meetings"
)

// warnBefore is how long before a login ends the owner is told.
const warnBefore = 24 * time.Hour

// reporter tells the owner of one account's problems.
type reporter struct {
	*conduit.Deps
	accounts *accounts
	account  *account
}

// accountLine names the account if there are several.
func (r reporter) accountLine() md.Doc {
	if name := r.accounts.nameOf(r.account); name != "" {
		return md.Format("Account: %s", md.Code(name))
	}
	return md.Doc{}
}

// report tells the owner of a problem, unless they know.
func (r reporter) report(subject string, effect md.Doc, cause error) {
	if _, paired := r.Outbox.Home(); !paired { // it is reported once the bot is paired
		return
	}
	r.setReported(subject, true, outbox.Message{Text: md.Paragraphs(md.Lines(md.Format("⚠️ %s", effect), r.accountLine()), md.Sentence(cause.Error()))})
}

// clearReport lets the next problem on a subject be reported.
func (r reporter) clearReport(subject string) { r.setReported(subject, false, outbox.Message{}) }

func (r reporter) reportVariable(subject string) string {
	return r.account.variable("mail.reported." + subject)
}

func (r reporter) isReported(subject string) (reported bool, err error) {
	err = r.DB.Var(r.reportVariable(subject), &reported)
	return reported, err
}

func (r reporter) setReported(subject string, reported bool, m outbox.Message) {
	was, err := r.isReported(subject)
	if err == nil && was != reported {
		err = r.DB.Update(func(tx *store.Tx) error {
			return errors.Join(tx.SetVar(r.reportVariable(subject), reported), r.Outbox.Tell(tx, m))
		})
	}
	if err != nil {
		r.Log.Error("note a problem with mail", "error", err)
	}
}

// warnOfLoginExpiry is run by repeat. Only a Google login expires.
func (r reporter) warnOfLoginExpiry(_ context.Context, now time.Time) time.Duration {
	login, _ := r.account.whose() // one that cannot be read has no end
	switch left := login.Ends.Sub(now); {
	case left > warnBefore:
		r.clearReport(aboutLoginExpiry)
	case left > 0:
		r.report(aboutLoginExpiry, md.Format("Your Google login ends on %s.", login.Ends.In(r.Config.Timezone.Location()).Format("Monday at 15:04")),
			errors.New("run `conduit google login` on Conduit's machine before then. "+LastingLogin))
	}
	return time.Minute
}

// LastingLogin is the remedy for a Google login that ends each week.
const LastingLogin = "For one that lasts, first publish your app under Audience in the Google Cloud console, or use an app password with `conduit mail add`"
