package imapbox

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"

	"conduit/channels/email/backend"
	"conduit/channels/email/googletest"
	"conduit/channels/email/letter"
	"conduit/channels/email/mailtest"
	"conduit/conduit/conduittest"
	"conduit/conduit/config"
)

type rig struct {
	*testing.T
	*Mailbox
	servers *mailtest.Servers
	cursor  backend.Cursor
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return rigOn(t, mailtest.Start(t, googletest.Owner))
}

func rigOn(t *testing.T, servers *mailtest.Servers) *rig {
	g := &rig{T: t, servers: servers, cursor: backend.Cursor{Began: time.Now().AddDate(0, 0, -7)}}
	g.restart(servers.Account)
	g.poll()
	return g
}

func (g *rig) restart(account config.MailAccount) {
	g.Mailbox = New(account)
	g.Cleanup(g.Close)
}

func (g *rig) must(err error) {
	g.Helper()
	conduittest.Must(g.T, err)
}

func (g *rig) poll() (ids []string) {
	g.Helper()
	next, err := g.Arrivals(g.Context(), g.cursor, func(more []string) error {
		ids = append(ids, more...)
		return nil
	})
	g.must(err)
	g.cursor, g.cursor.Synced = next, time.Now()
	return ids
}

func (g *rig) deliver(subject string, headers ...string) string {
	g.Helper()
	g.servers.Deliver(googletest.Plain(subject, "text", headers...))
	ids := g.poll()
	if len(ids) != 1 {
		g.Fatalf("one mail arrived as %q", ids)
	}
	return ids[0]
}

func (g *rig) wantIn(folder, text string, count int) []mailtest.Mail {
	g.Helper()
	mails := g.servers.Folder(folder, text)
	if len(mails) != count {
		g.Fatalf("%s has %d mails with %q, want %d", folder, len(mails), text, count)
	}
	return mails
}

// watch counts the wakings, once the first has come.
func (g *rig) watch() *atomic.Int32 {
	var wakings atomic.Int32
	ctx, stop := context.WithCancel(g.Context())
	var watching sync.WaitGroup
	watching.Go(func() { g.Watch(ctx, func() { wakings.Add(1) }) })
	g.Cleanup(func() {
		stop()
		watching.Wait()
	})
	conduittest.Until(g.T, "the watch to begin", func() bool { return wakings.Load() > 0 })
	return &wakings
}

func TestIdleReportsNewMailAndComesBackAfterAnOutage(t *testing.T) {
	g := newRig(t)
	wakings := g.watch()
	wakes := func(what string, cause func()) {
		before := wakings.Load()
		cause()
		conduittest.Until(t, what, func() bool { return wakings.Load() > before })
	}
	wakes("word of a mail", func() { g.deliver("first") })
	g.servers.IMAP.SetDown(true)
	g.servers.Deliver(googletest.Plain("meanwhile", "text"))
	if _, err := g.Arrivals(t.Context(), g.cursor, nil); backend.KindOf(err) != backend.Unavailable {
		t.Errorf("an outage gave %v", err)
	}
	wakes("the reconnection", func() { g.servers.IMAP.SetDown(false) })
	if ids := g.poll(); len(ids) != 1 {
		t.Errorf("after the outage %q arrived", ids)
	}
	wakes("word of a later mail", func() { g.deliver("later") })
}

func TestAFullMailboxCostsNoMoreToWatchThanAnEmptyOne(t *testing.T) {
	t.Parallel()
	cost := func(held int) int64 {
		servers := mailtest.Start(t, googletest.Owner)
		servers.Fill(held)
		g := rigOn(t, servers)
		g.watch()
		g.poll()
		id := g.deliver("new")
		g.restart(servers.Account)
		_, err := g.Read(t.Context(), id, func(io.Reader) {})
		g.must(errors.Join(err, g.Relabel(t.Context(), id, []string{"Work"}, nil)))
		return servers.IMAP.Bytes()
	}
	empty, full := cost(0), cost(100_000)
	t.Logf("an empty mailbox took %d bytes, and a full one %d", empty, full)
	if full > empty+empty/10 { // its numbers are longer
		t.Error("the full one took more")
	}
}

