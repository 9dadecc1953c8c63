package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/hooks/sandbox"
)

// day is a new owner, who has a repository and a bot token and has changed no setting.
type day struct {
	*world

	mu      sync.Mutex
	scripts map[string][]claudetest.Step // by the owner's words, which hold no mark
}

func newDay(t *testing.T) *day {
	d := &day{world: newWorld(t), scripts: map[string][]claudetest.Step{}}
	claudetest.NeedSandbox(t, sandbox.Probe(t.Context(), claudetest.Environ(d.env)))
	for _, name := range []string{"TELEGRAM_BOT_TOKEN", "TELEGRAM_OWNER_ID", "CONDUIT_WORKDIR"} {
		delete(d.env, name)
	}
	d.work, d.env["TMPDIR"] = filepath.Join(d.home, "shop"), d.root
	d.write(filepath.Join(d.home, ".gitconfig"), "[user]\nname = Owner\nemail = owner@example.invalid\n[init]\ndefaultBranch = main\n")
	d.write(filepath.Join(d.work, "total.sh"), "price=$1 count=$2 coupon=$3\necho $(((price - coupon) * count))\n")
	d.write(filepath.Join(d.work, "test.sh"), `[ "$(sh total.sh 10 3 5)" = 25 ] && echo passed`+"\n")
	d.shell("git init -q && git add -A && git commit -qm Begin")
	d.model.Always(d.reply)
	return d
}

// reply takes the next step of the script whose words are in the conversation.
func (d *day) reply(r *claudetest.Reply) {
	step := claudetest.Say("ok")
	d.mu.Lock()
	for words, steps := range d.scripts {
		if len(r.Tools) > 0 && len(steps) > 0 && strings.Contains(r.Whole, words) {
			step, d.scripts[words] = steps[0], steps[1:]
			break
		}
	}
	d.mu.Unlock()
	step(r)
}

// script has the model answer words with steps, and returns the words.
func (d *day) script(words string, steps ...claudetest.Step) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.scripts[words] = steps
	return words
}

// effort is what a part of the day has cost the owner.
type effort struct{ typed, taps, rings int }

// part plays a part of the day, and checks what it has cost. A ring is a new message that is not silent.
func (d *day) part(name string, want effort, play func()) {
	d.Helper()
	messagesBefore, tapsBefore := len(d.phone.Messages()), len(d.phone.Calls("answerCallbackQuery"))
	play()
	d.waitDelivered()
	got := effort{taps: len(d.phone.Calls("answerCallbackQuery")) - tapsBefore}
	for _, m := range d.phone.Messages()[messagesBefore:] {
		switch {
		case !m.FromBot():
			got.typed++
		case !m.Silent:
			got.rings++
		}
	}
	if got != want {
		d.Errorf("to %s took %+v, want %+v\n%s", name, got, want, d.phone.Transcript())
	}
}

// explains fails if text has a word that a newcomer cannot know, without what explains it.
func (d *day) explains(text string) {
	d.Helper()
	for word, explanation := range map[string]string{
		"daemon":        "Conduit's background process",
		"preset":        "a ready-made set of rules",
		"threaded mode": "which Telegram calls Threaded Mode",
	} {
		if strings.Contains(strings.ToLower(text), word) && !strings.Contains(text, explanation) {
			d.Errorf("%q is not explained in:\n%s", word, text)
		}
	}
}

// setUp follows the README, takes each default, and returns the pairing code.
func (d *day) setUp() string {
	s := d.setupOnTerminal("--if-needed")
	s.answer("Bot token (hidden; Enter skips it): ", botFatherMessage+"\r")
	s.answer("Preset [standard]: ", "\r")
	s.answer("Transcriber (Enter skips it): ", "\r")
	shown := s.ends(0)
	d.explains(shown)
	d.start()
	return d.pairingCode(shown)
}

