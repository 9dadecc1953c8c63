package snapshot

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"conduit/conduit/git"
)

var errFolderIgnored = errors.New("the repository ignores the whole folder")

// scanUnignored runs a scan with the ignore rules of the folder's repository, which may be nil.
func (a *archive) scanUnignored(ctx context.Context, owner *checkout, s *scanner) ([]scanned, error) {
	if !exists(a.folder) {
		return nil, nil
	}
	if owner != nil {
		rules := &ignoreRules{repo: owner.repo, hasIndex: true, mayIgnoreFolder: owner.prefix != ""}
		found, err := rules.scan(ctx, s)
		if !errors.Is(err, errFolderIgnored) && !gitRefused(err) {
			return found, err
		}
	}
	// Without a repository to ask, the folder's own .gitignore files still count.
	rules := &ignoreRules{repo: git.Bare(a.folder, a.options.Env).With("GIT_DIR="+a.path("files"), "GIT_WORK_TREE=.")}
	found, err := rules.scan(ctx, s)
	return found, asDamage(err)
}

// ignoreRules answers from one `git check-ignore`, which runs for as long as the scan.
type ignoreRules struct {
	repo            *git.Repo
	hasIndex        bool
	mayIgnoreFolder bool

	questions *io.PipeWriter
	answers   *bufio.Reader
	tracked   []string // sorted, and nil until it is needed
}

func (r *ignoreRules) scan(ctx context.Context, s *scanner) ([]scanned, error) {
	var found []scanned
	var scanErr error
	input, questions := io.Pipe()
	// With the index, git would search all of it for each path, and refuse those in submodules.
	err := r.repo.With("GIT_FLUSH=1").Stream(ctx, input, func(output io.Reader) error {
		defer questions.Close()
		r.questions, r.answers = questions, bufio.NewReader(output)
		scanErr = r.checkFolder()
		if scanErr == nil {
			found, scanErr = s.scan(ctx, func(paths []string) ([]bool, error) { return r.ignored(ctx, paths) })
		}
		return nil
	}, "check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching")
	if git.HasStatus(err, 1) {
		err = nil // That status only means that nothing was ignored.
	}
	return found, cmp.Or(err, scanErr)
}

// checkFolder fails in a folder such as any under a home whose repository of dotfiles ignores "*".
func (r *ignoreRules) checkFolder() error {
	if !r.mayIgnoreFolder {
		return nil
	}
	matches, err := r.match([]string{""})
	if err == nil && matches[0] {
		return errFolderIgnored
	}
	return err
}

// ignored says for each path whether a rule ignores it, and git tracks nothing in it.
func (r *ignoreRules) ignored(ctx context.Context, paths []string) ([]bool, error) {
	matches, err := r.match(paths)
	if err != nil || !r.hasIndex || !slices.Contains(matches, true) {
		return matches, err
	}
	if r.tracked == nil {
		listing, err := r.repo.WithLimit(maxListing).Run(ctx, "ls-files", "-z")
		if err != nil {
			return nil, err
		}
		r.tracked = strings.Split(listing, "\x00")
		slices.Sort(r.tracked)
	}
	for i, p := range paths {
		_, isTracked := slices.BinarySearch(r.tracked, p)
		next, _ := slices.BinarySearch(r.tracked, p+"/")
		if isTracked || next < len(r.tracked) && strings.HasPrefix(r.tracked[next], p+"/") {
			matches[i] = false
		}
	}
	return matches, nil
}

func (r *ignoreRules) match(paths []string) ([]bool, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	asking.Go(func() {
		// The dot keeps a leading colon from being read as magic. A failure shows in the answers.
		_, _ = io.WriteString(r.questions, "./"+strings.Join(paths, "\x00./")+"\x00")
	})
	matches := make([]bool, len(paths))
	for i := range paths {
		var fields [4]string // the rule's file, its line, its pattern, and the path
		for j := range fields {
			field, err := r.answers.ReadString(0)
			if err != nil {
				r.questions.Close()
				return nil, fmt.Errorf("ask git what is ignored: %w", err)
			}
			fields[j] = strings.TrimSuffix(field, "\x00")
		}
		matches[i] = fields[2] != "" && !strings.HasPrefix(fields[2], "!")
	}
	return matches, nil
}