func TestARestoreThatRedatesEveryMailTriagesNoneAgain(t *testing.T) {
	g := newRig(t)
	received := func(at time.Time) string { return "Received: by mx.example.com;\r\n " + at.Format(time.RFC1123Z) }
	recent := received(time.Now())
	g.servers.Store(backend.Inbox, googletest.Plain("recent", "text", recent), time.Now().Add(-time.Minute))
	g.poll()
	g.servers.Move("recent", backend.Inbox, "Lost")
	g.servers.Deliver(googletest.Plain("recent", "text", recent))
	g.servers.Deliver(googletest.Plain("ancient", "text", received(time.Now().AddDate(-2, 0, 0))))
	g.servers.Renumber()
	g.deliver("new", recent)
}

func TestARedatedMailIsLookedForOnlyAmongTheLastMails(t *testing.T) {
	t.Parallel()
	g := rigOn(t, mailtest.StartInMemory(t, googletest.Owner, mailtest.Quirks{}))
	g.servers.Store(backend.Inbox, googletest.Plain("sought", "text"), time.Now().AddDate(-2, 0, 0))
	found, _, err := g.Search(t.Context(), "sought", 1, "")
	g.must(err)
	g.servers.Restore(time.Now(), func(*mailtest.Mail) {})
	readAfter := func(more int) error {
		g.servers.Fill(more)
		g.restart(g.servers.Account)
		_, err := g.Read(t.Context(), found[0].ID, func(io.Reader) {})
		return err
	}
	g.must(readAfter(1999))
	if err := readAfter(1); backend.KindOf(err) != backend.Gone {
		t.Errorf("behind 2,000 mails, it gave %v", err)
	}
}

func TestMailsThatShareAMessageIDAreToldApart(t *testing.T) {
	g := newRig(t)
	const date = "Date: Mon, 4 Jan 2021 10:00:00 +0100"
	arrived := time.Now()
	for _, raw := range []string{
		googletest.Plain("one", "text", date), googletest.Plain("another", "text", date),
		googletest.Plain("one", "text", "Date: Mon, 4 Jan 2021 10:00:01 +0100"),
		googletest.Plain("=?koi8-r?q?one?=", "text", date), googletest.Plain("=?koi8-r?q?another?=", "text", date),
		googletest.Plain("undated", "text"), googletest.Plain("undated", "longer text"),
	} {
		g.servers.Store(backend.Inbox, raw, arrived)
	}
	if ids := slices.Compact(slices.Sorted(slices.Values(g.poll()))); len(ids) != 7 {
		t.Errorf("7 mails have the ids %q", ids)
	}
}

func TestOldMailThatIsMovedBackIsNotNewButLateMailIs(t *testing.T) {
	g := newRig(t)
	g.servers.Store(backend.Inbox, googletest.Plain("moved back", "text"), time.Now().AddDate(0, 0, -3), imap.FlagSeen)
	g.servers.Store(backend.Inbox, googletest.Plain("imported", "text"), time.Now().AddDate(0, -2, 0))
	g.deliver("dated long ago", "Date: Mon, 1 Jan 2001 00:00:00 +0000")
	g.cursor.Synced = time.Now().AddDate(0, 0, -5)
	g.servers.Store(backend.Inbox, googletest.Plain("during a long outage", "text"), time.Now().AddDate(0, 0, -4))
	if ids := g.poll(); len(ids) != 1 {
		t.Errorf("after a long outage %q arrived", ids)
	}
}

func TestMailThatArrivesUnderAnOldDateIsNew(t *testing.T) {
	g := newRig(t)
	g.servers.Store(backend.Inbox, googletest.Plain("fetched from elsewhere", "text"), time.Now().AddDate(0, 0, -10))
	if ids := g.poll(); len(ids) != 1 {
		t.Errorf("an unread mail from ten days ago arrived as %q", ids)
	}
	received := "Received: by mx.example.com; " + time.Now().Format(time.RFC1123Z)
	g.servers.Store(backend.Inbox, googletest.Plain("dated by its sender", "text", received), time.Now().AddDate(-2, 0, 0))
	if ids := g.poll(); len(ids) != 1 {
		t.Errorf("a mail that the server has just received arrived as %q", ids)
	}
}

func TestAMailIsFoundWhereTheOwnerHasPutIt(t *testing.T) {
	g := newRig(t)
	id := g.deliver("filed")
	g.servers.Move("filed", backend.Inbox, "Bücher")
	g.restart(g.servers.Account)
	place, err := g.Read(t.Context(), id, func(io.Reader) {})
	g.must(errors.Join(err, g.Relabel(t.Context(), id, []string{"To read"}, []string{backend.Inbox})))
	if m := g.wantIn("Bücher", "filed", 1)[0]; place.InInbox || !strings.Contains(m.Flags, "to_read") || strings.Contains(m.Flags, `\seen`) {
		t.Errorf("it is at %+v, with the flags %s", place, m.Flags)
	}
	for _, label := range []string{`\Deleted`, "a) (b", "Büro", "a\r\nb"} {
		if err := g.Relabel(t.Context(), id, []string{label}, nil); backend.KindOf(err) != backend.Refused {
			t.Errorf("the label %q gave %v", label, err)
		}
	}
}

