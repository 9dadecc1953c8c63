package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/conduit/claude/claudetest"
	"conduit/conduit/git"
	"conduit/conduit/store"
)

func TestARestoredConversationGoesOnWithItsHistoryOnANewMachine(t *testing.T) {
	w := newWorld(t)
	delete(w.env, "CONDUIT_WORKDIR")
	w.must(os.Mkdir(filepath.Join(w.home, "code"), 0o700))
	w.configure("[claude]\nworkdir = '" + w.home + "/code'\n")
	w.write(filepath.Join(w.state, "instructions.md"), "Answer in haiku.")
	w.start()
	w.chat("a")
	release := make(chan struct{})
	w.ask("b", claudetest.After(release))
	w.model.WaitSaw(t, claudetest.Mark("b"))

	file := filepath.Join(w.root, "conduit.tar.gz")
	w.contains(w.cli("backup", file), "2 config files and 1 transcript", "TELEGRAM_BOT_TOKEN")
	w.contains(w.refused("restore", "--force", file), "while Conduit is running")
	close(release)
	w.answered("b")
	w.stop()
	w.contains(w.refused("restore", file), "--force")

	// The new machine has another home, and keeps its settings and state apart.
	w.must(os.RemoveAll(w.home))
	w.home = filepath.Join(w.root, "new")
	w.state = filepath.Join(w.home, ".local/state/conduit")
	w.must(os.Mkdir(w.home, 0o700))
	delete(w.env, "CONDUIT_HOME")
	w.env["HOME"], w.env["TMPDIR"] = w.home, w.home
	w.contains(w.cli("restore", file), "Restored", w.home+"/code does not exist")
	if children := w.children(); len(children) > 0 {
		t.Errorf("the old machine's children are on record: %v", children)
	}
	w.must(os.Mkdir(filepath.Join(w.home, "code"), 0o700))

	w.start()
	w.card("Continue", "1 unfinished message")
	calls := len(w.model.Requests())
	w.chat("c")
	asked := w.model.Requests()[calls]
	if !slices.Contains(asked.Marks, "a") || !slices.Contains(asked.Marks, "c") {
		t.Errorf("after the move the model saw %v", asked.Marks)
	}
	w.contains(asked.Said, claudetest.Answer("a"))
	w.contains(asked.System, "Answer in haiku.")
	w.contains(w.cli("status"), "1 held")
	w.model.Script("b", claudetest.Say("Taken up again."))
	w.press("Continue", "1 unfinished message")
	w.see("Taken up again.")
}

func TestARestoreRunsNoTaskThatMayHaveRunSince(t *testing.T) {
	w := newWorld(t)
	w.cli("task", "add", "--name", "pay", "--at", "in 2h", "Pay the invoice")
	w.cli("task", "add", "--name", "digest", "--cron", "@every 24h", "Send the digest")
	w.cli("task", "add", "--name", "later", "--at", "in 2h", "Not yet")
	w.cli("task", "add", "--name", "asked", "--on-demand", "By hand")
	w.cli("task", "run", "asked")
	w.withStore(func(db *store.DB) error {
		pay, err1 := db.Task("pay")
		digest, err2 := db.Task("digest")
		pay.At = time.Now().Add(-time.Hour)
		pay.NextAt, digest.NextAt = pay.At, pay.At
		return errors.Join(err1, err2, db.Update(func(tx *store.Tx) error { return errors.Join(tx.SaveTask(pay), tx.SaveTask(digest)) }))
	})
	file := filepath.Join(w.root, "conduit.tar.gz")
	w.write(filepath.Join(w.state, "google.json"), "{}")
	w.contains(w.cli("backup", file), "leaves out your Google login")
	w.must(os.RemoveAll(w.state))

	said := w.cli("restore", file)
	w.contains(said, "task run pay", "task run digest", "task run asked", "conduit google login")
	if strings.Contains(said, "later") {
		t.Errorf("a task that is not due was touched: %s", said)
	}
	w.withStore(func(db *store.DB) error {
		now, err1 := db.DueTasks(time.Now())
		soon, err2 := db.DueTasks(time.Now().Add(48 * time.Hour))
		if len(now) != 0 || len(soon) != 2 {
			t.Errorf("the tasks %v are due, and %v will be; want none, and digest and later", now, soon)
		}
		return errors.Join(err1, err2)
	})
	w.cli("task", "run", "pay")
}

func TestRestoredWorkLeadsToTheNewHomeAlone(t *testing.T) {
	w := newWorld(t)
	oldHome, newHome := w.home, filepath.Join(w.root, "new")
	sh := func(script string) string {
		return w.shell(fmt.Sprintf("set -e; OLD='%s' NEW='%s'; %s", oldHome, newHome, script))
	}
	sh(`git init -q "$OLD/shop" && cd "$OLD/shop" && git -c user.name=Owner -c user.email=owner@example.invalid commit -q --allow-empty -m Begin
		for name in copied left; do git worktree add -q --lock ../conduit-work/shop/$name; done
		mkdir -p "$NEW/conduit-work/shop" && cp -R "$OLD/shop" "$NEW" && cp -R "$OLD/conduit-work/shop/copied" "$NEW/conduit-work/shop"`)
	workIn := func(home, name string) store.Work {
		common := home + "/shop/.git"
		origin := git.Tree{Top: home + "/shop", GitDir: common, CommonDir: common}
		return store.Work{
			ID: name, Title: "the " + name + " one", State: store.WorkOpen, Origin: origin, Merging: &store.FastForward{Checkout: origin},
			Worktree: git.Tree{Top: home + "/conduit-work/shop/" + name, GitDir: common + "/worktrees/" + name, CommonDir: common},
		}
	}
	w.cli("todo", "add", "anything")
	w.withStore(func(db *store.DB) error {
		return db.Update(func(tx *store.Tx) error {
			left := workIn(oldHome, "left")
			return errors.Join(tx.PutWork(workIn(oldHome, "copied")), tx.PutWork(left), tx.AddConversation(&store.Conversation{Bound: true, Folder: left.Worktree.Top}))
		})
	})
	file := filepath.Join(w.root, "conduit.tar.gz")
	w.cli("backup", file)

	w.state = filepath.Join(newHome, "state")
	w.env["HOME"], w.env["CONDUIT_HOME"] = newHome, w.state
	said := w.cli("restore", file)
	w.withStore(func(db *store.DB) error {
		all, err := db.Works()
		for _, got := range all {
			want := workIn(newHome, got.ID)
			if got.Origin != want.Origin || got.Worktree != want.Worktree || got.Merging.Checkout != want.Origin {
				t.Errorf("it was restored as %+v", got)
			}
		}
		return err
	})
	for _, home := range []string{oldHome, newHome} {
		want := workIn(home, "copied").Worktree
		if got := sh("git -C '" + want.Top + "' rev-parse --absolute-git-dir; cat '" + want.GitDir + "/gitdir'"); got != want.GitDir+"\n"+want.Top+"/.git" {
			t.Errorf("git's links in %s are %q", home, got)
		}
	}
	w.contains(said, "the left one", workIn(newHome, "left").Worktree.Top)
	if strings.Contains(said, "the copied one") || strings.Contains(said, "A conversation or a task works in") {
		t.Errorf("it said %s", said)
	}
}
