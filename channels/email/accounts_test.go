package email

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/calendar/v3"

	"conduit/channels/email/googletest"
	"conduit/channels/email/mailtest"
	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/config"
	"conduit/conduit/store"
)

const second = "second@example.net"

// addAccount puts an account beside the Google login, and has the rig step it.
func (g *rig) addAccount() *mailtest.Servers {
	servers := mailtest.Start(g.T, second)
	g.saveAccount(servers.Account)
	g.Cleanup(g.closeAccounts)
	g.settle()
	return servers
}

func (g *rig) saveAccount(account config.MailAccount) {
	g.must(config.ChangeMailAccounts(g.Paths, func([]config.MailAccount) ([]config.MailAccount, error) { return []config.MailAccount{account}, nil }))
	g.restart()
}

func TestToolsReachEveryAccountAndAReplyLeavesFromItsOwn(t *testing.T) {
	g := newRig(t)
	servers, ctx := g.addAccount(), t.Context()
	tools, calendars := g.service.mailTools(), g.calendarTools()
	g.deliver("at google", "text")
	servers.Store("INBOX", googletest.Plain("older", "text"), time.Now().Add(-time.Hour))
	servers.Deliver(googletest.Plain("newer", "text"))
	search := func(in searchInput, want ...string) (result searchResult) {
		output, err := tools.search(ctx, caller, in)
		g.must(err)
		g.must(json.Unmarshal([]byte(output), &result))
		if !slices.EqualFunc(result.Mails, want, func(m foundMail, want string) bool { return m.Account+" "+m.Subject == want }) {
			t.Fatalf("the search gave %s", output)
		}
		return result
	}
	first := search(searchInput{Limit: 1}, googletest.Owner+" at google", second+" newer")
	search(searchInput{Limit: 1, Page: first.NextPage}, second+" older")
	search(searchInput{Account: " Second@example.net"}, second+" newer", second+" older")
	g.fails("the owner has " + googletest.Owner + ", " + second)(tools.search(ctx, caller, searchInput{Account: "third@example.org"}))
	g.gives(second, googletest.Owner, "STARRED")(tools.labels(ctx, caller, struct{}{}))

	reply := composeInput{To: []string{"a@example.org"}, Subject: "Re: newer", InReplyTo: first.Mails[1].ID}
	g.asks(conduit.AlwaysAsks, second)(tools.checkSend(caller, reply))
	g.gives("Sent.")(g.sendApproved(tools, reply))
	servers.IMAP.SetDown(true)
	g.service.sent.step(ctx, time.Now().Add(fileAfter))
	if failed := search(searchInput{}, googletest.Owner+" at google"); len(failed.Problems) != 1 {
		t.Errorf("an outage gave the problems %q", failed.Problems)
	}
	servers.IMAP.SetDown(false)
	for range 2 {
		g.service.sent.step(ctx, time.Now().Add(fileAfter))
	}
	if out, filed := servers.Outside.Received(), servers.Folder(servers.SentFolder(), "Re: newer"); len(out) != 1 || len(filed) != 1 {
		t.Errorf("%d mails went out, and %d are filed", len(out), len(filed))
	}
	reply.Account = googletest.Owner
	g.fails("has the original")(tools.checkSend(caller, reply))

	g.gives("Added")(calendars.create(ctx, caller, createInput{Title: "Late", Start: "2099-01-12T14:00", End: "2099-01-12T18:00"}))
	early := createInput{Title: "Early", Start: "2099-01-12T08:00", End: "2099-01-12T12:00", Account: second, Calendar: "work"}
	g.asks(conduit.Asks, second, "work")(calendars.checkCreate(caller, early))
	g.gives("Added")(calendars.create(ctx, caller, early))
	g.gives("12:00–14:00")(calendars.free(ctx, caller, freeInput{From: "2099-01-12"}))
	var listing struct{ Events []listedEvent }
	output, err := calendars.list(ctx, caller, listInput{From: "2099-01-12"})
	g.must(err)
	g.must(json.Unmarshal([]byte(output), &listing))
	if len(listing.Events) != 2 || listing.Events[0].Calendar != "Work" {
		t.Fatalf("the listing is %s", output)
	}
	e := listing.Events[0]
	g.gives("Deleted")(calendars.delete(ctx, caller, namedEvent{ID: e.ID, Title: e.Title, Start: e.Start, End: e.End}))
	g.wantSaid()
}

