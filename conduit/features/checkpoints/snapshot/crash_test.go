package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

// A fuse is a context that ends at the nth time that it is looked at, which Apply does before each step.
type fuse struct {
	context.Context
	blow context.CancelFunc
	left atomic.Int64
}

func (f *fuse) Err() error {
	if f.left.Add(-1) < 0 {
		f.blow()
	}
	return f.Context.Err()
}

// crashAt reports whether Apply was cut off before it had finished.
func (r *rig) crashAt(step int64, plan Plan) bool {
	f := &fuse{}
	f.Context, f.blow = context.WithCancel(r.Context())
	defer f.blow()
	f.left.Store(step)
	_, err := r.store.Apply(f, plan)
	if err != nil && !errors.Is(err, context.Canceled) {
		r.Fatal(err)
	}
	r.limit(Options{})
	return err != nil
}

func TestApplyRollsForwardFromEveryStep(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		setup, turn string
		states      int // at least, counting the first and the last
	}{
		"files": {
			"rm -rf .git; mkdir d ro; touch d/x ro/x; chmod 555 ro; ln -s a l",
			"rm -r a d l; mkdir a; touch a/y d; chmod 755 ro; mv ro/x ro/y; chmod 555 ro", 12,
		},
		"refs":    {"echo staged > b; git add b", "git checkout -qb fix; echo 1 > a; commit one; git tag v1", 6},
		"rebuild": {"", "rm -rf .git; git init -q; git commit -q --allow-empty -m anew", 4},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepoRig(t, c.setup)
			before := r.viewWithGit()
			span := r.turn(c.turn)
			after := r.viewWithGit()
			seen := map[string]bool{}
			for step, plan := int64(0), r.plan(span); r.crashAt(step, plan); step++ {
				now := r.view()
				for path := range now {
					if !strings.HasPrefix(path, temporaryPrefix) && !isDir(filepath.Join(r.dir, path)) && now[path] != before[path] && now[path] != after[path] {
						t.Errorf("after step %d, %s is half done", step, path)
					}
				}
				// A state that has been seen is left for the next attempt to go on from, and to crash in again.
				state := strings.ReplaceAll(fmt.Sprint(now, r.sh("cat .git/HEAD .git/refs/*/* || true; git ls-files -s || true")), string(plan.Base), "")
				if seen[state] {
					continue
				}
				seen[state] = true
				undone := r.apply(plan)
				r.same("after rolling forward", r.viewWithGit(), before)
				r.apply(r.plan(undone))
				r.same("after the redo", r.viewWithGit(), after)
				plan = r.plan(span)
			}
			r.same("after many crashes", r.viewWithGit(), before)
			if len(seen) < c.states {
				t.Errorf("it crashed in only %d states", len(seen))
			}
		})
	}
}

func TestApplyClearsAwayAFileThatACrashLeftHalfWritten(t *testing.T) {
	r := newRig(t, "mkdir d; echo 1 > d/f")
	before := r.view()
	span := r.turn("echo 2 > d/f")
	plan := r.plan(span)
	r.must(os.WriteFile(filepath.Join(r.dir, "d", temporaryPrefix+string(plan.Base)), []byte("half"), 0o600))
	if r.summarize(Span{From: span.To, To: r.take()}).Changed() {
		t.Error("the half-written file was recorded")
	}
	r.apply(plan)
	r.same("after the undo", r.view(), before)
}

func TestAFinishedPlanIsNotAppliedAgain(t *testing.T) {
	r := newRig(t, "echo 1 > f")
	plan := r.plan(r.turn("echo 2 > f"))
	first := r.apply(plan)
	r.sh("echo 2 > f")
	if again := r.apply(plan); !slices.Equal([]ID{again.From, again.To}, []ID{first.From, first.To}) {
		t.Errorf("got %v, and before %v", again, first)
	}
	r.prints("cat f", "2")
}
