package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

func TestAPushIsReviewedFromItsCardAndTheCommentsReachClaude(t *testing.T) {
	const base = "https://views.example.com"
	w := newWorld(t)
	w.env["VIEW_BASE_URL"] = base
	git := exec.Command("sh", "-ec", `git init -qb main; git config user.name T; git config user.email t@example.com
		echo one > a.txt; git add .; git commit -qm Base; git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -q origin main
		git checkout -qb fix; echo rounded-once >> a.txt; echo hunter2 > .env; git add .; git commit -qm 'Round each line'`)
	git.Dir, git.Env = w.work, claudetest.Environ(w.env)
	w.must(git.Run())
	w.start()
	w.phone.Say("/diff")
	w.see("Nothing is uncommitted. This is the work since fix left main: 1 commit.")

	w.ask("a", claudetest.Bash("git push -u origin fix"))
	w.press("Diff", "Round each line")
	open, _ := w.card("Open", "1 commit for origin/fix").Button("Open")
	w.press("Deny", "Round each line")
	w.answered("a")
	w.stop()
	w.start()

	_, page := w.fetch(http.MethodGet, strings.TrimPrefix(open.WebApp, base), "")
	w.contains(page, "rounded-once", "a file named .env usually holds secrets")
	if strings.Contains(page, "hunter2") {
		t.Error("the page shows a secret file")
	}
	body := fmt.Sprintf(`{"viewId": %q, "answer": {"1:n2:n2": ["Round the total %s"]}}`, path.Base(open.WebApp), claudetest.Mark("b"))
	if status, answer := w.fetch(http.MethodPost, "/api/action", body); status != http.StatusAccepted {
		t.Fatalf("got %d %s", status, answer)
	}
	w.press("Send now", "Round the total")
	w.answered("b")
	w.contains(w.model.WaitSaw(t, "Round the total").Whole, "the lines of comment 1: a.txt, line 2", "+rounded-once")
}

func TestTheDiffOfATurnNeedsNoRepositoryAndHidesSecretFiles(t *testing.T) {
	w := newWorld(t)
	w.write(filepath.Join(w.work, ".env"), strings.Repeat("KEY=hunter2\n", 20))
	w.write(filepath.Join(w.work, "dos.txt"), "one\r\n")
	w.write(filepath.Join(w.work, ".gitattributes"), "api.ts linguist-generated\n")
	w.start()
	w.ask("a", claudetest.Bash(`mv .env notes; echo more >> notes; echo KEY=hunter3 > .env.local; printf 'two\r\n' >> dos.txt; echo made > api.ts`))
	w.press("Allow", "mv .env notes")
	w.answered("a")
	w.phone.Say("/diff  Turn")
	w.see("notes renamed")
	page := string(w.phone.WaitMessage("the page", func(m telegramtest.Message) bool { return m.File != nil }).File.Data)
	w.contains(page, "4 files · +4", "Renamed from .env", ">two<", ">CRLF<", ">generated<")
	if strings.Contains(page, "hunter") {
		t.Error("the page shows a secret file")
	}
}