func TestAnEventFromMailIsAddedRemovedAndBroughtBackOverCalDAV(t *testing.T) {
	g := newRig(t)
	servers := g.addAccount()
	arrives := func(verdict, want string) conduittest.Sent {
		servers.Deliver(googletest.Plain("mail", verdict))
		g.settle()
		return g.wantSaid(want)[0]
	}
	has := func(want string) {
		g.Helper()
		g.gives(want)(g.calendarTools().list(t.Context(), caller, listInput{}))
	}
	added := arrives(withEvent(plainVerdict, "Dentist", g.soon(3)+"T14:30"), "Added to your calendar")
	moved := g.tap(arrives(changing(withEvent(plainVerdict, "Dentist", g.soon(4)+"T09:00"), 1, false), "Change in"), "Changed in")
	has(g.soon(4) + "T09:00")
	g.tap(added, "has been changed since")
	removed := g.tap(arrives(changing(plainVerdict, 1, true), "Remove from"), "Removed from")
	has(`"events":[]`)
	g.restart()
	g.tap(removed, "Back in")
	g.tap(moved, "Back in")
	has(g.soon(3) + "T14:30")
	g.tap(added, "Removed from")
	has(`"events":[]`)
}

func TestARevokedPasswordGivesOneNoticeAndANewOneCatchesUp(t *testing.T) {
	g := newRig(t)
	servers := g.addAccount()
	account := servers.Account
	account.Password = "another-made-up-password"
	account.CalDAV.Password = account.Password
	servers.SetPassword(account.Password)
	servers.Deliver(googletest.Plain("meanwhile", urgentVerdict))
	for range 2 {
		g.pass(time.Hour)
		m := &meetings{reporter: g.reporter, before: time.Minute}
		m.step(t.Context(), g.clock)
		m.step(t.Context(), g.clock.Add(time.Hour))
		g.restart()
	}
	g.wantSaid("`conduit mail add " + second + "`")
	g.saveAccount(account)
	g.settle()
	conduittest.Holds(t, g.wantSaid("meanwhile")[0].Body, "Account: `"+second)
	conduittest.Lacks(t, g.Renderer.Redact(account.Password), "made-up")
}

func TestMailFromBetweenAddingAnAccountAndTheFirstPollIsTriaged(t *testing.T) {
	g := newRig(t)
	servers := mailtest.Start(t, second)
	servers.Account.Since = time.Now().Add(-10 * time.Minute)
	servers.Store("INBOX", googletest.Plain("before", urgentVerdict), time.Now().Add(-20*time.Minute))
	servers.Store("INBOX", googletest.Plain("between", urgentVerdict), time.Now().Add(-5*time.Minute))
	g.saveAccount(servers.Account)
	g.settle()
	g.wantSaid("between")
}

// rewrite is a restore that adds headers, encodes others anew, and keeps no keywords.
func rewrite(m *mailtest.Mail) {
	encode := strings.NewReplacer("Subject: waiting", "Subject: =?utf-8?q?waiting?=", "10:00:00 +0100", "09:00:00 +0000")
	m.Raw = "Received: by restore.example.net\r\nX-Restored: yes\r\n" + encode.Replace(m.Raw)
	m.Flags = ""
}

