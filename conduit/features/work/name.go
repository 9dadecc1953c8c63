package work

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const (
	// longestTitle fits the subject of a commit, and the name of a topic even if each character counts twice.
	longestTitle = 60
	longestName  = 32 // in characters
)

// titleOf is the start of a task's first line, with no secret in it.
func (f *Feature) titleOf(task string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(task), "\n")
	return f.Renderer.Plain(md.Line(md.Visible(first), longestTitle))
}

// nameOf makes of a title what suits a branch, a folder and a shell: its first words, joined by dashes.
func nameOf(title string) string {
	title = strings.NewReplacer("'", "", "’", "").Replace(strings.ToLower(title))
	var name []rune
	for _, word := range strings.FieldsFunc(title, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mc, unicode.Mn) }) {
		switch letters := []rune(word); {
		case !slices.ContainsFunc(letters, func(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Digit) }): // what is left of an emoji
		case len(name) == 0:
			name = letters[:min(len(letters), longestName)]
		case len(name)+1+len(letters) > longestName:
			return string(name)
		default:
			name = append(append(name, '-'), letters...)
		}
	}
	if len(name) == 0 {
		return "task"
	}
	return string(name)
}

// chooseNames gives the work a folder and a branch that nothing has, here or on a remote. That
// includes work which has ended, and may be reopened.
func (f *Feature) chooseNames(ctx context.Context, w *store.Work, origin repository) error {
	others, err := f.DB.Works()
	if err != nil {
		return err
	}
	printed, err := origin.Run(ctx, "for-each-ref", "--format=%(refname)/", "refs/heads", "refs/remotes")
	if err != nil {
		return err
	}
	refs := strings.ToLower(printed) // Some file systems take no notice of case.
	prefix := "work/"
	if strings.Contains(refs, "/work/\n") { // No branch can lie below another.
		prefix = "work-"
	}
	project, err := f.DB.Project(origin.Top)
	if err != nil {
		return err
	}
	parent := filepath.Join(disk.RealPath(f.Paths.Worktrees()), nameOf(filepath.Base(project)))
	for number := 1; ; number++ {
		name := nameOf(w.Title)
		if number > 1 {
			name = fmt.Sprint(name, "-", number)
		}
		w.Worktree.Top, w.Worktree.CommonDir, w.Branch = filepath.Join(parent, name), origin.CommonDir, prefix+name
		isTaken := slices.ContainsFunc(others, func(other store.Work) bool { return other.Worktree.Top == w.Worktree.Top })
		if !isTaken && !exists(w.Worktree.Top) && !strings.Contains(refs, "/"+w.Branch+"/") {
			return nil
		}
	}
}
