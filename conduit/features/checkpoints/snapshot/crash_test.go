package snapshot

import (
	"context"
	"os"
	"path/filepath"
	"slices"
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

func TestApplyRollsForwardFromEveryStep(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ setup, turn string }{
		"files": {
			"rm -rf .git; mkdir d ro; touch d/x ro/x; chmod 555 ro; ln -s a l",
			"rm -r a d l; mkdir a; touch a/y d; chmod 755 ro; mv ro/x ro/y; chmod 555 ro",
		},
		"refs":    {"echo staged > b; git add b", "git checkout -qb fix; echo 1 > a; commit one; git tag v1"},
		"rebuild": {"", "rm -rf .git; git init -q; git commit -q --allow-empty -m anew"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepoRig(t, c.setup)
			before := r.viewWithGit()
			span := r.turn(c.turn)
			after := r.viewWithGit()
			for step, crashed := 0, true; crashed; step++ {
				plan := r.plan(span)
				f := &fuse{}
				f.Context, f.blow = context.WithCancel(t.Context())
				f.left.Store(int64(step))
				_, err := r.store.Apply(f, plan)
				f.blow()
				crashed = err != nil
				if !crashed && step < 10 {
					t.Fatalf("only %d steps were tried", step)
				}

				r.limit(Options{})
				undone := r.apply(plan)
				r.same("after rolling forward", r.viewWithGit(), before)
				r.apply(r.plan(undone))
				r.same("after the redo", r.viewWithGit(), after)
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