func TestMailThatWaitsThroughARestoreIsTriagedOnce(t *testing.T) {
	const date = "Date: Mon, 4 Jan 2021 10:00:00 +0100"
	for name, c := range map[string]struct {
		age, delay time.Duration
		change     func(*mailtest.Mail)
	}{
		"with new times":            {delay: time.Minute, change: func(*mailtest.Mail) {}},
		"with new headers":          {change: rewrite},
		"with both":                 {delay: time.Minute, change: rewrite},
		"after it has waited hours": {age: 3 * time.Hour, change: rewrite},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t)
			servers := g.addAccount()
			g.pass(time.Minute)
			arrived := g.clock.Add(-c.age)
			servers.Store("INBOX", googletest.Plain("done", urgentVerdict, date), arrived)
			g.settle()
			g.wantSaid("done")
			servers.Store("INBOX", googletest.Plain("waiting", urgentVerdict, date), arrived)
			g.must(g.poll(t.Context()))

			servers.Restore(arrived.Add(c.delay), c.change)
			g.restart()
			g.settle()
			g.wantSaid("waiting")
			conduittest.Holds(t, servers.Folder("INBOX", "waiting")[0].Flags, "conduit/work")
		})
	}
}

func TestWaitingMailThatARestoreLosesIsReportedOnce(t *testing.T) {
	g := newRig(t)
	servers := g.addAccount()
	arrived := g.clock.Add(-3 * time.Hour)
	// The next poll is not due, so triage meets the loss before it has heard of the restore.
	lose := func(how func()) {
		for range 2 {
			servers.Store("INBOX", googletest.Plain(store.NewID(), urgentVerdict), arrived) // It has no Date.
		}
		g.must(g.poll(t.Context()))
		how()
		g.clock = g.clock.Add(time.Second)
		for g.waiting() {
			g.clock = g.clock.Add(g.step(t.Context()))
		}
	}
	for range 2 {
		lose(func() { servers.Restore(arrived, rewrite) })
		g.wantSaid("can no longer be found")
		g.pass(time.Minute)
	}
	lose(servers.Empty)
	g.wantSaid()
}

func TestOnGmailMailThatIsMovedBackIsNotTriagedAgainHoweverLittleIsKept(t *testing.T) {
	g := newRig(t)
	servers := mailtest.StartInMemory(t, second, mailtest.Quirks{Gmail: true})
	g.saveAccount(servers.Account)
	t.Cleanup(g.closeAccounts)
	g.settle()
	servers.Deliver(googletest.Plain("unread", urgentVerdict))
	g.settle()
	g.wantSaid("unread")
	found, _, err := g.account.mailbox.Search(t.Context(), "in:inbox", 1, "")
	g.must(err)
	pruneAfter := func(days int) {
		g.clock = g.clock.AddDate(0, 0, days)
		g.settle()
		g.must(g.DB.Update(func(tx *store.Tx) error { return g.service.prune(tx, g.clock.AddDate(0, 0, -3)) }))
	}

	pruneAfter(29)
	if m, err := g.DB.Mail(found[0].ID); err == nil {
		t.Errorf("its words are still kept: %+v", m)
	}
	servers.Move("unread", "INBOX", "Later")
	servers.Move("unread", "Later", "INBOX")
	g.settle()
	g.wantSaid()

	pruneAfter(2)
	if keys, err := g.DB.MailAccounts(); len(keys) > 0 || err != nil {
		t.Errorf("a mail that cannot be listed again is still recorded (%v)", err)
	}
}

func TestUnreadMailThatIsMovedBackAfterItsRowIsPrunedIsNotTriagedAgain(t *testing.T) {
	g := newRig(t, "label_prefix = 'My mail'")
	servers := g.addAccount()
	servers.Store("INBOX", googletest.Plain("late", urgentVerdict), time.Now().AddDate(0, 0, -5))
	g.settle()
	g.wantSaid("late")
	g.must(g.DB.Update(func(tx *store.Tx) error { return tx.ForgetMails(g.account.key, g.clock.Add(time.Hour)) }))
	servers.Move("late", "INBOX", "Later")
	servers.Move("late", "Later", "INBOX")
	g.settle()
	g.wantSaid()
}

