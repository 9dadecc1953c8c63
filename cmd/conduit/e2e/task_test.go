package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/config"
	"conduit/conduit/porttest"
	"conduit/conduit/store"
	"conduit/scheduler"
)

func TestASentenceMakesATaskWhoseTrialRunSavesItsApprovals(t *testing.T) {
	w := newWorld(t)
	w.start()
	const prompt = "check CI"
	forum, topic := telegramtest.InChat(telegramtest.Forum), telegramtest.InTopic(11)
	inTheTopic := func(m telegramtest.Message) telegramtest.Message {
		t.Helper()
		if m.Chat != telegramtest.Forum || m.Topic != 11 {
			t.Errorf("%s is not in the task's topic", m)
		}
		return m
	}
	w.phone.Say(w.model.Script("a", claudetest.Tool("mcp__conduit__create_task", map[string]any{
		"name": "CI check", "prompt": prompt + " " + claudetest.Mark("ci"), "cron": "0 8 29 2 *", "notify": "auto",
	})), forum, topic)
	card := w.card("Allow", "New task")
	w.contains(card.Text, "CI check", prompt, "on the 29th of February at 08:00", "auto")
	if _, always := card.Button("Always…"); always || strings.Count(card.Text, "08:00 UTC") != 3 || strings.Contains(w.cli("task", "list"), "ci-check") {
		t.Fatalf("it was saved unasked, or its card is wrong: %s", card)
	}
	w.model.Script("ci", claudetest.Bash("touch checked"), claudetest.Say("CI is green. <notify>false</notify>"))
	w.press("Save and try it now", "New task")
	inTheTopic(w.press("Always…", "touch checked"))
	w.press("Bash(touch checked)", "for this task")
	if output := w.see("CI is green."); !strings.HasPrefix(output.Text, "⏰ CI check · trial run\n\nCI is green.\n\n1 file · ") {
		t.Errorf("the trial run said %q", output.Text)
	}
	w.answered("a")

	w.model.Script("ci", claudetest.Bash("touch checked"), claudetest.Say("CI is red."))
	w.cli("task", "run", "ci-check")
	output := inTheTopic(w.see("CI is red."))
	w.contains(w.cli("task", "show", "CI check"), "Bash(touch checked)", "CI is green.", "CI is red.")

	w.stop()
	w.start()
	inTheTopic(w.chat("why", forum, topic, telegramtest.ReplyTo(output)))
	saw := w.model.WaitSaw(t, claudetest.Mark("why"))
	w.contains(saw.Latest, "<material-", "CI is red.")
	if !slices.Equal(saw.Marks, []string{"ci", "why"}) {
		t.Errorf("after a restart the reply reached %v", saw.Marks)
	}

	w.phone.DeleteTopic(telegramtest.Forum, 11)
	w.model.Script("ci", claudetest.Say("CI is amber."))
	w.cli("task", "run", "ci-check")
	output = w.see("CI is amber.")
	w.contains(output.Text, "CI check", "cannot be reached")
	if output.Chat != telegramtest.Owner {
		t.Errorf("with its topic deleted, the output is %s", output)
	}
}

func TestATaskAndAReminderMissedInACrashComeOnceAndLate(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Tool("mcp__conduit__add_reminder", map[string]any{"text": "take the bins out", "at": "in 1h"}))
	w.answered("a")
	w.cli("task", "add", "--name", "digest", "--at", "in 1h", claudetest.Mark("digest"))
	w.waitDelivered()
	w.crash()
	w.withStore(func(db *store.DB) error { // the hour passes
		task, err1 := db.Task("digest")
		reminder, err2 := db.Reminder(1)
		task.At, task.NextAt, reminder.NextAt = time.Now(), time.Now(), time.Now()
		return errors.Join(err1, err2, db.Update(func(tx *store.Tx) error { return errors.Join(tx.SaveTask(task), tx.SaveReminder(reminder)) }))
	})
	w.start()
	w.contains(w.answered("digest").Text, "digest · late")
	w.press("Done", "take the bins out · late")
	w.see("✅ take the bins out")
	w.phone.Say("/tasks")
	w.contains(w.card("Run 1", "digest").Text, "no further run", "answered")
}

