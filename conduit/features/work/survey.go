package work

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"conduit/conduit/claude"
	"conduit/conduit/git"
	"conduit/conduit/store"
)

// listed is how many commits or files a card names in one list.
const listed = 8

// survey is a worktree at one moment.
type survey struct {
	repository
	branch string // the one that is checked out, which Claude may have changed
	head   string
	tree   string // of all its files, committed or not
	// obstacle says what Claude must put right before the work can end, or is empty.
	obstacle string

	uncommitted  []string
	repositories []string // inside it, whose own commits and files no commit here holds
	fork         string   // the last commit that it shares with its base
	commits      commits  // since then
	files        int
	added        int
	removed      int
	publication  publication
}

// commits are the newest few of some.
type commits struct {
	count  int
	newest []commit
}

type commit struct{ id, subject string }

// digest changes with all that a merge or a push would take.
func (s survey) digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, s.branch, "\x00", s.head, s.tree, s.publication.address)))
}

func (s survey) hasChanges() bool { return s.commits.count+len(s.uncommitted) > 0 }

// survey changes nothing but to add objects to the repository.
func (p *piece) survey(ctx context.Context) (s survey, err error) {
	if s.repository, err = p.open(ctx, p.Worktree); err != nil {
		return s, err
	}
	if err := p.checkFilters(ctx, s.repository); err != nil {
		return s, err
	}
	branch, branchErr := s.currentBranch(ctx)
	head, headErr := s.commitOf(ctx, "HEAD")
	if err := errors.Join(branchErr, headErr); err != nil {
		return s, err
	}
	if head == "" {
		return s, errors.New("the branch that is checked out there has no commit")
	}
	s.branch, s.head = branch, head
	for _, step := range []func(context.Context, store.Work) error{s.findObstacle, s.readFiles, s.compare, s.findPublication} {
		if err := step(ctx, p.Work); err != nil {
			return s, err
		}
	}
	return s, nil
}

// checkFilters refuses a filter that is a script of the project, if the work has changed that script.
func (p *piece) checkFilters(ctx context.Context, tree repository) error {
	commands, err := tree.lookUp(ctx, "config", "--get-regexp", `^filter\..*\.(clean|smudge|process)$`)
	if err != nil {
		return err
	}
	for word := range strings.FieldsFuncSeq(commands, func(r rune) bool { return strings.ContainsRune(" \t\n\"';|&()<>=", r) }) {
		// Such a path often follows $(git rev-parse --show-toplevel).
		name := strings.TrimPrefix(word, "/")
		script := filepath.Join(tree.Top, name)
		if info, err := os.Stat(script); err != nil || !info.Mode().IsRegular() || !filepath.IsLocal(name) {
			continue
		}
		ours, oursErr := os.ReadFile(script)
		owners, ownersErr := os.ReadFile(filepath.Join(p.Origin.Top, name))
		if oursErr != nil || ownersErr != nil || !bytes.Equal(ours, owners) {
			return errPlanted(fmt.Sprintf("a filter runs `%s`, which differs from the one in your checkout", name))
		}
	}
	return nil
}

func (s *survey) findObstacle(ctx context.Context, w store.Work) error {
	for _, sign := range [][2]string{
		{"rebase-merge", "a rebase"}, {"rebase-apply", "a rebase"}, {"MERGE_HEAD", "a merge"}, {"CHERRY_PICK_HEAD", "a cherry-pick"}, {"REVERT_HEAD", "a revert"},
	} {
		if exists(filepath.Join(s.GitDir, sign[0])) {
			s.obstacle = sign[1] + " is half done"
			return nil
		}
	}
	unmerged, err := s.Run(ctx, "ls-files", "--unmerged", "-z")
	switch {
	case unmerged != "":
		s.obstacle = "some conflicts are not resolved"
	case s.branch == "" || s.branch == w.Base:
		s.obstacle = "the work is not on a branch of its own"
	}
	return err
}

