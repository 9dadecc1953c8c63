package snapshot

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFilesComeBackExactly(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ setup, turn, plan string }{
		"edits":          {"echo 1 > a; echo 2 > b", "echo x > a; rm b; mkdir -p new/er; echo 3 > new/er/c", "restore a, recreate b, delete new/er/c"},
		"modes":          {"touch key tool other; chmod 600 key; chmod 4750 tool; mkdir -m 1770 d; touch d/f", "chmod 644 key tool; chmod 755 d", "restore d/, restore key, restore tool"},
		"empty folders":  {"mkdir -p gone/deep", "rm -r gone; mkdir made", "recreate gone/deep/, delete made/"},
		"links":          {"ln -s /nowhere l; ln -s .. up; ln -s x .gitmodules", "rm l up .gitmodules; ln -s other l", "recreate .gitmodules, restore l, recreate up"},
		"kinds":          {"echo 1 > f; mkdir d; echo 2 > d/x; ln -s f l", "rm -r f d l; mkdir f; touch f/y; ln -s f d; echo 3 > l", "restore d/, recreate d/x, restore f, delete f/y, restore l"},
		"case":           {"echo 1 > readme", "mv readme README", "delete README, recreate readme"},
		"read-only":      {"mkdir d; echo 1 > d/f; chmod 444 d/f; chmod 555 d", "chmod 755 d; rm -f d/f; echo 2 > d/g; chmod 555 d", "recreate d/f, delete d/g"},
		"everything":     {"mkdir d; echo 1 > d/f", "rm -r d", "recreate d/f"},
		"nothing before": {"", "touch f", "delete f"},
		"small ignored":  {"echo .env > .gitignore; echo A=1 > .env", "echo A=2 > .env", "restore .env"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.setup)
			if span := r.roundTrip(c.turn, c.plan); !r.summarize(span).Changed() {
				t.Error("the summary saw no change")
			}
		})
	}
}

func TestAttributesChangeNoByte(t *testing.T) {
	r := newRepoRig(t, `git config core.autocrlf true
		printf '* text eol=lf ident\nwide working-tree-encoding=UTF-16LE\n' > .gitattributes
		printf 'one\r\ntwo\n$Id: x $\r' > mixed; printf 'a\0\r\0\n\0' > wide`)
	r.roundTrip("echo > mixed; rm wide", "restore mixed, recreate wide")
}

func TestAFolderThatWasDeletedComesBack(t *testing.T) {
	r := newRepoRig(t, "")
	before := r.viewWithGit()
	r.undo("recreate a, recreate b, rebuild .git", r.turn(`rm -rf "$PWD"`))
	r.same("after the undo", r.viewWithGit(), before)
}

func TestLaterChangesAreMergedOrLeft(t *testing.T) {
	r := newRig(t, "seq 9 > clean; seq 9 > overlap; printf '\\0one' > binary; echo 1 > mode; echo 1 > untouched; mkdir d; echo 1 > d/f; echo 1 > d/g")
	span := r.turn(`sed -i.bak s/1/turn/ clean overlap mode; rm *.bak d/f; printf '\0two' > binary; mkdir new; echo 1 > new/f; echo 1 > edited`)
	r.sh(`echo owner >> clean; echo owner > overlap; printf '\0three' > binary; chmod 600 mode; echo 2 > untouched
		echo 1 > new/mine; echo 2 >> edited; rm -r d; echo file > d`)
	later := r.view()
	undone := r.undo("merge clean, merge mode, delete new/f, conflict binary, conflict d/f, conflict edited, conflict overlap", span)
	r.prints("head -1 clean; tail -1 clean; cat overlap mode untouched; ls new; ls -l mode | cut -c-10", "1\nowner\nowner\n1\n2\nmine\n-rw-------")
	r.apply(r.plan(undone))
	r.same("after the redo", r.view(), later)
}

func TestSeveralTurnsAreTakenBackAroundTheOwnersEdits(t *testing.T) {
	r := newRig(t, "seq 9 > f")
	first := r.turn("sed -i.bak s/1/first/ f; rm f.bak; touch passing")
	r.sh("sed -i.bak s/5/owner/ f; rm f.bak")
	second := r.turn("sed -i.bak s/9/second/ f; rm f.bak passing")
	r.undo("merge f", first, second)
	r.prints("echo $(cat f) $(ls)", "1 2 3 4 owner 6 7 8 9 f")
}

