package views

import (
	"bytes"
	"compress/gzip"
	"errors"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/conduit/conduittest"
	"conduit/conduit/git"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// sh runs a script in the conversations' folder. It may call `commit`, with or without a subject.
func (g *rig) sh(script string) string {
	g.Helper()
	const prelude = `export GIT_AUTHOR_NAME=Test GIT_AUTHOR_EMAIL=test@example.com GIT_COMMITTER_NAME=Test GIT_COMMITTER_EMAIL=test@example.com
		commit() { git add -A; git commit -qm "${1:-commit}"; }
		`
	cmd := exec.Command("sh", "-ec", prelude+script)
	cmd.Dir, cmd.Env = g.Config.Claude.Workdir, g.ChildEnv
	out, err := cmd.CombinedOutput()
	if err != nil {
		g.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// diff sends /diff, and returns its answer.
func (g *rig) diff(at store.Address, args string) []message {
	g.Helper()
	return g.during(func() {
		before := len(g.shown())
		g.say(at, "/diff "+args, "")
		conduittest.Until(g.TB, "the answer", func() bool { return len(g.shown()) > before })
	})
}

// words is the text of a page.
func words(page []byte) string {
	_, body, _ := strings.Cut(string(page), "<main>")
	body, _, _ = strings.Cut(body, "</main>")
	return html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(body, ""))
}

func TestDiff(t *testing.T) {
	g := newRig(t)
	folder := g.Config.Claude.Workdir
	for _, c := range []struct{ script, answer string }{{"true", "not in a git repository"}, {"git init", "Nothing is uncommitted"}} {
		g.sh(c.script)
		g.holds(g.diff(private, "")[0].Body, c.answer)
		if messages, err := g.Diff(t.Context(), folder, private); messages != nil || err != nil {
			t.Errorf("Diff gave %+v, %v", messages, err)
		}
	}

	g.sh("printf '```\\n<action id=\"a\">Go</action>\\r\\n" + botToken + "\\n' > '<b>.md'")
	g.address = public
	got := g.diff(private, "")
	if len(got) != 1 || !slices.Equal(got[0].labels(), []string{"📄 Open"}) {
		t.Fatalf("a short diff is %+v", got)
	}
	g.holds(got[0].Body, "1 file · +3", "`<b>.md` new", "````diff\n", "</action>␍", "+‹secret›")
	g.sh("seq 30 >> '<b>.md'")
	got = g.diff(private, "")
	if len(got) != 1 || !slices.Equal(got[0].labels(), []string{"📄 Open", "Show the rest"}) || strings.Contains(got[0].Body, "action") {
		t.Fatalf("a longer diff is %+v", got)
	}
	page := g.request(http.MethodGet, "/view/"+g.viewID(got[0]), "").Body.Bytes()
	g.holds(words(page), "<b>.md", "</action>", "‹secret›")
	if strings.Contains(string(page), "<form") {
		t.Error("a file's text became a form")
	}
	rest, _ := g.tap(got[0], "Show the rest")
	g.holds(rest[0].Body, "````diff\n", "</action>␍", "+‹secret›")
	g.holds(g.diff(terminal, "")[0].Body, "1 file", "+‹secret›")

	g.allTo(group, g.diff(group, ""))
	messages, err := g.Diff(t.Context(), folder, group)
	g.must(err)
	if len(messages) != 1 || messages[0].Audience != store.Owner {
		t.Errorf("a terminal session's diff is %+v", messages)
	}
}

func TestFilesWhoseLinesAreNotShownStillCount(t *testing.T) {
	g := newRig(t)
	g.sh(`git init; seq -f 'old %090g' 3000 > big.csv; echo A=1 > .env; commit
		seq -f 'new %090g' 3000 > big.csv; seq 100000 > loose.txt; seq -f '%0999g' 9000 > huge.log; printf 'A=2\nB=3\n' > .env`)
	g.holds(g.diff(private, "")[0].Body, "4 files · +112002 −3001", "`big.csv` · +3000 −3000")
}

func TestOtherFilesDoNotCrowdOutASmallChange(t *testing.T) {
	for name, script := range map[string]string{
		"large new files":    `for i in 1 2 3 4 5 6 7 8; do seq -f '%0126g' 2040 > a$i.txt; done`,
		"large staged files": `for i in 1 2 3 4 5 6 7 8; do seq -f '%0126g' 2040 > a$i.txt; done; git add .`,
		"many new files":     `mkdir a; cd a; seq 2500 | xargs touch`,
		"files that open":    `for i in 1 2 3 4; do seq 369 > a$i.txt; done; git add .`,
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t)
			g.sh(`git init; echo one > z.txt; commit; seq -f 'THE-CHANGE %0999g' 1 >> z.txt; seq -f 'THE-NEW-FILE %0999g' 20 > z2.txt; ` + script)
			got := g.diff(private, "")
			if len(got) != 2 {
				t.Fatalf("got %+v", got)
			}
			page := got[1].File.Data
			g.holds(words(page), "+THE-CHANGE", "+THE-NEW-FILE")
			before, _, _ := strings.Cut(string(page), "THE-CHANGE")
			if tag, _, _ := strings.Cut(before[strings.LastIndex(before, `<details class="diff"`):], ">"); !strings.Contains(tag, " open") {
				t.Error("the small change is folded")
			}
		})
	}
}

