package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"conduit/channels/email"
	"conduit/channels/email/googletest"
	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

// withFakeGoogle points every Google client of the program at a stand-in.
func (w *world) withFakeGoogle() *googletest.Server {
	fake := googletest.New(w.TB)
	w.env["CONDUIT_GOOGLE_URL"] = fake.URL
	w.Cleanup(func() {
		if strings.Contains(w.output.String(), googletest.TokenMark) {
			w.Error("the daemon printed a Google token")
		}
	})
	return fake
}

// googleLogin runs the login, and has answer act on the address that it prints.
func (w *world) googleLogin(answer func(address string, terminal io.Writer), args ...string) (output string) {
	w.Helper()
	p := &process{Cmd: w.command(append([]string{"google", "login"}, args...)...)}
	p.Stdout, p.Stderr = &p.stdout, &p.stdout
	terminal, err := p.StdinPipe()
	w.must(err)
	w.launch(p)
	defer p.Process.Kill() //nolint:errcheck // it has exited, unless the test has failed
	w.until("the consent address", func() bool { return strings.Contains(p.stdout.String(), "paste it here") })
	answer(regexp.MustCompile(`https://\S+`).FindString(p.stdout.String()), terminal)
	w.wait(p)
	return p.stdout.String()
}

func pasteLines(terminal io.Writer, lines ...string) {
	_, _ = io.WriteString(terminal, strings.Join(lines, "\r\n")+"\r\n") // a failure shows in its output
}

func TestGoogleLoginByPasteAndByBrowser(t *testing.T) {
	w := newWorld(t)
	fake, client, saved := w.withFakeGoogle(), filepath.Join(w.home, "client.json"), filepath.Join(w.state, "google.json")
	w.contains(w.refused("google", "login"), "Desktop app")
	w.write(client, strings.Replace(googletest.ClientFile, "installed", "web", 1))
	w.contains(w.refused("google", "login", client), "not the file of a desktop client")
	w.write(client, googletest.ClientFile)
	w.start()
	w.chat("before")
	if w.model.WaitSaw(t, claudetest.Mark("before")).Offers("mcp__conduit__mail_send") || fake.Calls("") > 0 {
		t.Errorf("with no login there are mail tools, or %d calls", fake.Calls(""))
	}

	output := w.googleLogin(func(address string, terminal io.Writer) {
		pasteLines(terminal, fake.Allow(address, "calendar.freebusy"))
	}, client)
	w.contains(output, "tick every box")
	w.contains(w.refused("google", "status"), "conduit google login")

	fake.LimitGrants(7 * 24 * time.Hour)
	output = w.googleLogin(func(address string, terminal io.Writer) {
		answer := fake.Allow(address)
		pasteLines(terminal, "what?", strings.Replace(answer, "state=", "state=old", 1), " "+strings.TrimPrefix(answer, "http://")+" ")
	}, client)
	w.contains(output, "holds code=", "another try", "Logged in as "+googletest.Owner, "ends this login in 7d", "nothing more to do", "mail-rules.md")
	if info, err := os.Stat(saved); err != nil || info.Mode().Perm() != 0o600 || strings.Contains(output, googletest.TokenMark) {
		t.Errorf("the token is not kept secret: %v, %v", info, err)
	}
	w.contains(w.cli("google", "status"), "mail and calendar work", "the login ends in 6d")

	fake.Revoke()
	w.contains(w.refused("google", "status"), "revoked", "conduit google login")
	w.stop()
	w.start()
	w.see("expired or been revoked")
	output = w.googleLogin(func(address string, _ io.Writer) {
		resp, err := http.Get(fake.Allow(address))
		w.must(err)
		resp.Body.Close()
	})
	w.contains(output, "nothing more to do")
	fake.Wait("the daemon to open the mailbox", func() bool { return fake.Calls("getProfile") >= 4 })

	if output := w.cli("google", "logout"); strings.Contains(output, "did not confirm") || fake.Calls("revoke") != 1 {
		t.Errorf("the grant was not withdrawn: %s", output)
	}
	w.contains(w.refused("google", "status"), "no Google account")
}