// readFiles makes the tree that `git add -A` would, less the sandbox's placeholders. That command
// itself would run git in each repository that it met, with that one's settings.
func (s *survey) readFiles(ctx context.Context, _ store.Work) error {
	deleted, deletedErr := s.entries(ctx, "diff-index", "--name-only", "--diff-filter=D", "-z", s.head, "--")
	changed, changedErr := s.entries(ctx, "diff-index", "--name-only", "--diff-filter=d", "-z", s.head, "--")
	untracked, untrackedErr := s.entries(ctx, "ls-files", "--others", "--exclude-standard", "-z")
	staged, stagedErr := s.entries(ctx, "ls-files", "--stage", "-z")
	if err := errors.Join(deletedErr, changedErr, untrackedErr, stagedErr); err != nil {
		return err
	}
	for _, entry := range staged {
		if _, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, submoduleMode) && exists(filepath.Join(s.Top, name, ".git")) {
			s.repositories = append(s.repositories, name)
		}
	}
	var present []string
	for _, name := range slices.Concat(changed, untracked) {
		switch {
		case strings.HasSuffix(name, "/"):
			s.repositories = append(s.repositories, name)
		case !claude.HasPlaceholder(filepath.Join(s.Top, name)):
			present = append(present, name)
		}
	}
	scratch, folder, err := s.withScratchIndex()
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if _, err := scratch.Run(ctx, "read-tree", s.head); err != nil {
		return err
	}
	if _, err := scratch.feed(ctx, deleted, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return err
	}
	if _, err := scratch.feed(ctx, present, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return err
	}
	if s.tree, err = scratch.line(ctx, "write-tree"); err != nil {
		return err
	}
	s.uncommitted, err = s.entries(ctx, "diff-tree", "-r", "--name-only", "-z", s.head, s.tree)
	return err
}

// submoduleMode is the mode of an entry that names another repository's commit.
const submoduleMode = "160000"

// compare counts what the base lacks. If there is no base, that is all since the start.
func (s *survey) compare(ctx context.Context, w store.Work) error {
	base, err := s.commitOf(ctx, branchPrefix+w.Base)
	if err != nil {
		return err
	}
	base = cmp.Or(base, w.Start)
	if s.fork, err = s.lookUp(ctx, "merge-base", base, s.head); err != nil {
		return err
	}
	s.fork = cmp.Or(s.fork, base)
	if s.commits, err = s.listCommits(ctx, s.head, "--not", base); err != nil {
		return err
	}
	counts, err := s.Run(ctx, "diff-tree", "-r", "-M", "--numstat", s.fork, s.tree)
	for line := range strings.Lines(counts) {
		added, rest, _ := strings.Cut(line, "\t")
		removed, _, _ := strings.Cut(rest, "\t")
		plus, _ := strconv.Atoi(added) // A binary file has a dash for each.
		minus, _ := strconv.Atoi(removed)
		s.files, s.added, s.removed = s.files+1, s.added+plus, s.removed+minus
	}
	return err
}

func (r repository) listCommits(ctx context.Context, revisions ...string) (c commits, err error) {
	count, err := r.line(ctx, slices.Concat([]string{"rev-list", "--count"}, revisions, []string{"--"})...)
	if err != nil {
		return c, err
	}
	if c.count, err = strconv.Atoi(count); err != nil {
		return c, fmt.Errorf("count commits: %w", err)
	}
	entries, err := r.entries(ctx, slices.Concat([]string{"log", "-z", "--no-color", fmt.Sprint("--max-count=", listed), "--format=%h %s"}, revisions, []string{"--"})...)
	for _, entry := range entries {
		id, subject, _ := strings.Cut(entry, " ")
		c.newest = append(c.newest, commit{id, subject})
	}
	return c, err
}

// commitRest commits what is left, and keeps the card that showed it in force.
func (p *piece) commitRest(ctx context.Context, s *survey) error {
	if len(s.uncommitted) > 0 {
		before := s.head
		var err error
		if s.head, err = s.commit(ctx, s.tree, p.Title, before); err != nil {
			return err
		}
		p.Shown = append(p.Shown, s.digest())
		if err := p.save(); err != nil {
			return err
		}
		if _, err := s.Run(ctx, "update-ref", "-m", "commit: what was left", "--no-deref", branchPrefix+s.branch, s.head, before); err != nil {
			return err
		}
	}
	_, err := s.Run(ctx, "read-tree", "--reset", s.head)
	return err
}

// diff is the range that shows the survey.
func (p *piece) diff(ctx context.Context, s survey) (git.Range, error) {
	repo, err := git.Open(ctx, s.Top, p.f.ChildEnv)
	return git.Range{Repo: repo, From: s.fork, To: s.tree}, err
}