// The shell that added the account may trust a certificate that the daemon does not.
func TestACertificateThatWasNeverTrustedIsReportedAtOnce(t *testing.T) {
	g := newRig(t)
	account := mailtest.Start(t, second).Account
	account.Authority = ""
	g.saveAccount(account)
	g.pass(time.Minute)
	g.wantSaid("`conduit mail add " + second + " --ca-file FILE`")
}

func TestAMailboxThatHasBothKindsOfLoginIsOpenedOnce(t *testing.T) {
	g := newRig(t)
	g.saveAccount(config.MailAccount{Address: strings.ToUpper(googletest.Owner)})
	if all := g.service.accounts.list(); len(all) != 1 || all[0].google == nil {
		t.Errorf("%d accounts are open", len(all))
	}
}

func TestMailFromTheTimeOfAGoogleLoginIsNotTriagedAgainAfterItsLogout(t *testing.T) {
	g := newRig(t)
	servers := mailtest.Start(t, googletest.Owner)
	servers.Account.Since = time.Now().Add(-2 * time.Hour)
	g.must(os.Remove(g.Paths.GoogleLogin()))
	g.saveAccount(servers.Account)
	g.settle()

	g.fake.LogIn(g.Paths.GoogleLogin())
	g.restart()
	g.settle()
	g.deliver("during", urgentVerdict)
	servers.Store("INBOX", googletest.Plain("during", urgentVerdict), g.clock)
	g.pass(time.Minute)
	g.wantSaid("during")

	g.must(os.Remove(g.Paths.GoogleLogin()))
	g.restart()
	g.settle()
	servers.Store("INBOX", googletest.Plain("afterwards", urgentVerdict), g.clock)
	g.settle()
	g.wantSaid("afterwards")
}

func TestEachMeetingGetsOneReminderUnlessItIsOff(t *testing.T) {
	g := newRig(t)
	start := time.Date(2099, 1, 12, 9, 0, 0, 0, time.UTC)
	add := func(title string, after time.Duration, attendees ...*calendar.EventAttendee) string {
		at := &calendar.EventDateTime{DateTime: start.Add(after).Format(time.RFC3339)}
		return g.fake.AddEvent(calendar.Event{Summary: title, Location: "Room 1", Start: at, End: at, Attendees: attendees})
	}
	add("See example.org", 22*time.Minute)
	add("Declined", 22*time.Minute, &calendar.EventAttendee{Self: true, ResponseStatus: "declined"})
	calledOff := add("Called off", 24*time.Minute)
	g.fake.AddEvent(calendar.Event{Summary: "Holiday", Start: &calendar.EventDateTime{Date: "2099-01-12"}, End: &calendar.EventDateTime{Date: "2099-01-13"}})
	now := start
	until := func(minutes time.Duration, want ...string) {
		t.Helper()
		m := &meetings{reporter: g.reporter, reminders: reminders{g}, before: 10 * time.Minute} // as after a restart
		for g.reminded = nil; !now.After(start.Add(minutes * time.Minute)); {
			now = now.Add(m.step(t.Context(), now))
		}
		if !slices.Equal(g.reminded, want) {
			t.Errorf("by minute %d the reminders were %q, want %q", minutes, g.reminded, want)
		}
	}
	until(11)
	until(12, "See example[.]org, at 10:22, Room 1")
	g.fake.EditEvent(calledOff, func(e *calendar.Event) { e.Status = "cancelled" })
	until(30)
	for range maxReminders + 3 {
		add("Spam", 50*time.Minute)
	}
	until(60, append(slices.Repeat([]string{"Spam, at 10:50, Room 1"}, maxReminders), "Also soon in your calendar: 3 more events")...)
	g.fake.FailNext("events.list", 1000, googletest.Fault{Status: 502})
	until(180)
	g.wantSaid("no reminders of meetings")
}
