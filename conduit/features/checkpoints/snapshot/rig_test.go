package snapshot

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A rig is a folder with a home and a store of its own.
type rig struct {
	testing.TB
	home, dir string
	env       []string
	store     *Store
}

const gitConfig = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"

// newRig runs a shell script in a new folder.
func newRig(tb testing.TB, script string) *rig {
	if t, ok := tb.(*testing.T); ok {
		t.Parallel()
	}
	home, err := filepath.EvalSymlinks(tb.TempDir())
	r := &rig{TB: tb, home: home, dir: filepath.Join(home, "work"), env: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}}
	r.must(err)
	r.must(os.Mkdir(r.dir, 0o755))
	r.must(os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(gitConfig), 0o600))
	tb.Cleanup(func() { r.must(exec.Command("chmod", "-R", "u+rwX", home).Run()) })
	r.limit(Options{})
	r.sh(script)
	return r
}

// newRepoRig starts the script in a repository with one commit, of the files a and b.
func newRepoRig(tb testing.TB, script string) *rig {
	return newRig(tb, "git init -q; echo a > a; echo b > b; commit first\n"+script)
}

// withRemote is a script that gives the repository a remote, of which ~/other is another clone.
const withRemote = `git init -q --bare ~/remote; git remote add origin ~/remote; git push -qu origin main; git clone -q ~/remote ~/other
`

func (r *rig) limit(o Options) {
	o.Dir, o.Env = filepath.Join(r.home, "store"), r.env
	r.store = NewStore(o)
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// sh runs a script in the folder. It may call `commit SUBJECT`, which commits everything.
func (r *rig) sh(script string) string {
	r.Helper()
	cmd := exec.Command("sh", "-ec", `umask 022; commit() { git add -A; git commit -qm "$1"; }`+"\n"+script)
	cmd.Dir, cmd.Env = r.dir, r.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// prints checks what a script prints.
func (r *rig) prints(script, want string) {
	r.Helper()
	if got := r.sh(script); got != want {
		r.Errorf("%s printed:\n%s\nwant:\n%s", script, got, want)
	}
}

func (r *rig) take() ID {
	r.Helper()
	id, err := r.store.Take(r.Context(), r.dir)
	r.must(err)
	return id
}

// turn runs a script between two checkpoints.
func (r *rig) turn(script string) Span {
	r.Helper()
	from := r.take()
	r.sh(script)
	return Span{From: from, To: r.take()}
}

func (r *rig) summarize(span Span) Summary {
	r.Helper()
	summary, err := r.store.Summarize(r.Context(), r.dir, span)
	r.must(err)
	return summary
}

// plan returns a plan that has been through JSON, as one does that is stored.
func (r *rig) plan(spans ...Span) Plan {
	r.Helper()
	plan, err := r.store.Plan(r.Context(), r.dir, spans)
	r.must(err)
	data, err := json.Marshal(plan)
	r.must(err)
	var stored Plan
	r.must(json.Unmarshal(data, &stored))
	if stored.Digest() != plan.Digest() {
		r.Fatalf("JSON changed the plan: %s", data)
	}
	return stored
}

func (r *rig) apply(plan Plan, skipped ...string) Span {
	r.Helper()
	span, err := r.store.Apply(r.Context(), plan)
	r.must(err)
	if !slices.Equal(span.Skipped, skipped) {
		r.Errorf("it skipped %q, want %q", span.Skipped, skipped)
	}
	return span
}

// undo checks the plan against a description, and applies it.
func (r *rig) undo(want string, spans ...Span) Span {
	r.Helper()
	plan := r.plan(spans...)
	if got := describe(plan); got != want {
		r.Errorf("the plan is:\n%s\nwant:\n%s", got, want)
	}
	return r.apply(plan)
}

// describe writes a plan on one line, with no hashes.
func describe(p Plan) string {
	var parts []string
	add := func(format string, args ...any) { parts = append(parts, fmt.Sprintf(format, args...)) }
	for _, f := range p.Files {
		add("%s %s", f.Action, f.Path)
	}
	for _, path := range p.Conflicts {
		add("conflict %s", path)
	}
	for _, path := range p.Unrecorded {
		add("unrecorded %s", path)
	}
	for _, c := range p.Commits {
		add("take %s off %s", c.Subject, c.Branch)
	}
	for _, c := range slices.Concat(p.RestoredCommits, p.Stashes) {
		add("put %s on %s", c.Subject, c.Branch)
	}
	for _, c := range p.KeptCommits {
		add("keep %s (%s)", c.Subject, c.Reason)
	}
	for _, ref := range p.Refs {
		switch {
		case ref.From == "":
			add("create ref %s", ref.Name)
		case ref.To == "":
			add("delete ref %s", ref.Name)
		default:
			add("move %s", ref.Name)
		}
	}
	if p.Head != nil && len(p.Head.To) >= hashLength {
		add("detach")
	} else if p.Head != nil {
		add("switch to %s", p.Head.To)
	}
	if p.RebuildsGit {
		add("rebuild .git")
	}
	if p.RemovesGit {
		add("remove .git")
	}
	return strings.Join(parts, ", ")
}

// A view is everything about a folder that an undo must put back.
type view map[string]string

// view reads the folder without the code under test.
func (r *rig) view() view {
	r.Helper()
	v := view{}
	r.must(filepath.WalkDir(r.dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == r.dir {
			return err
		}
		if path == filepath.Join(r.dir, ".git") && d.IsDir() {
			return filepath.SkipDir
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		var content []byte
		var target string
		switch {
		case info.Mode().IsRegular():
			content, err = os.ReadFile(path)
		case info.Mode()&fs.ModeSymlink != 0:
			target, err = os.Readlink(path)
		}
		v[path[len(r.dir)+1:]] = fmt.Sprintf("%s %q %q", info.Mode(), content, target)
		return err
	}))
	return v
}

// viewWithGit adds the refs, HEAD, the index, the stash and the settings.
func (r *rig) viewWithGit() view {
	r.Helper()
	v := r.view()
	v["/git"] = r.sh(`git rev-parse --git-dir >/dev/null 2>&1 || exit 0
		git for-each-ref; git symbolic-ref -q HEAD || git rev-parse HEAD
		git ls-files -st :/; git stash list; git config --local --list; git --no-optional-locks status --short
		git fsck --no-dangling --no-progress 2>&1 | grep -v '^notice' || true`)
	return v
}

func (r *rig) same(what string, got, want view) {
	r.Helper()
	if maps.Equal(got, want) {
		return
	}
	for _, path := range slices.Sorted(differences(got, want)) {
		r.Errorf("%s, %q is:\n%.900s\nwant:\n%.900s", what, path, got[path], want[path])
	}
	r.FailNow()
}

// roundTrip checks that a turn is undone, redone and undone again exactly, with a plan as described.
func (r *rig) roundTrip(script, want string) Span {
	r.Helper()
	before := r.viewWithGit()
	span := r.turn(script)
	after := r.viewWithGit()
	undone := r.undo(want, span)
	r.same("after the undo", r.viewWithGit(), before)
	redone := r.apply(r.plan(undone))
	r.same("after the redo", r.viewWithGit(), after)
	r.apply(r.plan(redone))
	r.same("after the second undo", r.viewWithGit(), before)
	return span
}
