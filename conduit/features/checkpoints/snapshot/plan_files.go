package snapshot

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A fileStep takes one path from one entry to another. Both are the same for a folder that is
// read-only, and must be opened up for a while.
type fileStep struct {
	Path name  `json:"path"`
	Have entry `json:"have,omitzero"`
	Want entry `json:"want,omitzero"`
}

// A filePlanner takes changes back, the newest first, in a copy of the folder's manifest.
type filePlanner struct {
	archive    *archive
	have, want manifest
	conflicts  map[string]bool
	unrecorded []string
	isMerged   map[string]bool
	merged     map[string][]byte // the results of merges, by hash
}

// planFiles fills in the plan's files, and returns the blobs that it has made by merging.
func (a *archive) planFiles(ctx context.Context, plan *Plan, base *record, changes []change) ([]string, error) {
	have, err := a.manifest(ctx, base)
	if err != nil {
		return nil, err
	}
	p := &filePlanner{archive: a, have: have, want: maps.Clone(have), conflicts: map[string]bool{}, isMerged: map[string]bool{}, merged: map[string][]byte{}}
	for _, c := range slices.Backward(changes) {
		if err := p.takeBack(ctx, c); err != nil {
			return nil, err
		}
	}
	for conflict := range p.conflicts {
		p.want.set(conflict, have[conflict])
	}
	for _, conflict := range slices.Concat(slices.Collect(maps.Keys(p.conflicts)), makeConsistent(have, p.want)) {
		plan.Conflicts = append(plan.Conflicts, showPath(conflict, have))
	}
	plan.Unrecorded = append(plan.Unrecorded, p.unrecorded...)
	plan.Files, plan.Work.Files = p.describe(), p.steps()

	if len(p.merged) == 0 {
		return nil, nil
	}
	_, err = a.writeTree(ctx, emptyTree, func(w *treeWriter) error {
		for _, content := range p.merged {
			w.blob(content)
		}
		return nil
	})
	return slices.Sorted(maps.Keys(p.merged)), err
}

func (p *filePlanner) takeBack(ctx context.Context, c change) error {
	before, err := p.archive.manifest(ctx, c.from)
	if err != nil {
		return err
	}
	after, err := p.archive.manifest(ctx, c.to)
	if err != nil {
		return err
	}
	recorded := map[string]bool{}
	for _, e := range before {
		recorded[e.Hash] = true
	}
	for changed := range differences(before, after) {
		from, to, now := before[changed], after[changed], p.want[changed]
		unknown := cmp.Or(before.unrecordedAt(changed), after.unrecordedAt(changed), p.have.unrecordedAt(changed))
		switch {
		case unknown != "":
			p.unrecorded = append(p.unrecorded, showPath(unknown, before, after))
		case now == from:
		case now == to && !from.exists() && !recorded[to.Hash] && p.wasMovedIn(changed, c.from):
			// It came from an ignored folder or from outside, and so cannot be put back there.
			p.unrecorded = append(p.unrecorded, show(changed))
		case now == to, now.isDir() && to.isDir() && !from.isDir():
			p.want.set(changed, from)
		case now.isDir() && from.isDir() && !to.isDir():
			// The folder has been made again since, with another mode.
		case now.Kind == regular && from.Kind == regular && to.Kind == regular:
			if err := p.merge(ctx, changed, from, to); err != nil {
				return err
			}
		default:
			p.conflicts[changed] = true
		}
	}
	return nil
}

// wasMovedIn reports whether a file has no other name, and was made and last written before a checkpoint that lacks it.
func (p *filePlanner) wasMovedIn(changed string, start *record) bool {
	full := filepath.Join(p.archive.folder, changed)
	info, err := os.Lstat(full)
	if err != nil || !info.Mode().IsRegular() || info.Sys().(*syscall.Stat_t).Nlink > 1 {
		return false
	}
	return start.isAfter(info.ModTime()) && start.isAfter(birthTime(full))
}

// merge takes back a change to a file that has changed again since, or notes a conflict.
func (p *filePlanner) merge(ctx context.Context, changed string, from, to entry) error {
	now := p.want[changed]
	mode, modeIsClean := mergeValues(now.Mode, from.Mode, to.Mode)
	hash, isClean := mergeValues(now.Hash, from.Hash, to.Hash)
	if modeIsClean && !isClean {
		var err error
		hash, isClean, err = p.mergeLines(ctx, now.Hash, from.Hash, to.Hash)
		if err != nil {
			return err
		}
	}
	if !modeIsClean || !isClean {
		p.conflicts[changed] = true
		return nil
	}
	p.want[changed], p.isMerged[changed] = entry{Kind: regular, Mode: mode, Hash: hash}, true
	return nil
}

