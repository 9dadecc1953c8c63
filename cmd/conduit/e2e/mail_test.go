package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/channels/email/backend"
	"conduit/channels/email/googletest"
	"conduit/channels/email/mailtest"
	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
)

const mailOwner = "owner@localhost"

// mailRecords serves the SRV records of a domain, which name the servers on loopback.
func (w *world) mailRecords(domain string, servers *mailtest.Servers) (dns string) {
	named := strings.NewReplacer("https://", "", "127.0.0.1", "localhost").Replace
	caldav, _, _ := strings.Cut(named(servers.Account.CalDAV.URL), "/")
	return mailtest.ServeDNS(w.TB, "SRV _imaps._tcp."+domain+" "+named(servers.Account.IMAP.Address),
		"SRV _submission._tcp."+domain+" "+named(servers.Account.SMTP.Address), "SRV _caldavs._tcp."+domain+" "+caldav)
}

func (w *world) certificateOf(servers *mailtest.Servers) string {
	path := filepath.Join(w.root, "ca.pem")
	w.write(path, servers.Account.Authority)
	return path
}

// mailAdd pipes in a password, and gives all that is printed.
func (w *world) mailAdd(status int, password string, args ...string) string {
	w.Helper()
	p := w.spawn(password, append([]string{"mail", "add"}, args...)...)
	got := w.wait(p)
	output := p.stdout.String() + p.stderr.String()
	if got != status || strings.Contains(output, mailtest.Password) {
		w.Fatalf("mail add %v exited with %d: %s", args, got, output)
	}
	return output
}

func TestAMailAccountIsTriedBeforeItIsSaved(t *testing.T) {
	const address = "owner@own.invalid"
	w := newWorld(t)
	servers, saved := mailtest.Start(t, address), filepath.Join(w.state, "mail-accounts.json")
	dns, ca := w.mailRecords("own.invalid", servers), w.certificateOf(servers)
	// Neither port is a usual one, so the form of TLS has to be found out.
	given := []string{" <Owner@Own.invalid> ", "--imap", servers.OtherIMAP.Address, "--smtp", servers.OtherSMTP.Address}
	w.contains(w.mailAdd(1, mailtest.Password, mailtest.Password), "not a mail address")
	w.contains(w.mailAdd(1, mailtest.Password, "a@other.invalid", "--dns", dns), "does not publish", "--imap")
	w.contains(w.mailAdd(1, mailtest.Password, address, "--dns", dns), "name localhost, outside that domain")
	w.contains(w.mailAdd(1, mailtest.Password, given...), "certificate", "--ca-file")
	given = append(given, "--ca-file", ca)
	w.contains(w.mailAdd(1, "", given...), "no password")
	w.contains(w.mailAdd(1, "wrong", given...), "refused the password", "app password")
	w.contains(w.mailAdd(1, mailtest.Password, append(given, "--caldav", "http://dav.invalid")...), "never sent in the clear")
	w.contains(w.mailAdd(1, mailtest.Password+"\nwrong", append(given, "--caldav", servers.Account.CalDAV.URL, "--caldav-user", "other")...), "for the calendar")
	if _, err := os.Stat(saved); err == nil || servers.IMAP.Accepted() > 0 {
		t.Fatal("an account that failed was saved, or a stranger was called")
	}
	w.contains(w.cli("mail", "list"), "no accounts")

	w.contains(w.mailAdd(0, " "+mailtest.Password+" \r\n", given...), "Added "+address, "no calendar", "when Conduit starts")
	w.contains(w.mailAdd(0, mailtest.Password, address, "--caldav", servers.Account.CalDAV.URL, "--calendar", "work"), "Updated", "New events go into Work")
	if info, err := os.Stat(saved); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the password is not kept private: %v, %v", info, err)
	}
	listing := w.cli("mail", "list") + w.cli("mail", "list", "--json")
	if w.contains(listing, address, servers.OtherIMAP.Address); strings.Contains(listing, mailtest.Password) {
		t.Error("the listing shows the password")
	}
	w.withStore(func(*store.DB) error { return nil }) // a backup needs a database
	w.contains(w.cli("backup", filepath.Join(w.root, "backup.tar.gz")), "leaves out your mail accounts")
	w.contains(w.refused("mail", "remove", "other@own.invalid"), "no account")
	w.contains(w.cli("mail", "remove", "OWNER@own.invalid"), "Removed")
	if _, err := os.Stat(saved); err == nil {
		t.Error("the password is still on the disk")
	}

	// The password is in the environment that the daemon gives its children, until it starts again.
	w.env["MAIL_PASSWORD"] = mailtest.Password
	w.start()
	screen := w.onTerminal("mail", "add", address, "--dns", dns, "--ca-file", ca)
	screen.answer("Send your password there? [y/N]", "y\r")
	screen.answer("App password:", mailtest.Password+"\r")
	w.contains(screen.ends(0), "restart Conduit")
}

