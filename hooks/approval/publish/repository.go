package publish

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"conduit/conduit/git"
)

const (
	// MaxCounted is where the counting of commits stops.
	MaxCounted = 1000
	// MaxListed is how many commits a Publication names.
	MaxListed = 10
)

type repository struct {
	*git.Repo
	worktree string
}

// line is what git prints, or "" if it fails, which is how it says that something is not there.
func (r *repository) line(ctx context.Context, args ...string) string {
	output, err := r.Run(ctx, args...)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(output, "\n")
}

func (r *repository) setting(ctx context.Context, key string) string {
	return r.line(ctx, "config", "--get", key)
}

// currentBranch is "" if none is checked out.
func (r *repository) currentBranch(ctx context.Context) string {
	return strings.TrimPrefix(r.line(ctx, "symbolic-ref", "--quiet", "HEAD"), "refs/heads/")
}

// commitOf is "" for a name that stands for no commit.
func (r *repository) commitOf(ctx context.Context, name string) string {
	if strings.HasPrefix(name, "^") {
		return ""
	}
	return r.line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
}

func (r *repository) count(ctx context.Context, revisions ...string) (int, error) {
	ids, err := r.Run(ctx, slices.Concat([]string{"rev-list", fmt.Sprint("--max-count=", MaxCounted)}, revisions, []string{"--"})...)
	return strings.Count(ids, "\n"), err
}

// commits lists those that some revisions select, newest first, and finds the ends of their diff.
func (r *repository) commits(ctx context.Context, revisions ...string) (p Publication, err error) {
	output, err := r.Run(ctx, slices.Concat([]string{"log", "-z", "--no-color", fmt.Sprint("--max-count=", MaxCounted), "--format=%H%n%h%n%P%n%s"}, revisions, []string{"--"})...)
	if err != nil {
		return p, err
	}
	var ids, parents []string
	for _, record := range git.SplitNUL(output) {
		fields := strings.SplitN(record, "\n", 4)
		if len(fields) < 4 {
			return p, errUnreadable
		}
		ids = append(ids, fields[0])
		parents = append(parents, strings.Fields(fields[2])...)
		if len(p.Commits) < MaxListed {
			p.Commits = append(p.Commits, Commit{ID: fields[1], Subject: fields[3]})
		}
	}
	p.Count = len(ids)
	tips, bases := without(ids, parents), without(parents, ids)
	if len(tips) != 1 || p.Count == MaxCounted {
		return p, nil
	}
	// If the base branch was merged in on the way, the newest base keeps its changes out of the diff.
	from := []string{"hash-object", "-t", "tree", "--stdin"}
	if len(bases) > 0 {
		from = append([]string{"merge-base", "--independent"}, bases...)
	}
	output, err = r.Run(ctx, from...)
	p.From, _, _ = strings.Cut(output, "\n")
	p.Worktree, p.To = r.worktree, tips[0]
	return p, err
}

func without(ids, others []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(others, id) })
}