// mergeValues takes back the change of a value from one to another, unless it has since become a third.
func mergeValues[T comparable](now, from, to T) (merged T, isClean bool) {
	if now == to {
		return from, true
	}
	return now, now == from || from == to
}

func (p *filePlanner) mergeLines(ctx context.Context, now, from, to string) (hash string, isClean bool, err error) {
	a := p.archive
	defer os.RemoveAll(a.path("merge"))
	if err := os.MkdirAll(a.path("merge"), 0o700); err != nil {
		return "", false, err
	}
	args := []string{"merge-file", "--stdout", "--quiet"}
	for _, side := range []string{now, to, from} {
		content, err := p.content(ctx, side)
		if err != nil {
			return "", false, err
		}
		if err := os.WriteFile(a.path("merge", side), content, 0o600); err != nil {
			return "", false, err
		}
		args = append(args, "../merge/"+side)
	}
	result, err := a.files.WithLimit(maxListing).Run(ctx, args...)
	if gitRefused(err) { // The changes overlap, or the file is binary.
		return "", false, nil
	}
	hash = blobHash([]byte(result))
	p.merged[hash] = []byte(result)
	return hash, true, err
}

func (p *filePlanner) content(ctx context.Context, hash string) ([]byte, error) {
	if content, ok := p.merged[hash]; ok {
		return content, nil
	}
	return p.archive.readBlob(ctx, hash)
}

// makeConsistent changes want until it could exist on a disk: a folder stays if anything in it
// does, and nothing is put below what is not a folder. It returns the paths that thereby fail to
// get what was wanted for them.
func makeConsistent(have, want manifest) (conflicts []string) {
	for p := range have {
		if !want[p].exists() {
			continue
		}
		for parent := range parents(p) {
			if want[parent].isDir() {
				continue
			}
			if want[parent].exists() {
				conflicts = append(conflicts, parent)
			}
			want[parent] = have[parent]
		}
	}
	for _, p := range slices.Sorted(differences(have, want)) {
		if have[p].exists() {
			continue
		}
		// The folder may have been deleted since, or have become something else.
		if parent := path.Dir(p); parent != "." && !want[parent].isDir() {
			conflicts = append(conflicts, p)
			delete(want, p)
		}
	}
	return conflicts
}

// describe lists the changes for the owner. A folder that only comes or goes with its files is left out.
func (p *filePlanner) describe() []FileChange {
	changed := slices.Sorted(differences(p.have, p.want))
	holdsChange := map[string]bool{}
	for _, c := range changed {
		holdsChange[path.Dir(c)] = true
	}
	var files []FileChange
	for _, c := range changed {
		have, want := p.have[c], p.want[c]
		action := Restore
		switch {
		case holdsChange[c] && (!have.exists() || !want.exists()):
			continue
		case !want.exists():
			action = Delete
		case !have.exists():
			action = Recreate
		case p.isMerged[c]:
			action = Merge
		}
		files = append(files, FileChange{showPath(c, p.want, p.have), action})
	}
	return files
}

func (p *filePlanner) steps() []fileStep {
	paths := slices.Collect(differences(p.have, p.want))
	for _, changed := range paths {
		if parent := p.have[path.Dir(changed)]; parent.isDir() && parent.Mode&ownerBits != ownerBits {
			paths = append(paths, path.Dir(changed))
		}
	}
	slices.Sort(paths)
	var steps []fileStep
	for _, changed := range slices.Compact(paths) {
		steps = append(steps, fileStep{name(changed), p.have[changed], p.want[changed]})
	}
	return steps
}

// showPath ends a path in a slash if it is a folder in the first manifest that knows what it is.
func showPath(p string, manifests ...manifest) string {
	for _, m := range manifests {
		if m[p].isDir() || m[p].Kind == unrecorded && strings.HasSuffix(m[p].Hash, "/") {
			return show(p + "/")
		}
		if m[p].exists() {
			break
		}
	}
	return show(p)
}