func TestArchivingWorksWithoutMove(t *testing.T) {
	t.Parallel()
	g := rigOn(t, mailtest.StartInMemory(t, googletest.Owner, mailtest.Quirks{NoMove: true}))
	g.deliver("stays")
	g.must(g.Relabel(t.Context(), g.deliver("goes"), nil, []string{backend.Inbox}))
	g.wantIn("Archive", "goes", 1)
	g.wantIn(backend.Inbox, "Subject:", 1)
}

func TestOnGmailALabelIsAFolderAndNothingIsFiledTwice(t *testing.T) {
	t.Parallel()
	g := rigOn(t, mailtest.StartInMemory(t, googletest.Owner, mailtest.Quirks{Gmail: true}))
	id := g.deliver("labelled")
	g.must(g.Relabel(t.Context(), id, []string{"Conduit/Büro"}, nil))
	g.wantIn("Conduit/Büro", "labelled", 1)
	g.must(g.Relabel(t.Context(), id, nil, []string{"conduit/büro"}))
	g.wantIn("Conduit/Büro", "labelled", 0)
	g.wantIn(backend.Inbox, "labelled", 1)
	g.must(g.Relabel(t.Context(), id, nil, []string{backend.Inbox}))
	g.wantIn(backend.Inbox, "labelled", 0)
	sent, err := g.Send(t.Context(), letter.Outgoing{To: []string{"a@example.org"}, Subject: "out"}, id)
	g.must(errors.Join(err, g.FileSent(t.Context(), sent.Copy)))
	g.wantIn("Sent", "out", 0)
}

func TestSearchTakesGmailsSyntaxOrSaysWhatItKnows(t *testing.T) {
	g := newRig(t)
	g.servers.Store(backend.Inbox, googletest.Plain("ancient", "two words"), time.Date(2020, 3, 9, 12, 0, 0, 0, time.UTC))
	g.must(g.Relabel(t.Context(), g.deliver("tagged", "From: ann@example.net"), []string{"Work", backend.Starred}, []string{backend.Unread, backend.Inbox}))
	for query, want := range map[string]string{
		"newer_than:7d": "tagged", "older_than:1y": "ancient", "after:2020/3/8 before:2020-03-11": "ancient", `“two words”`: "ancient", `"words two"`: "",
		"-from:ann": "ancient", "from:ann OR subject:ancient": "tagged ancient", "label:Work": "tagged", "IS:Starred is:read": "tagged",
		"in:inbox": "ancient", "in:archive": "tagged", "in:spam": "", "has:attachment": "", "Grüße": "", "a\r\nA1 LOGOUT": "",
	} {
		found, _, err := g.Search(t.Context(), query, 10, "")
		var subjects []string
		for _, m := range found {
			subjects = append(subjects, m.Subject)
		}
		if got := strings.Join(subjects, " "); err != nil || got != want {
			t.Errorf("%q found %q (%v), want %q", query, got, err, want)
		}
	}
	for _, query := range []string{"category:promotions", "from:(a OR b)", "after:yesterday", "-in:inbox", "OR a"} {
		if _, _, err := g.Search(t.Context(), query, 10, ""); err == nil || !strings.Contains(err.Error(), "newer_than:7d") {
			t.Errorf("%q gave %v", query, err)
		}
	}
}

func TestOnlyTheFiledCopyShowsTheBccAndOneBadRecipientStopsAll(t *testing.T) {
	g := newRig(t)
	mail := letter.Outgoing{To: []string{"a@example.org"}, Bcc: []string{"hidden@example.org"}, Subject: "out"}
	sent, err := g.Send(t.Context(), mail, "")
	g.must(errors.Join(err, g.FileSent(t.Context(), sent.Copy)))
	if filed := g.wantIn(g.servers.SentFolder(), "Bcc: hidden@example.org", 1)[0]; !strings.Contains(filed.Flags, `\seen`) {
		t.Errorf("the copy has the flags %s", filed.Flags)
	}
	mail.Cc = []string{"nobody@example.org"}
	if _, err := g.Send(t.Context(), mail, ""); backend.KindOf(err) != backend.Refused || !strings.Contains(err.Error(), "nobody@example.org") {
		t.Errorf("a bad recipient gave %v", err)
	}
	out := g.servers.Outside.Received()
	if len(out) != 1 || out[0].From != googletest.Owner || !slices.Equal(out[0].To, []string{"a@example.org", "hidden@example.org"}) {
		t.Fatalf("what went out is %+v", out)
	}
	conduittest.Holds(t, out[0].Raw, "From: "+googletest.Owner, "Date: ", "Message-ID: <")
	conduittest.Lacks(t, out[0].Raw, "hidden")
}

