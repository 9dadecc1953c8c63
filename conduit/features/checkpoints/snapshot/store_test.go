package snapshot

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"
)

// pruneLater prunes as if two hours had passed.
func (r *rig) pruneLater(keep ...ID) {
	r.Helper()
	r.store.now = func() time.Time { return time.Now().Add(2 * time.Hour) }
	r.must(r.store.Prune(r.Context(), map[string][]ID{r.dir: keep}))
	r.store.now = time.Now
}

// has reports whether a checkpoint is kept, with all of its files.
func (r *rig) has(id ID) bool {
	r.Helper()
	isWhole, err := withFolder(r.Context(), r.store, r.dir, func(a *archive) (bool, error) { return a.checkWhole(r.Context(), id) == nil, nil })
	r.must(err)
	return isWhole
}

func (r *rig) size() int64 {
	r.Helper()
	size, err := r.store.Size()
	r.must(err)
	return size
}

func TestPruneDropsWhatIsOldAndUnwanted(t *testing.T) {
	r := newRepoRig(t, "head -c 500000 /dev/urandom > noise")
	old := r.turn("rm noise")
	kept := r.turn("echo 1 > a")
	r.must(r.store.Prune(t.Context(), nil))
	if !r.has(old.From) || r.size() < 500_000 {
		t.Error("a checkpoint of the last hour was dropped")
	}

	r.pruneLater(kept.From, kept.To)
	if r.has(old.From) || !r.has(kept.From) || r.size() > 50_000 {
		t.Errorf("the wrong checkpoints are kept, in %d bytes", r.size())
	}
	if _, err := r.store.Plan(t.Context(), r.dir, []Span{old}); !errors.Is(err, ErrMissing) {
		t.Errorf("got %v", err)
	}
	r.undo("restore a", kept)

	r.pruneLater()
	r.prints("ls ~/store", "")
	r.roundTrip("echo 2 > a", "restore a")
}

func TestAPlanOutlivesPruningWithItsBase(t *testing.T) {
	r := newRig(t, "seq 9 > f; echo 1 > g")
	span := r.turn("echo 10 >> f; rm g")
	r.sh("sed -i.bak s/2/x/ f")
	plan := r.plan(span)
	r.take()
	r.pruneLater(plan.Base)
	r.apply(plan)
	r.prints("echo $(cat f g)", "1 x 3 4 5 6 7 8 9 1")
}

func TestPruneDropsPacksThatTheRepositoryHasReplaced(t *testing.T) {
	r := newRepoRig(t, "head -c 500000 /dev/urandom > noise; commit noise; rm noise; commit quiet; "+ownersWork)
	before, id := r.viewWithGit(), r.take()
	r.sh("git stash clear; git reset -q; git gc -q --prune=now")
	if r.size() < 500_000 {
		t.Fatal("the mirror has no copy of its own to drop")
	}
	r.pruneLater(id)
	if r.size() > 50_000 {
		t.Errorf("the store still takes %d bytes", r.size())
	}
	r.sh("rm -rf .git")
	r.undo("rebuild .git", Span{From: id, To: r.take()})
	r.same("after the undo", r.viewWithGit(), before)
}

