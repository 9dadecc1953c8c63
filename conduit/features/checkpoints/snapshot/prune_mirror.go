package snapshot

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// compactMirror drops the object files that the repository has since replaced, as by `git gc`.
// Whatever a kept checkpoint needs of them, and the repository lacks, goes into one pack.
func (a *archive) compactMirror(ctx context.Context, kept map[ID]*record, dropped bool) error {
	byFormat := map[string][]*repository{}
	for _, r := range kept {
		if r.Repository != nil {
			byFormat[r.Repository.Format] = append(byFormat[r.Repository.Format], r.Repository)
		}
	}
	for _, format := range []string{"sha1", "sha256"} {
		if byFormat[format] == nil {
			if err := os.RemoveAll(a.mirrorDir(format)); err != nil {
				return err
			}
		}
	}
	if a.folder == "" || len(byFormat) == 0 {
		return nil
	}
	owner, err := openCheckout(ctx, a.folder, a.options.Env)
	if err != nil || owner == nil {
		return err // With no repository, the mirror is the only copy.
	}
	repositories := byFormat[owner.format]
	if slices.ContainsFunc(repositories, func(r *repository) bool { return !r.is(repositories[0]) }) {
		return nil // One has replaced another, and if it is a shallow clone, its tips do not vouch for the history behind them.
	}
	objects := filepath.Join(a.mirrorDir(owner.format), "objects")
	replaced, err := objectsOnlyIn(objects, owner.objectDir())
	const filesOfOnePack = 2
	if err != nil || len(replaced) == 0 || len(replaced) <= filesOfOnePack && !dropped {
		return err
	}

	mirror := history{a.mirror(&repository{Dir: name(owner.commonDir), Format: owner.format})}
	needed, err := a.neededObjects(ctx, repositories)
	if err != nil {
		return err
	}
	revisions, err := mirror.present(ctx, needed)
	if err != nil {
		return err
	}
	for _, tip := range owner.refs.objects("") {
		revisions = append(revisions, "^"+tip)
	}
	// To git the repository is an alternate here, whose objects --local leaves out.
	hash, err := packObjects(ctx, mirror.repo, revisions, "--local", "--non-empty", "--missing=allow-any")
	if err != nil {
		return err
	}
	err = linkObjects(ctx, owner.objectDir(), objects, a.options.MaxFolderSize)
	if errors.Is(err, errTooLarge) {
		return nil
	}
	if err := errors.Join(err, flush(filepath.Join(objects, "pack"))); err != nil {
		return err
	}
	return removeAll(objects, slices.DeleteFunc(replaced, func(p string) bool { return hash != "" && strings.Contains(p, hash) })...)
}

// neededObjects lists what the refs, the indexes and the stashes of some checkpoints point to.
func (a *archive) neededObjects(ctx context.Context, repositories []*repository) ([]string, error) {
	needed := map[string]bool{}
	for _, r := range distinct(repositories, func(r *repository) string { return r.Refs }) {
		loaded, err := a.loadRefs(ctx, r)
		if err != nil {
			return nil, err
		}
		for _, tip := range slices.Concat(loaded[0].objects(""), loaded[0].stashes) {
			needed[tip] = true
		}
	}
	for _, r := range distinct(repositories, func(r *repository) string { return r.file("index") }) {
		entries, err := a.savedIndex(ctx, r)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			needed[e.blob()] = true
		}
	}
	delete(needed, "")
	return slices.Sorted(maps.Keys(needed)), nil
}

// distinct returns one repository for each blob that any of them has.
func distinct(repositories []*repository, blob func(*repository) string) []*repository {
	return slices.DeleteFunc(uniqueBy(slices.Clone(repositories), blob), func(r *repository) bool { return blob(r) == "" })
}