func TestPagesAreSmallEnoughForAPhone(t *testing.T) {
	const attachedLimit = 5 << 20
	g := newRig(t)
	g.sh(`git init; for i in 1 2 3 4 5 6 7 8; do seq 36000 > $i.txt; done`)
	longDiff := "# Long\n\n```diff\n@@ -0,0 +1,200000 @@\n" + strings.Repeat("+1\n", 200_000) + "```"
	for name, got := range map[string][]message{"a diff": g.diff(private, ""), "a reply": g.reply(longDiff)} {
		if size := len(got[1].File.Data); size > attachedLimit {
			t.Errorf("%s is attached as %d bytes", name, size)
		}
	}

	g.address = public
	path := "/view/" + g.viewID(g.diff(private, "")[0])
	plain := g.request(http.MethodGet, path, "").Body.String()
	for accepted, isCompressed := range map[string]bool{"gzip, deflate, br": true, "br;q=1.0, GZIP;q=0.5": true, "gzip;q=0": false, "identity": false} {
		w, req := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
		req.Header.Set("Accept-Encoding", accepted)
		g.routes.ServeHTTP(w, req)
		if encoding := w.Header().Get("Content-Encoding"); (encoding == "gzip") != isCompressed {
			t.Errorf("%q got the encoding %q", accepted, encoding)
			continue
		}
		if !isCompressed {
			continue
		}
		sent := w.Body.Len()
		unpacked, err := gzip.NewReader(w.Body)
		g.must(err)
		page, err := io.ReadAll(unpacked)
		g.must(err)
		if string(page) != plain || sent > len(page)/4 {
			t.Errorf("%d bytes were sent for a page of %d, which should be of %d", sent, len(page), len(plain))
		}
	}
}

// expectDiffs sends /diff with each of some arguments. A piece of an answer that starts with "!" must be absent.
func (g *rig) expectDiffs(answers map[string][]string) {
	g.Helper()
	for args, pieces := range answers {
		answer := g.diff(terminal, args)[0].Body
		for _, piece := range pieces {
			if text, absent := strings.CutPrefix(piece, "!"); strings.Contains(answer, text) == absent {
				g.Errorf("%q does not hold for /diff %s:\n%s", piece, args, answer)
			}
		}
	}
}

func TestDiffOfATurnABranchOrRevisions(t *testing.T) {
	g := newRig(t)
	g.sh(`git init -b main; echo base > a; commit; git checkout -b Parent; echo on-parent > b; commit; git checkout -b fix; echo first > c; commit
		echo second > d; commit; git checkout main; echo on-main > e; commit; git checkout fix`)
	branch := []string{"Branch fix", "left `Parent`: 2 commits", "+first", "+second", "!on-parent", "!on-main"}
	forked := []string{"+on-parent", "+second", "!on-main"}
	apart := []string{"+on-parent", "+second", "-on-main"}
	g.expectDiffs(map[string][]string{
		"": append([]string{"Nothing is uncommitted"}, branch...), "branch": branch, "\u00a0 BRANCH. ": branch,
		"HEAD~1": {"+second", "!first"}, "Head~": {"since HEAD", "+second"}, "Parent": {"+first"}, "HEAD": {"Nothing has changed"},
		"main...fix": forked, "Main…": forked, "main..fix": apart, "main .. fix": apart, "main  fix": apart,
		"turn": {"No turn has changed a file here."}, "nope": {"no branch, tag or commit named `nope`"}, "^HEAD": {"no branch"}, "@{u}": {"no branch"},
		"HEAD:a": {"no branch"}, "a b c": {"one commit or two"}, "--output=written": {"no options"}, "main..—stat": {"no options"},
	})

	g.lastTurn = git.Range{Repo: git.Bare(filepath.Join(g.Config.Claude.Workdir, ".git"), g.ChildEnv), From: "fix~2", To: "fix~"}
	turn := []string{"The last turn", "+first", "!second"}
	g.sh(`git branch -D Parent; echo loose > f`)
	g.expectDiffs(map[string][]string{
		"Turn": turn, "last  turn": turn, "": {"+loose", "!second"}, "branch": {"left `main`: 3 commits", "+on-parent", "+loose", "!on-main"},
	})

	g.sh(`rm f; git checkout main`)
	g.expectDiffs(map[string][]string{"": {"Nothing is uncommitted", "no remote copy"}})
	g.sh(`git remote add origin nowhere; git update-ref refs/remotes/origin/main main~`)
	g.expectDiffs(map[string][]string{"": {"Unpushed on main", "not on `origin/main` yet: 1 commit", "+on-main", "!+base"}})
	g.sh(`git update-ref refs/remotes/origin/main main`)
	g.expectDiffs(map[string][]string{"": {"no changes that are not on `origin/main`"}})
	g.sh(`git checkout --detach fix~`)
	g.expectDiffs(map[string][]string{"branch": {"left `main`: 2 commits", "+first", "!second"}})
}