func TestADayFromThePhone(t *testing.T) {
	d := newDay(t)
	code := d.setUp()
	d.part("pair and choose a project", effort{typed: 2, taps: 3}, func() {
		d.phone.Say("/start " + code)
		d.press("Yes", "Your time zone")
		d.press("Choose a project", "")
		d.see("/cd ~/path/to/project")
		d.phone.Say("/cd ~/shop")
		d.press("Allow", "Trust this folder")
		d.see("Working in ~/shop")
	})

	var question, answer, diff, offer telegramtest.Message
	d.part("fix a bug", effort{typed: 1, rings: 1}, func() {
		total := filepath.Join(d.work, "total.sh")
		question = d.phone.Say(d.script("The coupon comes off every item instead of once. Can you fix it?",
			claudetest.Bash("sh test.sh"),
			claudetest.Tool("Read", map[string]any{"file_path": total}),
			claudetest.Tool("Edit", map[string]any{"file_path": total, "old_string": "(price - coupon) * count", "new_string": "price * count - coupon"}),
			claudetest.Bash("sh test.sh && git commit -qam 'Take the coupon off once'"),
			claudetest.Say("Fixed. `total.sh` took the coupon off before it multiplied by the count. It now comes off **once**, and the test passes.")))
		answer = d.card("Diff", "main · 1 file +1 −1 · 1 commit")
	})
	d.part("review it", effort{taps: 1}, func() {
		d.phone.Tap(answer, "Diff").Toast()
		diff = d.see("+echo $((price * count - coupon))")
	})
	d.part("undo it", effort{taps: 2}, func() {
		d.phone.Tap(answer, "Undo").Toast()
		offer = d.press("Undo files", "Undo this turn")
		d.card("Redo", "Undone")
	})
	d.gives("git log --format=%s; git status --porcelain", "Begin")

	inGroup := telegramtest.InChat(telegramtest.Forum)
	d.part("learn of topics and get them", effort{typed: 2, taps: 1, rings: 1}, func() {
		d.phone.Say("/work add a README")
		d.see("make a group with only you and this bot")
		d.phone.Say("/cd", inGroup)
		d.press("~/shop", "")
		d.phone.WaitFor("the group to be in the project", func() bool { return len(d.shown("Working in ~/shop")) == 2 })
	})
	files, topics := []string{"README", "LICENSE", "CHANGELOG"}, map[string]int{}
	d.part("do three things at once", effort{typed: 3, rings: 3}, func() {
		var atWork atomic.Int32
		allAtWork := make(chan struct{})
		waitForTheOthers := func(r *claudetest.Reply) {
			atWork.Add(1)
			claudetest.Pause(allAtWork)(r)
		}
		for _, name := range files {
			commit := claudetest.Bash(fmt.Sprintf("echo text > %s && git add -A && git commit -qm 'Add a %[1]s'", name))
			d.phone.Say("/work "+d.script("add a "+name, commit, claudetest.Together(waitForTheOthers, claudetest.Say(name+" is written."))), inGroup)
		}
		d.until("all three to be at work", func() bool { return int(atWork.Load()) == len(files) })
		close(allAtWork)
		for _, name := range files {
			topics[name] = d.see(name + " is written.").Topic
		}
	})
	d.part("merge them", effort{typed: 3, taps: 3}, func() {
		for _, name := range files {
			d.phone.Say("/done", inGroup, telegramtest.InTopic(topics[name]))
			d.press("Merge", "add a "+name)
			d.see("Merged work/add-a-" + strings.ToLower(name))
		}
	})
	d.gives("git ls-files; git status --porcelain; git worktree list | wc -l", "CHANGELOG LICENSE README test.sh total.sh 1")

	for _, m := range d.phone.Messages() {
		d.explains(m.Text)
	}
	d.explains(d.cli("doctor"))
	d.explains(d.cli("--help"))
	if path := os.Getenv("CONDUIT_PICTURE"); path != "" && !t.Failed() {
		d.must(os.WriteFile(path, []byte(drawChat([]telegramtest.Message{question, answer, diff}, []telegramtest.Message{offer})), 0o644))
	}
}

func TestHelpFitsOneScreenAndHasTheRestATapAway(t *testing.T) {
	const columns, rows = 40, 18 // of a small phone, above the buttons
	w := newWorld(t)
	w.start()
	w.phone.Say("/help")
	first := w.card("More commands", "/stop")
	taken := 0
	for line := range strings.Lines(first.Text) {
		taken += 1 + (utf8.RuneCountInString(strings.TrimSpace(line))-1)/columns
	}
	if taken > rows {
		t.Errorf("it takes %d rows:\n%s", taken, first.Text)
	}
	w.phone.WaitCalls("setMyCommands", 1)
	menu := w.phone.Commands()
	if listed := strings.Count(first.Text, " · "); len(menu) != 12 || listed != len(menu) {
		t.Errorf("the menu has %d commands, and the first page %d", len(menu), listed)
	}
	for _, command := range menu {
		w.contains(first.Text, "/"+command.Command+" · "+command.Description)
	}

	w.press("More commands", "/stop")
	w.contains(w.press("Back", "Any other command").Text, "/sh · ", "/rules · ", "/afk · ", "/settings · ")
	w.press("About topics", "/stop")
	if topics := w.card("Back", "Topics are threads"); topics.ID != first.ID {
		t.Error("turning a page made a new message")
	}
}
