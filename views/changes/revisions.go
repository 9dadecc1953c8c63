package changes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"conduit/conduit/git"
)

// Revisions is what the owner asks to compare.
type Revisions struct {
	From, To string // commits; To is empty for the working tree
	Name     string // as git would be given it
}

// Resolve reads REF, A..B, A...B or "A B", which mean what they do to `git diff`.
func Resolve(ctx context.Context, repo *git.Repo, typed string) (Revisions, error) {
	typed = strings.ReplaceAll(typed, "…", "...") // as a phone's keyboard has it
	names, dots := strings.Fields(typed), ".."
	if strings.Contains(typed, "...") {
		dots = "..."
	}
	if from, to, isRange := strings.Cut(typed, dots); isRange {
		names = []string{strings.TrimSpace(from), strings.TrimSpace(to)}
	}
	if len(names) == 0 || len(names) > 2 {
		return Revisions{}, errors.New("name one commit or two: " + usage)
	}
	commits := make([]string, 2)
	for i, name := range names {
		var err error
		if names[i], commits[i], err = findCommit(ctx, repo, name); err != nil {
			return Revisions{}, err
		}
	}
	r := Revisions{From: commits[0], To: commits[1], Name: strings.Join(names, dots)}
	if dots == ".." {
		return r, nil
	}
	base, err := line(ctx, repo, "merge-base", r.From, r.To)
	if err == nil && base == "" {
		err = fmt.Errorf("`%s` and `%s` have no commit in common", names[0], names[1])
	}
	r.From = base
	return r, err
}

const usage = "send `/diff`, `/diff turn`, `/diff branch`, `/diff HEAD~1` or `/diff main..fix`"

// findCommit also tries a name without the capital that a phone gives it, and "head" in capitals.
func findCommit(ctx context.Context, repo *git.Repo, typed string) (name, commit string, err error) {
	if typed == "" {
		typed = "HEAD"
	}
	if strings.IndexAny(typed, "-–—") == 0 {
		return "", "", errors.New("`/diff` takes no options: " + usage)
	}
	spellings := []string{typed, strings.ToLower(typed[:1]) + typed[1:]}
	if len(typed) >= len("head") && strings.EqualFold(typed[:len("head")], "head") {
		spellings = append(spellings, "HEAD"+typed[len("head"):])
	}
	for _, name := range spellings {
		commit, err := commitOf(ctx, repo, name)
		if commit != "" || err != nil {
			return name, commit, err
		}
	}
	return "", "", fmt.Errorf("this repository has no branch, tag or commit named `%s`: %s", typed, usage)
}