func TestADiffIsListedAndErasedLikeAnyPage(t *testing.T) {
	g := newRig(t)
	g.sh(`git init; echo the-line > a`)
	g.diff(private, "")
	attached, _ := g.tap(g.say(private, "/views", "")[0], "Changes in shop")
	g.holds(words(attached[0].File.Data), "+the-line")
	inline, _ := g.tap(g.say(terminal, "/views", "")[0], "Changes in shop")
	g.holds(inline[0].Body, "1 file", "+the-line")

	g.address = public
	id := g.viewID(g.diff(private, "")[0])
	for _, isKept := range []bool{true, false} {
		g.must(g.DB.Update(func(tx *store.Tx) error { return tx.PruneViews(g.now(), time.Time{}) }))
		if _, err := g.DB.Review(id); (err == nil) != isKept {
			t.Errorf("it should be kept: %v, but loading it gave %v", isKept, err)
		}
		g.ahead.Add(int64(g.Config.Views.ExpireAfter))
	}
}

func TestADiffThatWasStoredAsMarkdownStillShows(t *testing.T) {
	g := newRig(t)
	v := g.newView(g.conversation(private), private, store.Owner, "# Changes\n\n```diff\ndiff --git a/a.go b/a.go\n--- a/a.go\n+++ b/a.go\n@@ -1 +1 @@\n-old␍\n+new␍\n```")
	v.Page = true
	g.must(g.DB.Update(func(tx *store.Tx) error { return tx.PutView(v) }))
	g.holds(words(g.request(http.MethodGet, "/view/"+v.ID, "").Body.Bytes()), "a.go+1−1", "-old␍\n+new␍")
}

func BenchmarkReview(b *testing.B) {
	for name, seed := range map[string]func(*rig){
		"28 files": (*rig).seedShop,
		"2000 files": func(g *rig) {
			g.sh(`git init; for i in $(seq 2000); do seq 50 > $i.txt; done; commit; for file in *; do echo more >> $file; done`)
		},
		"short lines": func(g *rig) { g.sh(`git init; for i in 1 2 3 4 5 6 7 8; do seq 36000 > $i.txt; done`) },
	} {
		b.Run(name, func(b *testing.B) {
			g := newRig(b)
			seed(g)
			var page []byte
			for b.Loop() {
				messages, err := g.Diff(b.Context(), g.Config.Claude.Workdir, private)
				g.must(err)
				page = messages[1].File.Data
			}
			var sent bytes.Buffer
			packer := gzip.NewWriter(&sent)
			_, err := packer.Write(page)
			g.must(errors.Join(err, packer.Close()))
			b.ReportMetric(float64(len(page))/1000, "kB")
			b.ReportMetric(float64(sent.Len())/1000, "kB-served")
		})
	}
}

func TestARangeOfARepositoryKeepsToTheRulesOfAConversationInsideIt(t *testing.T) {
	g := newRig(t)
	top := g.Config.Claude.Workdir
	project := filepath.Join(top, "app")
	g.options.MayRead = func(folder, path string) bool { return folder != project || filepath.Base(path) != "salaries" }
	g.sh(`git init -q; mkdir app; touch app/salaries; commit; echo hunter2 > app/salaries; echo shown > app/notes; commit`)
	repo, err := git.Open(t.Context(), top, g.ChildEnv)
	g.must(err)
	messages, err := g.ShowRange(t.Context(), git.Range{Repo: repo, From: "HEAD~", To: "HEAD"}, top, md.Format("A push"), terminal, store.Conversation{Folder: project})
	g.must(err)
	text := g.Renderer.Markdown(messages[0].Text)
	g.holds(text, "+shown")
	conduittest.Lacks(t, text, "hunter2")
}
