package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// end stores a run of a task and ends it, with no model. It returns what would be sent.
func (g *rig) end(t store.Task, run store.TaskRun, turn store.Turn) outbox.Message {
	g.Helper()
	turn.To, run.Task, run.StartedAt = cmp.Or(turn.To, home.From), t.Serial, g.Now()
	e := conduit.Ending{Turn: turn, Reply: outbox.Message{Text: g.output.Doc(turn.Answer)}}
	g.must(g.db.Update(func(tx *store.Tx) error {
		err := tx.AddTaskRun(&run)
		e.Inputs = []store.Input{{Content: store.Content{Job: new(jobOf(run))}}}
		return errors.Join(err, g.charge(tx, jobOf(run), turn.Usage.Cost), g.ended(tx, &e))
	}))
	return e.Reply
}

func TestWhoHearsOfARun(t *testing.T) {
	g := newRig(t, monday)
	const hush = "Fine. <notify>false</notify>"
	for i, c := range []struct {
		notify, answer string
		run            store.TaskRun
		outcome        store.Outcome
		heard          bool
	}{
		{"always", hush, store.TaskRun{}, store.Answered, true},
		{"auto", hush, store.TaskRun{}, store.Answered, false},
		{"auto", "Fine.\n`<NOTIFY> False </NOTIFY>`", store.TaskRun{}, store.Answered, false},
		{"auto", "Fine.\n```xml\n<notify>false</notify>\n```", store.TaskRun{}, store.Answered, false},
		{"auto", "Fine.\n```\nok\n```\n<notify>false</notify>\n```\nok\n```", store.TaskRun{}, store.Answered, false},
		{"auto", "Red. <notify>true</notify>", store.TaskRun{}, store.Answered, true},
		{"auto", "No tag.", store.TaskRun{}, store.Answered, true},
		{"auto", "Odd. <notify>maybe</notify>", store.TaskRun{}, store.Answered, true},
		{"auto", "Cut short. <notify>false", store.TaskRun{}, store.Answered, true},
		{"auto", "<notify>true</notify> The log says <notify>false</notify>", store.TaskRun{}, store.Answered, true},
		{"auto", hush, store.TaskRun{Warnings: []string{"A file is missing."}}, store.Answered, true},
		{"auto", hush, store.TaskRun{}, store.Failed, true},
		{"never", "Red. <notify>true</notify>", store.TaskRun{}, store.Answered, false},
		{"never", hush, store.TaskRun{Manual: true}, store.Answered, true},
		{"never", hush, store.TaskRun{Outcome: store.Failed}, store.Answered, true}, // after Retry
		{"never", hush, store.TaskRun{}, store.Interrupted, true},
	} {
		task := g.add(fmt.Sprint("t", i), Draft{Notify: &c.notify})
		reply := g.Renderer.Plain(g.end(task, c.run, store.Turn{Outcome: c.outcome, Answer: c.answer}).Text)
		kept := g.runs(task.ID)[0].Output
		if heard := reply != ""; heard != c.heard || kept == "" {
			t.Errorf("%+v sent %q and kept %q", c, reply, kept)
		}
		g.lacks(strings.ToLower(reply+kept), "notify")
	}
}

