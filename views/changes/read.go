package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"conduit/conduit/git"
	"conduit/views/patch"
)

const (
	maxFiles  = 20_000    // More are refused.
	maxListed = 2000      // More are counted, but not named.
	maxFile   = 256 << 10 // A file whose hunks are larger is named without them.
	maxPatch  = 2 << 20   // for the hunks of all files
)

const (
	tooLarge   = "Not shown: too large"
	binaryFile = "Binary file"
)

var errTooMany = fmt.Errorf("more than %d files differ: look at them with `git diff`, and put generated files in `.gitignore`", maxFiles)

// Reader reads the changes under one folder.
type Reader struct {
	Folder string // absolute
	// MayRead says whether the owner's rules let the lines of the file at an absolute path be shown.
	MayRead func(path string) bool
	// Redact blanks Conduit's own secrets.
	Redact func(string) string
}

// entry is a File while it is read.
type entry struct {
	File
	identity         patch.Identity
	oldBlob, newBlob string // empty if there is none
	isBinary         bool
	isRegular        bool // It is neither a link nor a submodule.
	isSecret         bool
}

// withhold puts a note in place of all that the entry would show.
func (e *entry) withhold(note string) {
	e.Note, e.Withheld = note, true
	e.Hunks, e.Text, e.Before, e.After = "", "", Picture{}, Picture{}
}

// Between reads a range.
func (r Reader) Between(ctx context.Context, between git.Range) (Set, error) {
	entries, err := diff(ctx, between.Repo, between.From, between.To)
	if err != nil {
		return Set{}, err
	}
	return r.finish(ctx, contents{repo: between.Repo}, entries)
}

// diff compares two trees, or one with the working tree. Its options override each setting that changes git's output.
func diff(ctx context.Context, repo *git.Repo, trees ...string) (entries []*entry, err error) {
	args := slices.Concat([]string{
		"diff", "--no-color", "--unified=3", "--inter-hunk-context=0", "--full-index", "--find-renames", "-l1000",
		"--relative", "--src-prefix=a/", "--dst-prefix=b/", "-O/dev/null", "--end-of-options",
	}, trees, []string{"--"})
	err = repo.Stream(ctx, nil, func(output io.Reader) error {
		entries, err = scan(output)
		return err
	}, args...)
	return entries, err
}

// finish counts the entries, and decides what is shown of each.
func (r Reader) finish(ctx context.Context, source contents, entries []*entry) (Set, error) {
	set := Set{Folder: r.Redact(r.Folder), Count: len(entries)}
	for _, e := range entries {
		set.Added += e.Added
		set.Removed += e.Removed
	}
	if err := r.markGenerated(ctx, source.repo, entries); err != nil {
		return Set{}, err
	}
	entries = mostTelling(entries)
	if err := r.hideSecrets(ctx, entries); err != nil {
		return Set{}, err
	}
	fit(entries, maxPatch)
	if err := r.addContents(ctx, source, entries); err != nil {
		return Set{}, err
	}
	for _, e := range entries {
		set.Files = append(set.Files, e.Redacted(r.Redact))
	}
	slices.SortStableFunc(set.Files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return set, nil
}

// Priority orders files by their claim to whatever room is limited. The smallest change comes
// first, so that large ones cannot crowd it out, and generated files come last.
func Priority(a, b File) int {
	return cmp.Or(falseFirst(a.Generated != "", b.Generated != ""), len(a.Hunks)-len(b.Hunks))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// mostTelling keeps as many entries as are listed. Those that are left out are the generated ones,
// and then new files from the most crowded folders.
func mostTelling(entries []*entry) []*entry {
	top := func(e *entry) string {
		folder, _, _ := strings.Cut(e.Name, "/")
		return folder
	}
	crowd := map[string]int{}
	for _, e := range entries {
		crowd[top(e)]++
	}
	slices.SortStableFunc(entries, func(a, b *entry) int {
		return cmp.Or(falseFirst(a.Generated != "", b.Generated != ""), falseFirst(a.State == "new", b.State == "new"), crowd[top(a)]-crowd[top(b)])
	})
	return entries[:min(len(entries), maxListed)]
}

// fit sorts entries by Priority, and withholds the hunks for which there is no room.
func fit(entries []*entry, room int) {
	slices.SortStableFunc(entries, func(a, b *entry) int { return Priority(a.File, b.File) })
	for _, e := range entries {
		if len(e.Hunks) > room {
			e.withhold(tooLarge)
		}
		room -= len(e.Hunks)
	}
}

// line runs git for one line. It returns "" if git answers no, which is status 1.
func line(ctx context.Context, repo *git.Repo, args ...string) (string, error) {
	output, err := repo.Run(ctx, args...)
	if exit, ok := errors.AsType[*git.ExitError](err); ok && exit.Code == 1 {
		return "", nil
	}
	return strings.TrimSuffix(output, "\n"), err
}
