package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

// replyTo sends a command, and waits for a later message that holds text.
func (w *world) replyTo(command, text string, options ...telegramtest.Option) telegramtest.Message {
	w.Helper()
	sent := w.phone.Say(command, options...)
	return w.phone.WaitMessage(command+" to answer with "+text, func(m telegramtest.Message) bool {
		return m.FromBot() && m.Chat == sent.Chat && m.ID > sent.ID && strings.Contains(m.Text, text)
	})
}

func (w *world) inTopic(topic int) telegramtest.Option {
	w.phone.AddTopic(telegramtest.Owner, topic)
	return telegramtest.InTopic(topic)
}

func TestTheBoardShowsWhatNeedsTheOwnerFirstAndLeadsToEach(t *testing.T) {
	w := newWorld(t)
	create := exec.Command("git", "init", "--quiet", "--initial-branch=harvest")
	create.Dir, create.Env = w.work, claudetest.Environ(w.env)
	w.must(create.Run())
	w.start()
	w.chat("sweep", w.inTopic(10))
	w.phone.Say("paint the shed "+w.model.Script("shed", claudetest.Bash("touch painted")), w.inTopic(11))
	first := w.card("✅ Allow", "touch painted")
	w.phone.Say("tidy the garden "+w.model.Script("garden", claudetest.Pause(nil)), w.inTopic(12))
	w.model.WaitSaw(t, "tidy the garden")

	board := w.replyTo("/sessions", "Needs you")
	if !regexp.MustCompile(`(?s)Needs you.*harvest.*paint the shed.*touch painted.*Running.*tidy the garden.*Done.*hello.*answer-sweep`).MatchString(board.Text) {
		t.Fatalf("the board is\n%s", board.Text)
	}
	w.phone.Tap(board, "1. Answer").Toast()
	again := w.phone.WaitMessage("the card again", func(m telegramtest.Message) bool {
		_, isCard := m.Button("✅ Allow")
		return isCard && m.ID > board.ID
	})
	w.phone.Tap(again, "✅ Allow").Toast()
	w.answered("shed")
	w.phone.WaitChange(first, "the first card to be settled", func(m telegramtest.Message) bool { return strings.Contains(m.Text, "Allowed") })

	w.phone.Tap(board, "3. Open").Toast()
	w.chat("more", telegramtest.ReplyTo(w.see("To write to that conversation from here")))
	w.contains(w.model.WaitSaw(t, claudetest.Mark("more")).Said, claudetest.Answer("sweep"))

	offer := w.replyTo("/stop", "tidy the garden", w.inTopic(13))
	w.phone.Tap(offer, "Stop 1. project").Toast()
	w.see("Stopped from another topic")
	w.contains(w.phone.Tap(board, "2. Stop").Toast(), "has ended")
	w.replyTo("/stop", "Nothing is running")
}

// atDesk takes a turn by the line that /status gives.
func (w *world) atDesk(name string, options ...telegramtest.Option) {
	w.Helper()
	line := regexp.MustCompile(`cd (\S+) && claude --resume ([\w-]+)`).FindStringSubmatch(w.replyTo("/status", "--resume", options...).Text)
	desk := exec.Command(claudetest.Program(w), "--resume", line[2], "-p", claudetest.Mark(name))
	desk.Dir, desk.Env = line[1], claudetest.Environ(w.model.Env(w.home))
	w.must(desk.Run())
}

func TestATurnAtTheDeskIsInTheHistoryAtTheNextMessage(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("phone")
	w.ask("stopped", claudetest.Together(claudetest.Say("half an answer"), claudetest.Pause(nil)))
	w.model.WaitSaw(t, claudetest.Mark("stopped"))
	w.replyTo("/stop", "Stopped")
	w.replyTo("/compact", "Compacted the history")
	w.chat("still")
	if starts := strings.Count(w.output.String(), "child started"); starts != 1 {
		t.Errorf("the child took its own work for another's: %d were started", starts)
	}
	w.waitTranscript(claudetest.Answer("still"))
	w.atDesk("desk")
	w.chat("again")
	w.contains(w.model.WaitSaw(t, claudetest.Mark("again")).Said, claudetest.Answer("still"), claudetest.Answer("desk"))

	// A new child would end background work, so the desk's turn then comes with the message.
	w.ask("serve", claudetest.Tool("Bash", map[string]any{"command": "sleep 600", "description": "Preview server", "run_in_background": true}))
	w.answered("serve")
	w.waitTranscript(claudetest.Answer("serve"))
	w.atDesk("second")
	w.chat("last")
	w.contains(w.model.WaitSaw(t, claudetest.Mark("last")).Latest, "user: "+claudetest.Mark("second"), "assistant: "+claudetest.Answer("second"))
	w.replyTo("/jobs", "Preview server")
}

