package email

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/channels/email/googletest"
	"conduit/conduit/claude"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
)

const (
	untouched   = "INBOX UNREAD"
	filedPlain  = "Conduit/FYI Conduit/Shopping INBOX UNREAD"
	filedUrgent = "Conduit/Actionable Conduit/Time-Sensitive Conduit/Work INBOX UNREAD"
)

func TestTriageStartsFromNowAndAStaleCursorLosesAndRepeatsNothing(t *testing.T) {
	g := newRig(t)
	g.must(g.DB.Update(func(tx *store.Tx) error { return forgetCursor(tx, googleKey) }))
	old := g.deliver("old", urgentVerdict)
	g.clock = g.clock.Add(time.Minute)
	g.settle()
	g.deliver("first", urgentVerdict)
	g.settle()
	g.wantSaid("first")

	g.fake.SetPageSize(1)
	g.clock = g.clock.AddDate(0, 2, 0)
	g.must(g.DB.Update(func(tx *store.Tx) error { return g.service.prune(tx, g.clock) }))
	g.deliver("second", urgentVerdict)
	g.deliver("third", urgentVerdict)
	g.fake.ExpireHistory()
	g.settle()
	g.deliver("fourth", urgentVerdict)
	g.settle()
	g.wantSaid("second", "third", "fourth")
	g.wantLabels(old, untouched)

	g.clock = g.clock.AddDate(0, 0, 31)
	g.settle()
	g.must(g.DB.Update(func(tx *store.Tx) error { return g.service.prune(tx, g.clock) }))
	if keys, err := g.DB.MailAccounts(); len(keys) > 0 || err != nil {
		t.Error("a mail out of any resync's reach was not pruned")
	}
}

func TestAFailureBetweenPagesLosesNothing(t *testing.T) {
	g := newRig(t)
	g.fake.SetPageSize(2)
	for i := range 7 {
		g.deliver(fmt.Sprint("mail ", i), plainVerdict)
	}
	pages := 0
	g.fake.Fail(func(call string) *googletest.Fault {
		pages++
		if call == "history.list" && pages == 2 {
			return &googletest.Fault{Status: http.StatusServiceUnavailable}
		}
		return nil
	})
	g.settle()
	if g.asked != 7 || len(g.fake.Labelled("Conduit/Shopping")) != 7 {
		t.Errorf("of 7 mails, %d were judged and %d labelled", g.asked, len(g.fake.Labelled("Conduit/Shopping")))
	}
}

func TestMailThatIsNotInTheInboxGivesNoAlert(t *testing.T) {
	g := newRig(t)
	sent := g.fake.Store(googletest.Mail{Raw: googletest.Plain("sent", urgentVerdict), Labels: []string{"SENT"}})
	deleted, spam, archived := g.deliver("deleted", urgentVerdict), g.deliver("spam", urgentVerdict), g.deliver("archived", urgentVerdict)
	g.deliver("kept", urgentVerdict)
	g.fake.Delete(deleted)
	g.fake.Move(spam, "SPAM")
	g.fake.Move(archived)
	g.settle()
	g.wantSaid("kept")
	g.wantLabels(sent, "SENT")
	g.wantLabels(spam, "SPAM")
	g.wantLabels(archived, "Conduit/Actionable Conduit/Time-Sensitive Conduit/Work")
}

// Each round ends the daemon at a later call on Google, which takes effect but is never answered.
func TestAnEndAtAnyCallGivesOneLabelOneEventAndOneAlert(t *testing.T) {
	g := newRig(t)
	for round, interrupted := 1, true; interrupted; round++ {
		g.settings.LabelPrefix = fmt.Sprint("Round", round) // so that labels are made each time
		g.Config.Mail.LabelPrefix = g.settings.LabelPrefix
		id := g.deliver("visit", withEvent(urgentVerdict, "Visit", g.soon(round+1)+"T10:00"))
		ctx, end := context.WithCancel(t.Context())
		calls := 0
		g.fake.Fail(func(string) *googletest.Fault {
			calls++
			if calls != round {
				return nil
			}
			end()
			return &googletest.Fault{Late: true}
		})
		for g.pollAt = (time.Time{}); ctx.Err() == nil && g.step(ctx) == 0; {
		}
		g.fake.Fail(nil)
		interrupted = ctx.Err() != nil
		end()
		g.restart()
		g.settle()
		g.wantSaid("Mail from", "Added to your calendar")
		g.wantLabels(id, "INBOX "+strings.ReplaceAll("P/Actionable P/Time-Sensitive P/Work", "P/", g.settings.LabelPrefix+"/")+" UNREAD")
		if events := g.fake.Events(); len(events) != round || g.asked != round {
			t.Fatalf("after %d mails there are %d events and %d judgements", round, len(events), g.asked)
		}
	}
}