func TestTheOutputFilterLeavesOtherTextAlone(t *testing.T) {
	const quoted = "The job has:\n```xml\n<job>\n  <notify>false</notify>\n</job>\n```"
	if asksForSilence(quoted) {
		t.Error("a tag in quoted code silences a run")
	}
	for _, text := range []string{quoted, "while i<n", "<nav> and <notification>", "the <notify> tag decides, they say"} {
		if got := hideNotify(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	const tag = "<notify>false</notify>"
	for n := len("<notif"); n <= len(tag); n++ {
		if got := hideNotify("Fine. " + tag[:n]); got != "Fine. " {
			t.Errorf("%q shows as %q", tag[:n], got)
		}
	}
}

func TestASuccessForgivesFailuresAndADayForgivesCost(t *testing.T) {
	g := newRig(t, monday)
	task := g.add("job", Draft{DailyCap: new(1.0)})
	for _, outcome := range []store.Outcome{store.Failed, store.Failed, store.Answered, store.Failed, store.Stopped, store.Interrupted} {
		g.end(task, store.TaskRun{}, store.Turn{Outcome: outcome, Usage: store.Usage{Cost: 0.4}})
		g.clock.Add((13 * time.Hour).Milliseconds())
	}
	task = g.task("job")
	if task.Paused != "" || task.Failures != 2 {
		t.Errorf("it is %+v", task)
	}
}

func TestQuietHoursSilenceScheduledRunsOnly(t *testing.T) {
	g := newRig(t, monday, "[tasks]", "quiet_hours = '10pm to 7:00'")
	task := g.add("job", Draft{})
	for at, until := range map[string]string{
		"2027-01-04T21:59:59-05:00": "", "2027-01-05T07:00:00-05:00": "",
		"2027-01-04T22:00:00-05:00": "2027-01-05T07:00:00-05:00", "2027-01-05T06:59:59-05:00": "2027-01-05T07:00:00-05:00",
		"2027-03-13T23:00:00-05:00": "2027-03-14T07:00:00-04:00",
	} {
		g.clock.Store(moment(t, at).UnixMilli())
		if got := QuietUntil(g.Settings, g.Now()); got.IsZero() != (until == "") || until != "" && !got.Equal(moment(t, until)) {
			t.Errorf("at %s it is quiet until %s, want %q", at, got, until)
		}
		turn := store.Turn{Outcome: store.Answered, Answer: "news"}
		if g.end(task, store.TaskRun{}, turn).Silent != (until != "") || g.end(task, store.TaskRun{Manual: true}, turn).Silent {
			t.Errorf("at %s the wrong message is silent", at)
		}
	}
}

func TestContextFilesAreReadAndJudgedAtEachRun(t *testing.T) {
	g := newRig(t, monday)
	path := func(name string) string { return filepath.Join(g.Home, name) }
	g.add("digest", Draft{ContextFiles: []string{"~/notes", "~/missing", "~/link", "~/pipe", "~/huge", "~/binary"}, MemoryQuery: new("plans"), SkipMemoryHooks: new(true)})
	for name, text := range map[string]string{"notes": "written since", "secret": "hunter2", "huge": strings.Repeat("x", largestFile+1), "binary": "a\x00b"} {
		g.must(os.WriteFile(path(name), []byte(text), 0o600))
	}
	g.must(errors.Join(os.Symlink(path("secret"), path("link")), syscall.Mkfifo(path("pipe"), 0o600)))
	run := g.runNext("digest")
	saw, reasons := g.model.Requests()[0].Whole, []string{"is missing", "is protected", "not an ordinary file", "over 200 kB", "not text"}
	g.holds(saw, append(reasons, "notes\">\nwritten since\n</material-")...)
	g.lacks(saw, "hunter2")
	g.holds(g.see(claudetest.Answer("digest")).Plain, reasons...)
	inputs, err := g.db.Inputs(run.Conversation, store.Done)
	g.must(err)
	if inputs[0].Job.Recall != "plans" || !inputs[0].Job.SkipMemoryHooks || inputs[0].Job.MaxTurns != 30 || inputs[0].Job.TimeLimit != 30*time.Minute {
		t.Errorf("the job was %+v", inputs[0].Job)
	}
}

func TestPruningKeepsEachTasksLastRunAndWhatIsStillToDo(t *testing.T) {
	g := newRig(t, monday)
	task := g.add("job", Draft{OnDemand: true})
	for _, answer := range []string{"old", "last"} {
		g.end(task, store.TaskRun{}, store.Turn{Outcome: store.Answered, Answer: answer})
	}
	for _, command := range []string{"/todo open", "/todo ticked", "/todo done 2"} {
		g.say(home, command)
	}
	g.call(g.caller(home), "add_reminder", map[string]any{"text": "far off", "at": "in 90d"})
	cutoff := g.Now().Add(time.Hour)
	g.must(g.db.Update(func(tx *store.Tx) error { return errors.Join(tx.PruneTaskRuns(cutoff), tx.PruneReminders(cutoff)) }))
	if _, err := g.db.Reminder(2); !errors.Is(err, store.ErrNotFound) || len(g.runs("job")) != 1 || g.runs("job")[0].Output != "last" {
		t.Errorf("the ticked item gives %v, and the runs are %+v", err, g.runs("job"))
	}
	g.holds(g.say(home, "/todo").Plain, "open", "far off")
}

func TestRunsThatNeverReportACostCannotDodgeTheCap(t *testing.T) {
	g := newRig(t, monday)
	for name, c := range map[string]struct {
		dollars float64
		apart   time.Duration
		paused  bool
	}{"often": {10, time.Hour, true}, "seldom": {10, 7 * time.Hour, false}, "uncapped": {0, time.Hour, false}} {
		task := g.add(name, Draft{DailyCap: &c.dollars})
		for _, outcome := range []store.Outcome{store.Interrupted, store.Answered, store.Interrupted, store.Answered, store.Interrupted} {
			g.end(task, store.TaskRun{}, store.Turn{Outcome: outcome})
			g.clock.Add(c.apart.Milliseconds())
		}
		if why := g.task(name).Paused; (why != "") != c.paused {
			t.Errorf("%s is paused %q", name, why)
		}
	}
}