func TestWhatIsUnrecordedIsNamedAndLeft(t *testing.T) {
	r := newRig(t, `printf 'deps\nold\nquiet\n*.log\n' > .gitignore; mkdir deps old quiet; touch deps/x old/x quiet/x
		big() { head -c "$1" /dev/zero > "$2"; }; big 3000000 video; big 3000000 still; echo 1 > grows`)
	r.limit(Options{MaxFileSize: 2 << 20})
	span := r.turn(`echo more >> deps/x; rm -r old video; mkfifo pipe; mkdir -p sub/deps; touch sub/deps/x sub/f
		head -c 1500000 /dev/zero | tee large.log > large.txt; head -c 3000000 /dev/zero > grows`)
	socket, err := net.Listen("unix", filepath.Join(r.dir, "s"))
	if err == nil { // The path may be too long for a socket.
		defer socket.Close()
	}
	r.undo("delete large.txt, delete sub/f, unrecorded deps/, unrecorded grows, unrecorded large.log, unrecorded old/, "+
		"unrecorded pipe, unrecorded sub/deps/, unrecorded video", span)
	r.prints("ls sub/deps/x pipe large.log", "large.log\npipe\nsub/deps/x")
}

func TestUnreadableFilesAreNamedAndLeft(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read everything")
	}
	r := newRig(t, "echo 1 > f; echo 1 > locked; mkdir closed; touch closed/x")
	r.undo("restore f, unrecorded closed/, unrecorded locked", r.turn("echo 2 > f; chmod 0 locked closed"))
}

func TestChangingTheIgnoreRulesDeletesNothingThatWasThere(t *testing.T) {
	r := newRepoRig(t, "echo deps > .gitignore; mkdir deps src; echo 1 > deps/x; echo 1 > src/y")
	before := r.view()
	span := r.turn("echo src > .gitignore")
	if got := r.summarize(span); got != (Summary{Branch: "main", Files: 1, Added: 1, Removed: 1}) {
		t.Errorf("the summary is %+v", got)
	}
	trees, err := r.store.Range(t.Context(), r.dir, span)
	r.must(err)
	if listing, err := trees.Repo.Run(t.Context(), "diff", "--name-only", trees.From, trees.To); listing != ".gitignore\n" {
		t.Errorf("the range has %q, with error %v", listing, err)
	}
	r.undo("restore .gitignore, unrecorded deps/, unrecorded src/", span)
	r.same("after the undo", r.view(), before)
}

func TestDeletingTheIgnoreRulesOfAHugeFolderCanBeUndone(t *testing.T) {
	r := newRig(t, "echo deps > .gitignore; mkdir deps; cd deps; touch $(seq 50)")
	r.limit(Options{MaxFiles: 20})
	r.roundTrip("rm .gitignore", "recreate .gitignore")
}

func TestTrackedFilesAreRecordedWhereverTheyAre(t *testing.T) {
	r := newRepoRig(t, "echo vendor > .gitignore; mkdir vendor; echo 1 > vendor/lib; git add -f vendor; commit vendor")
	r.roundTrip("echo 2 > vendor/lib", "restore vendor/lib")
}

func TestAFolderThatItsRepositoryIgnoresIsStillRecorded(t *testing.T) {
	r := newRig(t, "git init -q ~; echo '*' > ~/.gitignore; mkdir d; echo 1 > d/f")
	r.roundTrip("echo 2 > d/f", "restore d/f")
}

func TestNestedRepositoriesHaveTheirWorkingFilesRecorded(t *testing.T) {
	r := newRepoRig(t, `git init -q ~/lib; (cd ~/lib; mkdir d; echo 1 > d/f; commit lib)
		git -c protocol.file.allow=always submodule -q add ~/lib module; commit module; git clone -q ~/lib nested`)
	r.roundTrip("echo 2 > nested/d/f; rm -r module", "recreate module/.git, recreate module/d/f, restore nested/d/f")
	r.undo("recreate nested/d/f, unrecorded nested/.git/", r.turn("rm -rf nested"))
}