func TestAQuietConversationOutlivesTheSweep(t *testing.T) {
	w := newWorld(t)
	w.write(filepath.Join(w.home, ".claude", "settings.json"), `{"cleanupPeriodDays": 8}`)
	w.start()
	w.chat("old", w.inTopic(5))
	w.stop()
	paths, _ := filepath.Glob(filepath.Join(w.home, ".claude", "projects", "*", "*.jsonl"))
	if len(paths) != 1 {
		t.Fatalf("the transcripts are %q", paths)
	}
	text, err := os.ReadFile(paths[0])
	w.must(err)
	foreign := filepath.Join(filepath.Dir(paths[0]), "11111111-1111-4111-8111-111111111111.jsonl")
	w.write(foreign, string(text))
	for _, path := range append(paths, foreign) {
		w.must(os.Chtimes(path, time.Time{}, time.Now().AddDate(0, 0, -9)))
	}
	w.must(os.RemoveAll(filepath.Join(w.home, ".claude", ".last-cleanup")))
	w.start()
	w.chat("other")
	w.until("Claude Code's sweep", func() bool {
		_, err := os.Stat(foreign)
		return err != nil
	})
	w.replyTo("/sessions", "answer-old")
	w.chat("back", telegramtest.InTopic(5))
	w.contains(w.model.WaitSaw(t, claudetest.Mark("back")).Said, claudetest.Answer("old"))
}

// waitEnded waits for the end of the process whose id is in a file of the project.
func (w *world) waitEnded(name string) {
	w.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(w.read(name)))
	w.must(err)
	w.until("the process in "+name+" to end", func() bool {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
	})
}

func TestJobsAreListedReadAndStoppedOneByOne(t *testing.T) {
	w := newWorld(t)
	w.cli("rules", "add", "Bash")
	w.write(filepath.Join(w.work, "detach.sh"), "nohup sleep $1 >/dev/null 2>&1 &\necho $! > $1\n")
	w.write(filepath.Join(w.work, "serve.sh"), "echo listening-$((8000 + 80)); echo $$ > server; exec sleep 600\n")
	w.start()
	w.replyTo("/jobs", "Nothing is running")
	w.ask("a", claudetest.Tool("Bash", map[string]any{"command": "sh serve.sh", "description": "Preview server", "run_in_background": true}),
		claudetest.Bash("sh detach.sh 601"), claudetest.Bash("sh detach.sh 602"))
	w.answered("a")
	w.contains(w.model.Requests()[0].System, "nohup")
	w.until("the server", func() bool { return w.read("server") != "" })
	jobs := w.replyTo("/jobs", "Preview server")
	w.contains(jobs.Text, "2. sleep 601", "3. sleep 602")

	w.phone.Tap(jobs, "1. Log").Toast()
	w.see("listening-8080")
	w.phone.Tap(jobs, "2. Stop").Toast()
	w.waitEnded("601")
	w.phone.Tap(jobs, "1. Stop").Toast()
	w.waitEnded("server")
	w.replyTo("/jobs", "sleep 602")
}

func TestTheOwnerHearsOfADetachedProcessThatEndsWithItsIdleChat(t *testing.T) {
	w := newWorld(t)
	w.configure("[claude]\nidle_after = \"1s\"\n")
	w.cli("rules", "add", "Bash")
	w.write(filepath.Join(w.work, "detach.sh"), "nohup sleep $1 >/dev/null 2>&1 &\necho $! > $1\n")
	w.start()
	w.ask("a", claudetest.Bash("sh detach.sh 603"))
	w.answered("a")
	w.chat("elsewhere", w.inTopic(5))
	if notice := w.see("cut short"); !strings.HasSuffix(strings.TrimSpace(notice.Text), "idle:\n\n• sleep 603") {
		t.Errorf("the notice is %q", notice.Text)
	}
	w.waitEnded("603")
}