func TestAMailThatKillsTheDaemonIsGivenUpOn(t *testing.T) {
	g := newRig(t)
	id := g.deliver("poison", plainVerdict)
	for range maxAttempts {
		g.ask = func(context.Context, claude.OneShot) (json.RawMessage, error) { panic("killed") }
		func() {
			defer func() { _ = recover() }()
			g.settle()
		}()
		g.restart()
	}
	g.settle()
	g.wantSaid("could not be triaged")
	g.wantLabels(id, "Conduit/Unclassified INBOX UNREAD")
}

func TestThrottlingIsObeyedAndCountsAgainstNoMail(t *testing.T) {
	g := newRig(t)
	for _, call := range []string{"history.list", "messages.get", "messages.modify"} {
		for _, fault := range []googletest.Fault{{Status: 429, RetryAfter: 120}, {Status: 403, Reason: "userRateLimitExceeded", RetryAfter: 120}} {
			id := g.deliver("mail", plainVerdict)
			g.fake.FailNext(call, maxFaults+2, fault)
			before := g.fake.Calls(call)
			g.pass(time.Second)
			g.clock = g.clock.Add(-time.Second)
			g.pass(time.Millisecond)
			if g.fake.Calls(call) != before+1 {
				t.Errorf("%s was called again within Retry-After", call)
			}
			g.settle()
			g.wantLabels(id, filedPlain)
		}
	}
	g.wantSaid()
}

func TestOneMailThatGoogleCannotServeHoldsUpNoOther(t *testing.T) {
	g := newRig(t)
	bad := g.deliver("bad", plainVerdict)
	g.fake.Break(bad)
	for range 5 {
		good := g.deliver("good", plainVerdict)
		g.pass(time.Second)
		g.wantLabels(good, filedPlain)
		g.pass(reportAfter / 2)
	}
	g.settle()
	g.wantLabels(bad, "Conduit/Unclassified INBOX UNREAD")
	g.wantSaid("could not be triaged")
}

func TestABacklogIsWorkedOffAtItsRateWithOneDigest(t *testing.T) {
	g := newRig(t, "poll_every = '1h'")
	for i := range 1000 {
		switch {
		case i%50 == 0:
			g.deliver(fmt.Sprint("urgent ", i), urgentVerdict)
		case i%50 == 1:
			g.deliver("booking", withEvent(plainVerdict, fmt.Sprint("Booking ", i), g.soon(2+i/50)+"T09:00"))
		case i < 100:
			g.deliver("receipt", plainVerdict)
		default: // which keeps the test short
			g.fake.Delete(g.deliver("deleted", plainVerdict))
		}
	}
	g.pass(2 * time.Minute)
	if g.asked < 2*20 || g.asked > 2*20+burst {
		t.Errorf("%d mails were judged in two minutes", g.asked)
	}
	g.restart()
	g.deliver("fresh", urgentVerdict)
	g.pass(time.Minute)
	g.wantSaid("fresh")
	g.settle()
	digest := g.wantSaid("Caught up on 1000 mails: 116 Shopping, 20 Work, 864 deleted or spam")[0]
	if !strings.Contains(digest.Body, "urgent 0") || !strings.Contains(digest.Body, "And 5 more") || g.asked != 137 || len(g.fake.Events()) != 20 {
		t.Errorf("%d judgements, %d events, and the digest %s", g.asked, len(g.fake.Events()), digest.Body)
	}
	buttons := slices.Concat(digest.Buttons...)
	for button, left := range []int{19, 0} {
		g.press(buttons[button*(len(buttons)-1)])
		g.settle()
		if len(g.fake.Events()) != left {
			t.Errorf("%d events are left, want %d", len(g.fake.Events()), left)
		}
	}
	g.wantSaid()
}

func TestARevokedGrantGivesOneNoticeAndANewLoginCatchesUp(t *testing.T) {
	g := newRig(t)
	g.fake.ExpireAccess()
	g.settle()
	for range 2 {
		g.fake.Revoke()
		g.deliver("meanwhile", urgentVerdict)
		tokens := g.fake.Calls("token")
		g.pass(10 * time.Minute)
		if g.fake.Calls("token") != tokens+1 {
			t.Error("a dead grant was tried again and again")
		}
		g.restart()
		g.pass(10 * time.Minute)
		g.wantSaid("`conduit google login`")
		g.fake.LogIn(g.Paths.GoogleLogin())
		g.settle()
		g.wantSaid("meanwhile")
	}
	g.must(os.Remove(g.Paths.GoogleLogin()))
	calls := g.fake.Calls("")
	g.pass(2 * reportAfter)
	if g.fake.Calls("") != calls {
		t.Error("Google was called after a logout")
	}
	g.wantSaid()
}