func TestADayOfAMailAccount(t *testing.T) {
	w := newWorld(t)
	servers := mailtest.Start(t, mailOwner)
	w.env["SSL_CERT_FILE"] = w.certificateOf(servers)
	w.configure("[mail]\npoll_every = '1h'\nremind_before = '10m'") // so only IDLE finds new mail
	mail := func(name string, alert bool, more map[string]any, headers ...string) string {
		verdict := map[string]any{"category": "Work", "alert": alert, "needs_action": alert, "timing": "ordinary", "reason": "About " + name + "."}
		if more != nil {
			verdict["event"] = more
		}
		script := w.model.Script(name, claudetest.Tool("StructuredOutput", verdict))
		return googletest.Plain(name, "My password is "+mailtest.Password+". "+script, append(headers, "From: "+name+"@example.org", "Message-ID: <"+name+"@example.org>")...)
	}
	servers.Store(backend.Inbox, mail("yesterday", true, nil), time.Now().Add(-time.Hour))
	servers.PutEvent("work/standup.ics", "BEGIN:VEVENT\nUID:standup\nSUMMARY:Standup\nDTSTART:"+
		time.Now().UTC().AddDate(0, 0, -3).Add(9*time.Minute).Format("20060102T150405Z")+"\nDURATION:PT15M\nRRULE:FREQ=DAILY\nEND:VEVENT")
	w.start()

	// Two answers, and no restart, lead to the first alert.
	screen := w.onTerminal("mail", "add", "--dns", w.mailRecords("localhost", servers))
	screen.answer("Your mail address:", mailOwner+"\r")
	screen.answer("App password:", mailtest.Password+"\r")
	if shown := screen.ends(0); strings.Contains(shown, mailtest.Password) || !strings.Contains(shown, "nothing more to do") {
		t.Fatalf("the terminal showed %s", shown)
	}
	w.card("Done", "Standup")
	servers.Deliver(mail("lunch", true, map[string]any{"title": "Lunch at the harbour", "start": time.Now().AddDate(0, 0, 3).Format(time.DateOnly) + "T12:30"}))
	alert := w.card("Draft reply", "About lunch.")
	w.card("Undo", "Lunch at the harbour")

	// Claude drafts a reply with a file, which goes out threaded and is filed.
	w.write(filepath.Join(w.work, "menu.txt"), "fish")
	w.phone.Tap(alert, "Draft reply").Toast()
	drafting := w.model.WaitSaw(t, "Draft a reply")
	_, id, _ := strings.Cut(drafting.Latest, "Id: ")
	id = strings.Fields(strings.ReplaceAll(id, `\n`, " "))[0]
	if !drafting.Offers("mcp__conduit__calendar_list") || !strings.Contains(drafting.Latest, "<material-") {
		t.Errorf("Claude was given %+v", drafting)
	}
	send := func(body string) claudetest.Step {
		return claudetest.Tool("mcp__conduit__mail_send", map[string]any{
			"to": []string{"lunch@example.org"}, "subject": "Re: lunch", "body": body, "in_reply_to": id, "attach": []string{"menu.txt"},
		})
	}
	w.press("Archive", "About lunch.")
	w.see("Archived.")
	w.press("Remind me", "About lunch.")
	w.press("In 1 hour", "About lunch.")
	w.see("You get a reminder on")
	w.contains(w.cli("todo"), "The mail from lunch@example")
	w.phone.Say("say yes "+w.model.Script("reply", send("Yes, gladly.")), telegramtest.ReplyTo(alert))
	w.contains(w.press("Allow", "Yes, gladly.").Text, mailOwner, "menu.txt")
	w.answered("reply")

	// The daemon is killed before it has filed that, and while the server keeps quiet about the next.
	servers.Outside.Hold()
	w.ask("doubt", send("One more thing."))
	w.press("Allow", "One more thing.")
	w.until("the second mail to go out", func() bool { return len(servers.Outside.Received()) == 2 })
	w.waitDelivered()
	w.crash()
	servers.Outside.Release()
	servers.Deliver(mail("overnight", true, nil, "Auto-Submitted: auto-generated"))
	servers.Deliver(mail("receipt", false, nil))
	servers.Renumber()
	w.env["MAIL_PASSWORD"] = mailtest.Password
	w.start()
	w.see("It is not known whether")
	w.see("About overnight.")

	// The network goes away, and then the password is revoked.
	servers.IMAP.SetDown(true)
	servers.Deliver(mail("outage", true, nil))
	servers.IMAP.SetDown(false)
	w.see("About outage.")
	w.until("the reply to be filed", func() bool { return len(servers.Folder(servers.SentFolder(), "Yes, gladly.")) > 0 })
	w.contains(w.doctorFinds("")["mail"], mailOwner, "2 calendars work")
	servers.SetPassword("another-made-up-password")
	servers.Deliver(mail("revoked", true, nil))
	w.see("refused the password")
	w.contains(w.doctorFinds("mail")["mail"], "conduit mail add "+mailOwner)
	w.contains(w.mailAdd(0, "another-made-up-password", mailOwner), "Updated", "nothing more to do")
	w.see("About revoked.")
	w.withStore(func(db *store.DB) error {
		w.until("all mail to be filed", func() bool {
			waiting, err := db.OpenMails(servers.Account.Key())
			return err == nil && waiting == 0
		})
		return nil
	})

	for text, count := range map[string]int{
		"About yesterday.": 0, "About lunch.": 1, "About overnight.": 1, "About receipt.": 0, "About outage.": 1, "About revoked.": 1,
		"Standup": 1, "not known whether": 1, "refused the password": 1,
	} {
		if shown := w.shown(text); len(shown) != count {
			t.Errorf("%q was shown %d times, want %d", text, len(shown), count)
		}
	}
	for _, m := range slices.Concat(servers.Folder(backend.Inbox, ""), servers.Folder("Archive", "")) {
		if strings.Contains(m.Flags, `\seen`) || strings.Contains(m.Flags, "conduit/work") == strings.Contains(m.Raw, "yesterday") {
			t.Errorf("this has the flags %s: %s", m.Flags, m.Raw)
		}
	}
	out := servers.Outside.Received()
	if filed := servers.Folder(servers.SentFolder(), ""); len(out) != 2 || len(filed) != 1 || len(servers.Folder(backend.Inbox, "")) != 5 {
		t.Errorf("%d mails went out and %d are filed, or mail was moved", len(out), len(filed))
	}
	w.contains(out[0].Raw, "In-Reply-To: <lunch@example.org>", "filename=menu.txt")
	if _, saw := w.model.Saw(mailtest.Password); saw || strings.Contains(w.output.String()+w.phone.Transcript(), mailtest.Password) {
		t.Error("the password has leaked")
	}
	w.contains(w.cli("mail", "remove", mailOwner), "Removed")
	w.phone.Say("/mail")
	w.see("Mail is not set up")
}
