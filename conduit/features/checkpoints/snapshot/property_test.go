package snapshot

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
)

func oddNames() []string {
	names := []string{"a", "b", "c", "a b", "-rf", "new\nline", "tab\t", `quo"te`, `"`, `back\slash`, "*", ":(top)x", "é", "git~1", ".git ", ".gitmodules", "HEAD"}
	if runtime.GOOS == "linux" { // Other file systems refuse these, or take two for one.
		names = append(names, "A", "bad\xff\xfe")
	}
	return names
}

// scramble makes some random changes to the folder.
func (r *rig) scramble(random *rand.Rand, changes int) {
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	content := func() []byte {
		var text string
		for range random.IntN(6) {
			text += pick([]string{"line\n", "crlf\r\n", "\x00", "\xff", "$Id$", "data 3\n", "\r"})
		}
		return []byte(text)
	}
	for range changes {
		paths, dirs := slices.Sorted(maps.Keys(r.view())), []string{"."}
		for _, p := range paths {
			if isDir(filepath.Join(r.dir, p)) {
				dirs = append(dirs, p)
			}
		}
		fresh := filepath.Join(r.dir, pick(dirs), pick(oddNames()))
		path := fresh
		if len(paths) > 0 && random.IntN(2) == 0 {
			path = filepath.Join(r.dir, pick(paths))
		}
		info, err := os.Lstat(path)
		isLink := err != nil || info.Mode()&fs.ModeSymlink != 0

		switch action := random.IntN(10); {
		case action == 0 && !isLink && info.IsDir():
			r.must(os.Chmod(path, []fs.FileMode{0o700, 0o750, 0o777 | fs.ModeSticky}[random.IntN(3)]))
		case action <= 1 && !isLink && !info.IsDir():
			r.must(os.Chmod(path, []fs.FileMode{0o600, 0o400, 0o664, 0o755, 0o711, 0o654}[random.IntN(6)]))
		case action == 2:
			_ = os.Rename(path, fresh) // Not every move is possible.
		case action == 3:
			r.must(os.RemoveAll(path))
		case action == 4:
			r.must(os.RemoveAll(path))
			r.must(os.Symlink(pick(append(oddNames(), "..", "/nowhere")), path))
		case action <= 6:
			r.must(os.RemoveAll(path))
			r.must(os.Mkdir(path, 0o755))
		default:
			r.must(os.RemoveAll(path))
			r.must(os.WriteFile(path, content(), 0o644))
		}
	}
}

func TestUndoAndRedoRestoreRandomTreesExactly(t *testing.T) {
	t.Parallel()
	for seed := range uint64(16) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, random := newRig(t, ""), rand.New(rand.NewPCG(seed, 0))
			if seed%2 == 0 {
				r.sh("git init -q; git config core.autocrlf true; echo '* text ident' > .git/info/attributes")
			}
			r.scramble(random, 40)
			var views []view
			var spans []Span
			for range 3 {
				views = append(views, r.view())
				from := r.take()
				r.scramble(random, 1+random.IntN(20))
				span := Span{From: from, To: r.take()}
				spans = append(spans, span)
				if changed := !maps.Equal(r.view(), views[len(views)-1]); r.summarize(span).Changed() != changed {
					t.Errorf("the summary is %+v, but whether anything changed is %v", r.summarize(span), changed)
				}
			}

			last, first := r.view(), random.IntN(len(spans))
			undone := r.apply(r.plan(spans[first:]...))
			r.same("after the undo", r.view(), views[first])
			r.apply(r.plan(undone))
			r.same("after the redo", r.view(), last)

			// With other changes on top, an undo touches only what its turns did, and can still be redone.
			r.scramble(random, 10)
			later := r.view()
			undone = r.apply(r.plan(spans[2]))
			now := r.view()
			for p := range differences(now, later) {
				if views[2][p] == last[p] {
					t.Errorf("the undo changed %q, which the turn had not", p)
				}
			}
			r.apply(r.plan(undone))
			r.same("after the redo over later changes", r.view(), later)
		})
	}
}
