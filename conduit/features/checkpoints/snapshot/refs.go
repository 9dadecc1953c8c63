package snapshot

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
	remotePrefix = "refs/remotes/"
	stashRef     = "refs/stash"
	// detachedHead stands among the branches for a HEAD that is on none of them.
	detachedHead = "HEAD"
)

// refs are a repository's refs at one moment, with what is known of where their commits came from.
type refs struct {
	tips     map[string]string // the object of each ref, by its full name
	symbolic map[string]string // the target of each symbolic ref but HEAD
	head     string            // a branch's full name, or detachedHead
	stashes  []string          // oldest first

	elsewhere map[string]bool // the branches that other worktrees have checked out
	made      map[string]bool // the commits lately made in this worktree
	fetched   map[string]bool // what the last fetch brought
}

func newRefs() *refs {
	return &refs{tips: map[string]string{}, symbolic: map[string]string{}, elsewhere: map[string]bool{}, made: map[string]bool{}, fetched: map[string]bool{}}
}

// commit is HEAD's, which is empty on a branch that has none yet.
func (r *refs) commit() string { return r.tips[r.head] }

// headName is HEAD as the owner would name it.
func (r *refs) headName() string {
	if r.head == detachedHead {
		return r.commit()
	}
	return shortName(r.head)
}

func (r *refs) set(ref, object string) {
	if object == "" {
		delete(r.tips, ref)
	} else {
		r.tips[ref] = object
	}
}

func (r *refs) clone() *refs {
	clone := *r
	clone.tips = maps.Clone(r.tips)
	return &clone
}

// objects lists what the refs with that prefix point to.
func (r *refs) objects(prefix string) []string {
	var objects []string
	for ref, object := range r.tips {
		if strings.HasPrefix(ref, prefix) {
			objects = append(objects, object)
		}
	}
	return objects
}

// moved lists the branches and tags that differ, less those that belong to other worktrees.
func moved(from, to *refs) []string {
	return slices.DeleteFunc(slices.Sorted(differences(from.tips, to.tips)), func(ref string) bool {
		return !isBranch(ref) && !isTag(ref) || from.elsewhere[ref] || to.elsewhere[ref]
	})
}

// missingFrom returns the stashes of one list that another lacks.
func missingFrom(other, stashes []string) []string {
	return slices.DeleteFunc(slices.Clone(stashes), func(stash string) bool { return slices.Contains(other, stash) })
}

func isBranch(ref string) bool { return ref == detachedHead || strings.HasPrefix(ref, branchPrefix) }
func isTag(ref string) bool    { return strings.HasPrefix(ref, tagPrefix) }

// shortName is empty for a detached HEAD.
func shortName(ref string) string {
	if ref == detachedHead {
		return ""
	}
	return show(strings.SplitN(ref, "/", 3)[min(2, strings.Count(ref, "/"))])
}

// encode writes a fact to a line, in an order that depends only on the facts. No ref has a space in its name.
func (r *refs) encode() []byte {
	facts := []string{"head " + r.head}
	if len(r.stashes) > 0 {
		facts = append(facts, "stashes "+strings.Join(r.stashes, " "))
	}
	for ref, object := range r.tips {
		facts = append(facts, fmt.Sprintf("tip %s %s", ref, object))
	}
	for ref, target := range r.symbolic {
		facts = append(facts, fmt.Sprintf("symbolic %s %s", ref, target))
	}
	for word, set := range r.sets() {
		for member := range set {
			facts = append(facts, word+" "+member)
		}
	}
	slices.Sort(facts)
	return []byte(strings.Join(facts, "\n"))
}

func (r *refs) sets() map[string]map[string]bool {
	return map[string]map[string]bool{"elsewhere": r.elsewhere, "made": r.made, "fetched": r.fetched}
}

func decodeRefs(text []byte) *refs {
	r := newRefs()
	sets := r.sets()
	for fact := range strings.SplitSeq(string(text), "\n") {
		word, rest, _ := strings.Cut(fact, " ")
		subject, value, _ := strings.Cut(rest, " ")
		switch {
		case word == "head":
			r.head = subject
		case word == "stashes":
			r.stashes = strings.Fields(rest)
		case word == "tip":
			r.tips[subject] = value
		case word == "symbolic":
			r.symbolic[subject] = value
		case sets[word] != nil:
			sets[word][subject] = true
		}
	}
	return r
}

func (a *archive) loadRefs(ctx context.Context, repositories ...*repository) ([]*refs, error) {
	hashes := make([]string, len(repositories))
	for i, r := range repositories {
		hashes[i] = r.Refs
	}
	loaded := make([]*refs, len(hashes))
	return loaded, a.eachBlob(ctx, hashes, func(i int, content []byte) error {
		loaded[i] = decodeRefs(content)
		return nil
	})
}