func TestOnlyALostAnswerToTheLastLineIsUncertain(t *testing.T) {
	g := newRig(t)
	mail := letter.Outgoing{To: []string{"a@example.org"}}
	g.servers.Outside.Hold()
	failed := make(chan error)
	go func() {
		_, err := g.Send(t.Context(), mail, "")
		failed <- err
	}()
	conduittest.Until(t, "the mail to go out", func() bool { return len(g.servers.Outside.Received()) == 1 })
	g.servers.SMTP.SetDown(true)
	if err := <-failed; backend.KindOf(err) != backend.Uncertain {
		t.Errorf("a lost answer gave %v", err)
	}
	if _, err := g.Send(t.Context(), mail, ""); backend.KindOf(err) != backend.Unavailable {
		t.Errorf("an outage gave %v", err)
	}
}

func TestTLSIsVerifiedInBothItsForms(t *testing.T) {
	g := newRig(t)
	other := g.servers.Account
	other.IMAP, other.SMTP = g.servers.OtherIMAP, g.servers.OtherSMTP
	for _, account := range []config.MailAccount{g.servers.Account, other} {
		g.restart(account)
		g.must(errors.Join(g.Check(t.Context()), g.CheckSubmission(t.Context())))
		account.Authority = ""
		g.restart(account)
		for _, err := range []error{g.Check(t.Context()), g.CheckSubmission(t.Context())} {
			if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok {
				t.Errorf("an unknown certificate gave %v", err)
			}
		}
	}
}

func TestAServerWithoutTLSNeverHearsThePassword(t *testing.T) {
	t.Parallel()
	for greeting, answer := range map[string]string{"* OK [CAPABILITY IMAP4rev1 AUTH=PLAIN] hello": "T1 BAD no TLS here", "220 hello": "250-hello\r\n250 AUTH PLAIN"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		conduittest.Must(t, err)
		defer listener.Close()
		heard := make(chan string)
		go func() {
			conn, _ := listener.Accept()
			defer conn.Close()
			fmt.Fprint(conn, greeting+"\r\n")
			first := make([]byte, 1000)
			n, _ := conn.Read(first)
			fmt.Fprint(conn, answer+"\r\n")
			rest, _ := io.ReadAll(conn)
			heard <- string(first[:n]) + string(rest)
		}()
		server := config.MailServer{Address: listener.Addr().String(), StartTLS: true}
		mailbox := New(config.MailAccount{User: "owner", Password: mailtest.Password, IMAP: server, SMTP: server})
		check := mailbox.Check
		if strings.HasPrefix(greeting, "220") {
			check = mailbox.CheckSubmission
		}
		if err := check(t.Context()); err == nil {
			t.Errorf("it logged in after %q", greeting)
		}
		conduittest.Lacks(t, <-heard, "AUTH", "LOGIN", mailtest.Password)
	}
}

func TestAWrongPasswordIsNotTriedAgainAndAgain(t *testing.T) {
	g := newRig(t)
	account := g.servers.Account
	account.Password = "wrong"
	g.restart(account)
	before := g.servers.IMAP.Accepted()
	for range 5 {
		if err := g.Check(t.Context()); backend.KindOf(err) != backend.LoginRefused {
			t.Fatalf("a wrong password gave %v", err)
		}
	}
	if tries := g.servers.IMAP.Accepted() - before; tries != 1 {
		t.Errorf("it was tried %d times", tries)
	}
}

func TestCloseDoesNotWaitForASilentServer(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	conduittest.Must(t, err)
	defer listener.Close()
	mailbox, failed := New(config.MailAccount{IMAP: config.MailServer{Address: listener.Addr().String()}}), make(chan error, 1)
	go func() { failed <- mailbox.Check(t.Context()) }()
	conn, err := listener.Accept()
	conduittest.Must(t, err)
	defer conn.Close()
	mailbox.Close()
	if err := <-failed; !errors.Is(err, context.Canceled) {
		t.Errorf("the call ended with %v", err)
	}
}