func TestTheTaskCommandsNeedNoDaemon(t *testing.T) {
	w := newWorld(t)
	elsewhere := filepath.Join(w.root, "elsewhere")
	w.must(os.Mkdir(elsewhere, 0o700))
	add := w.spawn("line one\r\nline \x1b[31mtwo\r\n", "task", "add", "--name", "Nightly", "--cron", " @DAILY ", "--tz", "asia/tokyo", "--folder", "../elsewhere",
		"--context-file", "notes.md", "--allow", "bash(make  test)", "--daily-cap", "$2", "--time-limit", "10 min", "-")
	if w.wait(add) != 0 {
		t.Fatal(add.stderr.String())
	}
	w.contains(add.stdout.String()+add.stderr.String(), "Added nightly: every day at 00:00 (Asia/Tokyo)", "until Conduit does")
	w.contains(w.cli("task", "show", "nightly"), "line one\n    line ⟨U+001B⟩[31mtwo", elsewhere, filepath.Join(w.work, "notes.md"), "Bash(make test)", "$2.00", "10 minutes")
	w.withStore(func(db *store.DB) error {
		var trusted []string
		err := db.Var("trusted_folders", &trusted)
		w.contains(fmt.Sprint(trusted), elsewhere)
		return err
	})

	w.cli("task", "edit", "nightly", "--allow", "", "--notify", "never", "new", "words")
	w.contains(w.cli("task", "disable", "nightly"), "paused")
	var listed []scheduler.Summary
	w.must(json.Unmarshal([]byte(w.cli("task", "list", "--json")), &listed))
	if len(listed) != 1 || listed[0].Prompt != "new words" || listed[0].Notify != "never" || listed[0].DailyCap != 2 || !listed[0].NextAt.IsZero() {
		t.Errorf("the list is %+v", listed)
	}
	w.contains(w.cli("rules", "list"), "no rules")
	w.contains(w.cli("task", "enable", "nightly"), "next")

	w.cli("rules", "add", "--deny", "Read(~/diary/**)")
	for _, file := range []string{"~/.ssh/id_ed25519", filepath.Join(w.state, "config.toml"), "~/diary/today"} {
		w.contains(w.refused("task", "edit", "nightly", "--context-file", file), "cannot be a context file")
	}
	w.cli("task", "delete", "nightly")
	w.contains(w.refused("task", "run", "nightly"), "not found")
	w.contains(w.cli("task", "next", "--cron", "30 2 * * *", "--tz", "America/New_York", "--from", "2027-03-13 12:00", "--count", "2"),
		"2027-03-14T03:00:00-04:00  Sunday EDT\n2027-03-15T02:30:00-04:00  Monday EDT\n")
}

// BenchmarkIdleWithTenThousandTasks watches the real daemon for a second each time round.
func BenchmarkIdleWithTenThousandTasks(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("it reads /proc")
	}
	must := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	home, err := os.MkdirTemp("", "cb") // short, for the socket's sake
	must(err)
	defer os.RemoveAll(home)
	env := map[string]string{"HOME": home, "CONDUIT_HOME": home, "TZ": "UTC", "VIEW_PORT": fmt.Sprint(porttest.Reserve(b)), "CONDUIT_CLAUDE": claudetest.Program(b)}
	getenv := func(name string) string { return env[name] }
	paths, err := config.FindPaths(getenv)
	must(err)
	settings, err := config.Load(paths, getenv)
	must(err)
	tasks := &scheduler.TaskStore{Settings: settings, Home: home, Now: time.Now}
	later := time.Now().UTC().Add(12 * time.Hour).Hour()
	db, err := store.Open(paths.Database())
	must(err)
	must(db.Update(func(tx *store.Tx) error {
		for i := range 10_000 {
			p, err := tasks.Apply(tx.Reader, tasks.Blank(), scheduler.Draft{Name: new(fmt.Sprint("task ", i)), Prompt: new("work"), Cron: new(fmt.Sprint(i%60, later, " * * *"))})
			must(errors.Join(err, tasks.Save(tx, &p)))
		}
		return nil
	}))
	must(db.Close())

	daemon := exec.Command(program(b), "serve")
	daemon.Env = claudetest.Environ(env)
	must(daemon.Start())
	defer func() { must(errors.Join(daemon.Process.Signal(syscall.SIGTERM), daemon.Wait())) }()
	seconds := func() float64 {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", daemon.Process.Pid))
		must(err)
		fields := strings.Fields(string(stat))
		user, err1 := strconv.ParseFloat(fields[13], 64)
		system, err2 := strconv.ParseFloat(fields[14], 64)
		must(errors.Join(err1, err2))
		return (user + system) / 100 // in hundredths
	}
	time.Sleep(3 * time.Second) // starting is not idling
	before := seconds()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(100*(seconds()-before)/b.Elapsed().Seconds(), "%core")
	b.ReportMetric(0, "ns/op")
}