func TestOnlyALongOutageIsReported(t *testing.T) {
	g := newRig(t)
	g.fake.Fail(func(string) *googletest.Fault { return &googletest.Fault{Status: http.StatusBadGateway} })
	id := g.deliver("mail", plainVerdict)
	g.pass(reportAfter / 2)
	g.wantSaid()
	g.pass(3 * reportAfter)
	g.wantSaid("Google answered 502")
	g.fake.Fail(nil)
	g.settle()
	g.wantLabels(id, filedPlain)
}

func TestOneRefusalDoesNotLeaveAMailUnclassified(t *testing.T) {
	g := newRig(t)
	g.fake.FailNext("messages.get", maxAttempts-1, googletest.Fault{Status: http.StatusBadRequest, Reason: "failedPrecondition"})
	g.wantLabels(g.deliverSettled(plainVerdict), filedPlain)
	g.wantSaid()
}

func TestTheNoticeOfAMalformedMailNamesIt(t *testing.T) {
	g := newRig(t)
	id := g.deliver("the broken one", "no parts", "Content-Type: multipart/mixed; boundary=b")
	g.settle()
	g.wantLabels(id, "Conduit/Unclassified INBOX UNREAD")
	g.wantSaid("the broken one")
}

func TestAShortUsageLimitIsTriedHourlyInSilence(t *testing.T) {
	g := newRig(t, "poll_every = '1h'")
	answer, resets, tries := g.ask, g.clock.Add(5*time.Hour), 0
	g.ask = func(context.Context, claude.OneShot) (json.RawMessage, error) {
		tries++
		return nil, &claude.UnusableError{Kind: claude.FailedLimit, Until: resets}
	}
	id := g.deliver("mail", plainVerdict)
	g.pass(time.Second)
	g.clock = g.clock.Add(reportAfter / 2)
	g.pass(time.Second)
	g.clock, g.ask = g.clock.Add(reportAfter/2), answer
	g.pass(time.Second)
	if tries != 1 {
		t.Errorf("it was tried %d times within the hour", tries)
	}
	g.wantLabels(id, filedPlain)
	g.wantSaid()
}

func TestAProblemFromBeforePairingIsReportedAfterIt(t *testing.T) {
	g := newUnpairedRig(t, claudetest.Subscription)
	g.fake.Revoke()
	g.pass(time.Second)
	g.Outbox.SetHome(home)
	g.pass(time.Second)
	g.wantSaid("`conduit google login`")
}

func TestAnOutageOfClaudeGivesOneNoticeAndCostsNoMailItsLabel(t *testing.T) {
	g := newRig(t, "poll_every = '1h'")
	answer := g.ask
	for _, failure := range []error{&claude.UnusableError{Kind: claude.FailedServer, Detail: "Overloaded"}, context.DeadlineExceeded} {
		g.ask = func(context.Context, claude.OneShot) (json.RawMessage, error) { return nil, failure }
		g.deliver("first", urgentVerdict)
		g.deliver("second", urgentVerdict)
		g.pass(reportAfter / 2)
		g.wantSaid()
		g.pass(3 * reportAfter)
		g.wantSaid("New mail waits")
		g.ask = answer
		g.settle()
		g.wantSaid("first", "second")
	}
}

func TestOneMailThatClaudeFailsOnHoldsUpNoOther(t *testing.T) {
	g := newRig(t, "poll_every = '1h'")
	answer := g.ask
	for _, failure := range []error{&claude.UnusableError{Kind: claude.FailedServer}, errors.New("refused")} {
		g.ask = func(ctx context.Context, q claude.OneShot) (json.RawMessage, error) {
			if strings.Contains(q.Input, "poison") {
				return nil, failure
			}
			return answer(ctx, q)
		}
		bad, good := g.deliver("poison", plainVerdict), g.deliver("good", plainVerdict)
		g.pass(time.Second)
		g.wantLabels(good, filedPlain)
		g.settle()
		g.wantLabels(bad, "Conduit/Unclassified INBOX UNREAD")
		g.wantSaid("could not be triaged")
	}
}

func TestGmailServingNoMailGivesOneNoticeAndCostsNoMailItsLabel(t *testing.T) {
	g := newRig(t, "poll_every = '1h'")
	g.fake.FailNext("messages.get", 1000, googletest.Fault{Status: http.StatusInternalServerError})
	first, second := g.deliver("first", plainVerdict), g.deliver("second", plainVerdict)
	g.pass(5 * time.Hour)
	g.wantSaid("New mail waits")
	g.fake.Fail(nil)
	g.settle()
	g.wantLabels(first, filedPlain)
	g.wantLabels(second, filedPlain)
}