func TestAMailGetsItsLabelEventAndAlertAndThenAnApprovedReply(t *testing.T) {
	const account, audience = "push@made-up.iam.gserviceaccount.com", "conduit"
	w := newWorld(t)
	fake := w.withFakeGoogle()
	fake.LogIn(filepath.Join(w.state, "google.json"))
	w.configure("[google]\npoll_every = '1h'\npush_topic = 'projects/made-up/topics/gmail'\npush_account = '" + account + "'\npush_audience = '" + audience + "'")
	w.cli("rules", "add", "mcp__conduit")
	w.start()
	fake.Wait("the watch", func() bool { return fake.Watched() != "" })

	verdict := claudetest.Tool("StructuredOutput", map[string]any{
		"category": "Personal", "alert": true, "needs_action": true, "timing": "ordinary", "reason": "Asks you to confirm lunch.",
		"event": map[string]any{"title": "Lunch at the harbour", "start": time.Now().AddDate(0, 0, 3).Format(time.DateOnly) + "T12:30"},
	})
	// The first run is still thinking when the daemon is killed.
	id := fake.Deliver(googletest.Plain("Lunch", "The table is booked. "+w.model.Script("mail", claudetest.Pause(nil), verdict)))
	if status, _ := w.fetch(http.MethodPost, "/api/gmail-push", "{}"); status != http.StatusUnauthorized {
		t.Errorf("a push with no token got %d", status)
	}
	w.fetch(http.MethodPost, "/api/gmail-push", "{}", "Authorization", "Bearer "+fake.PushToken(audience, account, nil, nil))
	w.model.WaitSaw(t, "The table is booked.")
	w.crash()
	w.start()
	alert := w.see("Asks you to confirm lunch.")
	w.card("Undo", "Lunch at the harbour")
	if labels := fake.Labels(id); labels != "Conduit/Actionable Conduit/Personal INBOX UNREAD" || len(fake.Events()) != 1 {
		t.Errorf("the labels are %s, and there are %d events", labels, len(fake.Events()))
	}

	reply := func(body string) claudetest.Step {
		return claudetest.Tool("mcp__conduit__mail_send", map[string]any{
			"to": []string{"sender@example.org"}, "bcc": []string{"copy@example.org"}, "subject": "Re: Lunch", "body": body, "in_reply_to": id,
		})
	}
	read := claudetest.Tool("mcp__conduit__mail_read", map[string]any{"id": id})
	w.phone.Say("say yes "+w.model.Script("reply", read, reply("Perhaps."), reply("Yes, gladly.")), telegramtest.ReplyTo(alert))
	w.contains(w.model.WaitSaw(t, "say yes").Latest, "<material-", id, "The table is booked.")
	w.model.WaitSaw(t, `source="a mail"`)
	w.press("Deny", "Perhaps.")
	w.card("Allow", "Yes, gladly.")
	if fake.Calls("messages.send") > 0 {
		t.Fatal("a mail was sent without a tap")
	}
	w.contains(w.press("Allow", "Yes, gladly.").Text, googletest.Owner, "sender@example.org", "copy@example.org", "Re: Lunch")
	w.answered("reply")
	if sent := fake.Labelled("SENT"); len(sent) != 1 || sent[0].Thread != id || !strings.HasSuffix(sent[0].Raw, "Yes, gladly.") {
		t.Errorf("what was sent is %+v", sent)
	}

	w.press("Undo", "Lunch at the harbour")
	w.see("Removed from your calendar")
	w.phone.Say("/mail")
	w.see("Waiting: 0 mails")
	w.contains(w.cli("google", "status"), "triage is by push", "watch on projects/made-up/topics/gmail was renewed")
	var state struct {
		Address string
		Watch   email.Watch
	}
	w.must(json.Unmarshal([]byte(w.cli("google", "status", "--json")), &state))
	if state.Address != googletest.Owner || !state.Watch.Expires.After(time.Now()) {
		t.Errorf("the status is %+v", state)
	}
	if len(fake.Events()) > 0 || len(w.shown("Asks you to confirm lunch.")) != 1 {
		t.Error("the event is still there, or the alert came twice")
	}
}