// commitOf is the commit that a name stands for, or "" if there is none.
func commitOf(ctx context.Context, repo *git.Repo, name string) (string, error) {
	if strings.ContainsRune(name, 0) {
		return "", nil
	}
	commit, err := line(ctx, repo, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	// Some names, such as @{upstream} where there is none, are fatal to git. It takes ^A for "not A".
	if _, failed := errors.AsType[*git.ExitError](err); failed || strings.HasPrefix(commit, "^") {
		return "", nil
	}
	return commit, err
}

// Branch is the branch that is checked out, beside what it is compared with.
type Branch struct {
	Name string // HEAD if none is checked out
	// IsDefault means that Base is the branch's own copy on the remote.
	IsDefault bool
	Base      string // the branch that it came from; empty if there is none
	Fork      string // the last commit that the two share
	Commits   int    // since then
}

// CurrentBranch compares the branch with the nearest of the one that it was made from and the
// default one. The default branch itself is compared with what has been pushed of it.
func CurrentBranch(ctx context.Context, repo *git.Repo) (Branch, error) {
	name, err := line(ctx, repo, "symbolic-ref", "--quiet", "HEAD")
	if err != nil {
		return Branch{}, err
	}
	b := Branch{Name: strings.TrimPrefix(name, "refs/heads/")}
	if name == "" {
		b.Name = "HEAD"
	}
	if head, err := commitOf(ctx, repo, "HEAD"); head == "" {
		return b, err
	}
	defaults, err := defaultBranches(ctx, repo)
	if err != nil {
		return b, err
	}
	b.IsDefault = slices.Contains(defaults, b.Name)
	candidates := defaults
	switch {
	case b.IsDefault:
		upstream, err := line(ctx, repo, "for-each-ref", "--format=%(upstream:short)", name)
		if err != nil {
			return b, err
		}
		candidates = []string{upstream, "origin/" + b.Name}
	case name != "":
		parent, err := madeFrom(ctx, repo, b.Name)
		if err != nil {
			return b, err
		}
		candidates = append([]string{parent}, defaults...)
	}
	for _, candidate := range candidates {
		if err := b.consider(ctx, repo, candidate); err != nil {
			return b, err
		}
	}
	return b, nil
}

// consider makes a branch the base if it is nearer than the present one.
func (b *Branch) consider(ctx context.Context, repo *git.Repo, name string) error {
	if name == "" {
		return nil
	}
	commit, err := commitOf(ctx, repo, name)
	if commit == "" {
		return err
	}
	fork, err := line(ctx, repo, "merge-base", commit, "HEAD")
	if fork == "" {
		return err
	}
	printed, err := line(ctx, repo, "rev-list", "--count", commit+"..HEAD", "--")
	if err != nil {
		return err
	}
	count, err := strconv.Atoi(printed)
	if err == nil && (b.Base == "" || count < b.Commits) {
		b.Base, b.Fork, b.Commits = name, fork, count
	}
	return err
}

// defaultBranches lists the default branch and its copies on remotes, those that exist.
func defaultBranches(ctx context.Context, repo *git.Repo) (found []string, err error) {
	declared, err := line(ctx, repo, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
	if err != nil {
		return nil, err
	}
	for _, name := range []string{strings.TrimPrefix(declared, "refs/remotes/origin/"), "main", "master", "trunk", "develop"} {
		if name == "" {
			continue
		}
		refs, err := repo.Run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/"+name, "refs/remotes/origin/"+name, "refs/remotes/upstream/"+name)
		// A pattern also matches the branches under it, such as main/old.
		found = slices.DeleteFunc(strings.Fields(refs), func(ref string) bool {
			return !slices.Contains([]string{name, "origin/" + name, "upstream/" + name}, ref)
		})
		if len(found) > 0 || err != nil {
			return found, err
		}
	}
	return nil, nil
}

// madeFrom reads from the reflog which other branch a branch was made from, or returns "".
func madeFrom(ctx context.Context, repo *git.Repo, branch string) (string, error) {
	reflog := func(ref string) ([]string, error) {
		entries, err := line(ctx, repo, "log", "--walk-reflogs", "--no-color", "--max-count=10000", "--format=%H %gs", ref, "--")
		oldestFirst := strings.Split(entries, "\n")
		slices.Reverse(oldestFirst)
		return oldestFirst, err
	}
	own, err := reflog("refs/heads/" + branch)
	if err != nil {
		return "", err
	}
	commit, parent, _ := strings.Cut(own[0], " branch: Created from ")
	if parent == "HEAD" {
		moves, err := reflog("HEAD")
		if err != nil {
			return "", err
		}
		parent = ""
		for _, move := range moves {
			rest, isCheckout := strings.CutPrefix(move, commit+" checkout: moving from ")
			from, isToBranch := strings.CutSuffix(rest, " to "+branch)
			if isCheckout && isToBranch && parent == "" {
				parent = from
			}
		}
	}
	parent = strings.TrimPrefix(strings.TrimPrefix(parent, "refs/heads/"), "refs/remotes/")
	// A name such as HEAD~2 means something else by now, and a branch's own remote copy is not where its work began.
	_, withoutRemote, _ := strings.Cut(parent, "/")
	if strings.ContainsAny(parent, "~^@") || strings.HasSuffix(parent, "HEAD") || parent == branch || withoutRemote == branch {
		return "", nil
	}
	return parent, nil
}