func TestExcludedPathsAreNeitherRecordedNorNamed(t *testing.T) {
	r := newRig(t, "mkdir -p deep/state; echo 1 > deep/state/db")
	r.store = NewStore(Options{Dir: filepath.Join(r.dir, "deep", "store"), Env: r.env, Exclude: []string{filepath.Join(r.dir, "deep", "state")}})
	r.undo("delete f", r.turn("echo 2 > deep/state/db; touch f"))
	r.prints("cat deep/state/db", "2")
}

func TestAnUndoFollowsNoLink(t *testing.T) {
	t.Parallel()
	for _, target := range []string{"~/outside", "inside"} {
		t.Run(target, func(t *testing.T) {
			r := newRig(t, "mkdir d inside ~/outside; echo 1 > d/f; echo 1 > d/gone")
			plan := r.plan(r.turn("echo 2 > d/f; rm d/gone; echo 2 > d/new"))
			r.sh("mv d/* " + target + "; rmdir d; ln -s " + target + " d")
			r.apply(plan, "d/f", "d/gone")
			r.prints("cd "+target+"; ls -A; cat f", "f\nnew\n2")
		})
	}
}

func TestApplyLeavesWhatChangedSinceThePlan(t *testing.T) {
	r := newRig(t, "echo 1 > edited; echo 1 > deleted; echo 1 > plain")
	plan := r.plan(r.turn("echo 2 | tee edited plain > made; rm deleted; mkdir d"))
	r.sh("echo mine | tee edited deleted made d/f > other")
	later := r.view()
	undone := r.apply(plan, "d/", "deleted", "edited", "made")
	r.prints("cat edited deleted made d/f plain", "mine\nmine\nmine\nmine\n1")
	r.undo("restore plain", undone)
	r.same("after the redo", r.view(), later)
}

func TestTheDigestChangesOnlyWithWhatThePlanDoes(t *testing.T) {
	r := newRepoRig(t, "seq 9 > f")
	span := r.turn("echo 10 >> f; commit second")
	first := r.plan(span).Digest()
	r.sh("touch unrelated; git status >/dev/null")
	if r.plan(span).Digest() != first {
		t.Error("an unrelated file changed the digest")
	}
	r.sh("sed -i.bak s/2/x/ f")
	if r.plan(span).Digest() == first {
		t.Error("a merge has the digest of a plain restore")
	}
	if plan := r.plan(r.turn("git status")); !plan.IsEmpty() {
		t.Errorf("a turn that changed nothing has the plan %s", describe(plan))
	}
}

func TestAnEditThatKeepsTheSizeAndTimeIsSeen(t *testing.T) {
	r := newRig(t, "echo 0 > f; touch -t 202001010000 f")
	for i := 1; i < 10; i++ {
		if span := r.turn(fmt.Sprintf("echo %d > f; touch -t 202001010000 f", i)); r.summarize(span).Files != 1 {
			t.Fatalf("edit %d was missed", i)
		}
	}
}

func TestSummariesCountAsGitDoes(t *testing.T) {
	r := newRepoRig(t, "seq 50 > moved; touch key; commit more")
	for script, want := range map[string]Summary{
		"git status; touch a":                     {},
		"mv moved renamed":                        {Files: 1},
		"chmod 600 key":                           {Files: 1},
		"printf '\\0' > bin; seq 3 > 'tab\there'": {Files: 2, Added: 3},
		"echo x > b; git commit -qm b b":          {Files: 1, Added: 1, Removed: 1, Commits: 1, RefsChanged: true},
		"git tag v1":                              {RefsChanged: true},
	} {
		want.Branch = "main"
		if got := r.summarize(r.turn(script)); got != want {
			t.Errorf("%s: got %+v, want %+v", script, got, want)
		}
	}
}

func TestTakeSaysWhyItCannot(t *testing.T) {
	r := newRig(t, "touch $(seq 30); seq 1000 > f")
	for want, o := range map[string]Options{
		"more than 20 files":   {MaxFiles: 20},
		"the limit is 1.0 KiB": {MaxFolderSize: 1024},
		"git is not installed": {Env: []string{"PATH=" + r.dir}},
		"Conduit's own state":  {Exclude: []string{r.dir}},
	} {
		o.Dir = t.TempDir()
		if _, err := NewStore(o).Take(t.Context(), r.dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
