package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	tg "conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

// beforeATool has Claude write some words, and then make a call that needs no card.
func beforeATool(words string) claudetest.Step {
	return claudetest.Together(claudetest.Say(words), claudetest.Tool("Bash", map[string]any{"command": "pwd"}))
}

func TestABriefAnswerBeforeAToolCallStaysReadableAndDoesNotRing(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", beforeATool("Let me look."), beforeATool("The gate code is **7316**."), beforeATool("Saved."), claudetest.Say("Saved."))
	want := "Saved.\n\n<blockquote expandable><i>Earlier:</i> Let me look.\nThe gate code is <b>7316</b>.</blockquote>"
	w.phone.WaitFor("the answer", func() bool {
		return slices.ContainsFunc(w.shown("7316"), func(m tg.Message) bool { return m.HTML == want && !m.Silent })
	})

	// A remark never makes a page of an answer that would fit alone.
	long := strings.Repeat("word ", 770) + "THE-END"
	w.ask("b", beforeATool("The other code is 4410, and "+strings.Repeat("so on ", 20)), claudetest.Say(long))
	w.phone.WaitFor("the long answer", func() bool {
		return slices.ContainsFunc(w.shown("THE-END"), func(m tg.Message) bool { return m.Text == long && !m.Silent })
	})
	if remark := w.see("Earlier: The other code is 4410"); !remark.Silent {
		t.Errorf("the remark rang:\n%s", w.phone.Transcript())
	}
}

func TestAScriptGetsTheAnswerAloneAndBriefRemarksBesideIt(t *testing.T) {
	w := newWorld(t)
	w.start()
	command := w.command("chat")
	var out, notes bytes.Buffer
	command.Stdin = strings.NewReader(w.model.Script("a", beforeATool("The gate code is 7316."), claudetest.Say(`{"saved": true}`)))
	command.Stdout, command.Stderr = &out, &notes
	w.must(command.Run())
	if out.String() != `{"saved": true}`+"\n" || notes.String() != "The gate code is 7316.\n" {
		t.Errorf("it printed %q, and %q beside that", &out, &notes)
	}
}

func TestTheImagesOfAnAnswerArriveUnderTheChecksOfSendFile(t *testing.T) {
	w := newWorld(t)
	picture := string(w.filesPicture(8))
	outside := filepath.Join(w.home, "outside.png")
	for path, content := range map[string]string{
		outside: picture, w.work + "/shot.png": picture, w.work + "/out/my chart.png": picture, w.work + "/denied.png": picture,
		w.work + "/.env": picture, w.work + "/notes.png": "NO PICTURE", w.work + "/plan.svg": "<svg/>", w.work + "/in-code.png": picture,
	} {
		w.write(path, content)
	}
	w.must(os.Symlink(outside, w.work+"/link.png"))
	w.withStore(func(db *store.DB) error {
		return db.Update(func(tx *store.Tx) error {
			return approval.AddRule(tx, &store.Rule{Effect: store.Deny, Text: "Read(denied.png)"})
		})
	})
	w.start()
	// The answer is long, so most of its images are past the opening that the chat shows.
	answer := "Here: ![home](shot.png) `![a](in-code.png)`\n\n" + strings.Repeat("More words. ", 500)
	for _, target := range []string{"shot.png", "out/my%20chart.png", "plan.svg", "https://example.com/a.png", "../missing.png", "denied.png", ".env", "notes.png", "link.png", outside} {
		answer += "\n\n![a](" + target + ")"
	}
	w.ask("a", claudetest.Say(answer))
	notice := w.see("Not attached")
	w.contains(notice.Text, "Not attached: ../missing.png, denied.png, .env, notes.png, link.png, ", "outside.png. ")

	var sent []string
	for _, m := range w.phone.Shown(tg.Owner) {
		if m.File != nil && !strings.HasSuffix(m.File.Name, ".html") {
			sent = append(sent, fmt.Sprintf("%s photo=%t silent=%t", m.File.Name, m.File.Photo, m.Silent))
		}
	}
	if want := []string{"shot.png photo=true silent=true", "my chart.png photo=true silent=true", "plan.svg photo=false silent=true"}; !slices.Equal(sent, want) {
		t.Errorf("it sent %q", sent)
	}
}

func TestAnAnswerAttachesAtMostTenImages(t *testing.T) {
	w := newWorld(t)
	answer := ""
	for i := range 11 {
		w.write(fmt.Sprintf("%s/%d.png", w.work, i), string(w.filesPicture(8)))
		answer += fmt.Sprintf("![](%d.png)\n", i)
	}
	w.start()
	w.ask("a", claudetest.Say(answer))
	w.see("Not attached: 10.png. ")
}

func TestAPictureThatATurnHasSentIsNotAttachedAgain(t *testing.T) {
	w := newWorld(t)
	w.write(w.work+"/shot.png", string(w.filesPicture(8)))
	w.write(w.work+"/chart.png", string(w.filesPicture(8)))
	w.start()
	// The notice of the missing image follows all the others.
	w.ask("a", claudetest.Tool("mcp__conduit__send_file", map[string]string{"path": "shot.png"}),
		beforeATool("So far:\n![](chart.png)"), claudetest.Say("![](./shot.png) ![](chart.png) ![](missing.png)"))
	w.see("Not attached: missing.png. ")
	w.ask("b", claudetest.Say("Once more: ![](shot.png) ![](gone.png)"))
	w.see("Not attached: gone.png. ")

	var sent []string
	for _, m := range w.phone.Shown(tg.Owner) {
		if m.File != nil {
			sent = append(sent, m.File.Name)
		}
	}
	if want := []string{"shot.png", "chart.png", "shot.png"}; !slices.Equal(sent, want) {
		t.Errorf("it sent %q", sent)
	}
}

func TestATasksOutputKeepsItsBriefRemarks(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.cli("task", "add", "--name", "gate", "--at", "in 1h", w.model.Script("a", beforeATool("The gate code is 7316."), claudetest.Say("Saved.")))
	w.cli("task", "run", "gate")
	w.see("Saved.")
	w.contains(w.cli("task", "show", "gate"), "Saved.", "Earlier: The gate code is 7316.")
}

// A command that tghtml is not told of would be set as code, as /tmp is.
func TestEveryCommandStaysTappable(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.phone.Say("/help more")
	help := w.see("Any other command")
	tappable := tg.Parsed{Text: help.Text, Entities: help.Entities}.Tappable()
	tappable = slices.DeleteFunc(tappable, func(s string) bool { return !strings.HasPrefix(s, "/") })
	commands := regexp.MustCompile(`\B/\w+`).FindAllString(help.Text, -1)
	if len(commands) < 20 || !slices.Equal(tappable, commands) {
		t.Errorf("of %q, only %q can be tapped", commands, tappable)
	}
}
