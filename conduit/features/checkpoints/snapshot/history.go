package snapshot

import (
	"context"
	"maps"
	"slices"
	"strings"

	"conduit/conduit/git"
)

// A history answers questions about a repository's commits.
type history struct{ repo *git.Repo }

// commits lists, newest first, those that some tips lead to and others do not. An empty or unknown tip counts for nothing.
func (h history) commits(ctx context.Context, tips, excluded []string, options ...string) ([]Commit, error) {
	revisions := slices.DeleteFunc(slices.Clone(tips), func(tip string) bool { return tip == "" })
	if len(revisions) == 0 {
		return nil, nil
	}
	for _, tip := range excluded {
		if tip != "" {
			revisions = append(revisions, "^"+tip)
		}
	}
	args := slices.Concat([]string{"rev-list", "--ignore-missing", "--topo-order", "--format=%s%x00"}, options, []string{"--stdin"})
	listing, err := h.repo.WithLimit(maxListing).RunWithInput(ctx, lines(revisions), args...)
	if err != nil {
		return nil, err
	}
	var commits []Commit
	for item := range strings.SplitSeq(listing, "\x00\n") {
		header, subject, found := strings.Cut(item, "\n")
		if found {
			commits = append(commits, Commit{Hash: strings.TrimPrefix(header, "commit "), Subject: strings.ToValidUTF8(subject, "\uFFFD")})
		}
	}
	return commits, nil
}

// between is commits for one tip, as a set of hashes.
func (h history) between(ctx context.Context, tip string, excluded ...string) (map[string]bool, error) {
	commits, err := h.commits(ctx, []string{tip}, excluded)
	return hashesOf(commits), err
}

func hashesOf(commits []Commit) map[string]bool {
	set := make(map[string]bool, len(commits))
	for _, c := range commits {
		set[c.Hash] = true
	}
	return set
}

func without(commits []Commit, hashes map[string]bool) []Commit {
	return slices.DeleteFunc(slices.Clone(commits), func(c Commit) bool { return hashes[c.Hash] })
}

// present returns those of some objects that the repository has.
func (h history) present(ctx context.Context, objects []string) ([]string, error) {
	listing, err := h.repo.WithLimit(maxListing).RunWithInput(ctx, lines(objects), "cat-file", "--batch-check=%(objectname)")
	return slices.DeleteFunc(strings.Split(listing, "\n"), func(line string) bool { return line == "" || strings.HasSuffix(line, " missing") }), err
}

// madeOn lists the commits that were made on a branch between two moments. One that existed
// before, or that was only fetched, does not count.
func (h history) madeOn(ctx context.Context, branch string, from, to *refs) ([]Commit, error) {
	known := from.objects("")
	commits, err := h.commits(ctx, []string{to.tips[branch]}, known)
	if err != nil || len(commits) == 0 {
		return nil, err
	}
	local, err := h.between(ctx, to.tips[branch], slices.Concat(known, to.objects(remotePrefix), slices.Collect(maps.Keys(to.fetched)))...)
	commits = slices.DeleteFunc(commits, func(c Commit) bool { return !local[c.Hash] && !to.made[c.Hash] })
	return onBranch(commits, branch), err
}

func onBranch(commits []Commit, branch string) []Commit {
	for i := range commits {
		commits[i].Branch = shortName(branch)
	}
	return commits
}

// madeBetween lists the commits that were made on any branch between two moments, each once.
func (h history) madeBetween(ctx context.Context, from, to *refs) ([]Commit, error) {
	var all []Commit
	for _, ref := range moved(from, to) {
		if isTag(ref) {
			continue
		}
		commits, err := h.madeOn(ctx, ref, from, to)
		if err != nil {
			return nil, err
		}
		all = append(all, commits...)
	}
	return uniqueBy(all, func(c Commit) string { return c.Hash }), nil
}

// uniqueBy keeps the first item with each key.
func uniqueBy[T any](items []T, key func(T) string) []T {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		isRepeat := seen[key(item)]
		seen[key(item)] = true
		return isRepeat
	})
}