func TestDamageLosesCheckpointsOpenlyAndStopsNoNewOne(t *testing.T) {
	t.Parallel()
	const eachPack = "for f in files/objects/pack/*.pack; do chmod u+w $f; %s; done"
	for name, c := range map[string]struct {
		damage string
		isLost bool
	}{
		"stale locks":      {"touch files/index.lock files/HEAD.lock files/packed-refs.lock files/objects/pack/tmp_pack_x", false},
		"a torn cache":     {"echo junk >> cache", false},
		"no HEAD":          {": > files/HEAD", false},
		"broken settings":  {"echo '[[' > files/config", false},
		"no mirror":        {"rm -rf mirror-sha1", false},
		"a broken mirror":  {": > mirror-sha1/HEAD", false},
		"no repository":    {"rm -rf files", true},
		"empty records":    {"for f in records/*; do : > $f; done", true},
		"truncated packs":  {fmt.Sprintf(eachPack, "echo PACK > $f"), true},
		"scribbled packs":  {fmt.Sprintf(eachPack, "dd if=/dev/zero of=$f bs=1 seek=12 count=900 conv=notrunc 2>/dev/null"), true},
		"truncated tables": {"for f in files/objects/pack/*.idx; do chmod u+w $f; : > $f; done", true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepoRig(t, "seq 2000 > long")
			old := r.turn("echo 1 > a; rm long")
			r.sh("cd ~/store/*; " + c.damage)
			r.roundTrip("echo 2 > b; git commit -qm one b", "restore b, take one off main, move main")
			_, err := r.store.Plan(t.Context(), r.dir, []Span{old})
			if errors.Is(err, ErrMissing) != c.isLost || r.has(old.From) == c.isLost || !c.isLost && err != nil {
				t.Errorf("the old checkpoint gives %v", err)
			}
			r.pruneLater(old.From, r.take())
		})
	}
}

func TestObjectsAreCopiedToAnotherFileSystem(t *testing.T) {
	r := newRepoRig(t, ownersWork+"git repack -q")
	dir, err := os.MkdirTemp("/dev/shm", "snapshot")
	if err != nil {
		t.Skip("there is no second file system: ", err)
	}
	defer os.RemoveAll(dir)
	r.store = NewStore(Options{Dir: dir, Env: r.env})
	r.roundTrip("rm -rf .git", "rebuild .git")

	r.store = NewStore(Options{Dir: filepath.Join(dir, "small"), Env: r.env, MaxFolderSize: 100})
	r.undo("recreate a, unrecorded .git/", r.turn("rm -rf .git a"))
}

func TestCheckpointsMayBeTakenAtOnce(t *testing.T) {
	r := newRepoRig(t, "")
	var takers sync.WaitGroup
	for i := range 8 {
		takers.Go(func() {
			written := os.WriteFile(filepath.Join(r.dir, fmt.Sprint(i)), nil, 0o600)
			id, err := r.store.Take(t.Context(), r.dir)
			if err := errors.Join(written, err, r.store.Prune(t.Context(), nil)); err != nil || !r.has(id) {
				t.Errorf("checkpoint %q is not whole: %v", id, err)
			}
		})
	}
	takers.Wait()
}

// BenchmarkTurnAmong20000Files reports the cost of two checkpoints and a summary, around an edit
// of one file, as a multiple of one `git status`.
func BenchmarkTurnAmong20000Files(b *testing.B) {
	r := newRig(b, "git init -q; for i in $(seq 0 199); do mkdir -p src/d$i; done")
	for i := range 20_000 {
		r.must(os.WriteFile(filepath.Join(r.dir, fmt.Sprintf("src/d%d/f%d.txt", i%200, i)), fmt.Appendln(nil, "line", i), 0o644))
	}
	r.sh("sleep 1; commit first")
	began := time.Now()
	r.take()
	first := time.Since(began)

	var statuses, turns []time.Duration
	for i := 0; b.Loop(); i++ {
		status := exec.Command("git", "status", "--porcelain")
		status.Dir, status.Env = r.dir, r.env
		began := time.Now()
		r.must(status.Run())
		statuses = append(statuses, time.Since(began))

		began = time.Now()
		from := r.take()
		r.must(os.WriteFile(filepath.Join(r.dir, "edited.txt"), fmt.Appendln(nil, i), 0o644))
		if summary := r.summarize(Span{From: from, To: r.take()}); summary.Files != 1 {
			b.Fatalf("the summary is %+v", summary)
		}
		turns = append(turns, time.Since(began))
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1e3
	}
	b.ReportMetric(median(turns)/median(statuses), "x-git-status")
	b.ReportMetric(median(turns), "ms/turn")
	b.ReportMetric(first.Seconds()*1e3, "ms/first-checkpoint")
}
