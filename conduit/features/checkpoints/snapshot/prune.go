package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"conduit/conduit/disk"
	"conduit/conduit/git"
	"conduit/conduit/lazy"
)

const (
	// grace protects a checkpoint whose ID its taker has not yet stored.
	grace = time.Hour
	// maxPackFiles is how many files an archive's packs may take before Prune joins them, even if it drops nothing.
	maxPackFiles = 64
)

var archiveNamePattern = lazy.Regexp(`^[0-9a-f]{32}$`)

// Prune drops every checkpoint but those in keep, which is by folder, those taken in the last hour,
// and those that the plan of a kept base needs. A folder left with none is forgotten.
func (s *Store) Prune(ctx context.Context, keep map[string][]ID) error {
	wanted, folders := map[string][]ID{}, map[string]string{}
	for folder, ids := range keep {
		key := archiveName(folder)
		wanted[key] = append(wanted[key], ids...)
		folders[key] = disk.RealPath(folder)
	}
	names, err := listNames(s.options.Dir)
	if err != nil {
		return fmt.Errorf("prune checkpoints: %w", err)
	}
	var failures []error
	for _, key := range names {
		if !archiveNamePattern().MatchString(key) {
			continue
		}
		a, unlock, err := s.lock(ctx, key)
		if err != nil {
			return err
		}
		a.folder = folders[key]
		if err := a.prune(ctx, wanted[key]); err != nil {
			failures = append(failures, fmt.Errorf("prune the checkpoints in %s: %w", a.dir, explainFullDisk(err)))
		}
		unlock()
	}
	return errors.Join(failures...)
}

func (a *archive) prune(ctx context.Context, wanted []ID) error {
	kept, dropped, err := a.dropRecords(wanted)
	if err != nil {
		return err
	}
	if len(kept) == 0 {
		return os.RemoveAll(a.dir)
	}
	packs, err := a.packSizes()
	if err != nil {
		return err
	}
	if dropped || len(packs) > maxPackFiles {
		err = a.repack(ctx, kept)
	}
	if errors.Is(err, errDamaged) {
		err = a.dropDamaged(ctx, kept)
	}
	if err != nil {
		return err
	}
	return a.compactMirror(ctx, kept, dropped)
}

// dropRecords returns the records that stay, and whether any went.
func (a *archive) dropRecords(wanted []ID) (kept map[ID]*record, dropped bool, err error) {
	names, err := listNames(a.path("records"))
	if err != nil {
		return nil, false, err
	}
	wanted = slices.Clone(wanted)
	for _, file := range names {
		if id := ID(file); a.now().Sub(id.time()) <= grace+time.Second {
			wanted = append(wanted, id)
		}
	}
	kept = map[ID]*record{}
	for i := 0; i < len(wanted); i++ {
		if kept[wanted[i]] != nil {
			continue
		}
		r, err := a.load(wanted[i])
		if errors.Is(err, ErrMissing) {
			continue
		}
		if err != nil {
			return nil, false, err
		}
		kept[wanted[i]] = r
		wanted = append(wanted, r.Needs...)
	}

	unwanted := slices.DeleteFunc(names, func(file string) bool { return kept[ID(file)] != nil })
	if len(unwanted) == 0 {
		return kept, false, nil
	}
	if err := removeAll(a.path("records"), unwanted...); err != nil {
		return nil, false, err
	}
	// No record may come back after a power cut, once its objects are gone.
	return kept, true, flush(a.path("records"))
}

// repack puts all that the kept checkpoints need into one pack, and removes the others.
func (a *archive) repack(ctx context.Context, kept map[ID]*record) error {
	roots := map[string]bool{}
	for _, r := range kept {
		for _, root := range r.roots() {
			roots[root] = true
		}
	}
	last := a.loadCache()
	cacheHolds := roots[last.Tree]
	if cacheHolds {
		roots[last.Refs] = true
		for p, f := range last.files {
			if f.hasBlob() && !fitsTree(p, f.entry) {
				roots[f.Hash] = true
			}
		}
	}
	hash, err := packObjects(ctx, a.files, slices.Sorted(maps.Keys(roots)))
	if err != nil {
		return asDamage(err)
	}
	if err := errors.Join(flush(a.packDir()), removeAll(a.dir, "cache")); err != nil {
		return err
	}
	names, err := listNames(a.packDir())
	if err != nil {
		return err
	}
	err = removeAll(a.packDir(), slices.DeleteFunc(names, func(file string) bool { return strings.Contains(file, hash) })...)
	if err != nil || !cacheHolds {
		return err
	}
	return a.saveCache(last)
}

// packObjects writes a pack of all that some revisions lead to, with little memory, and returns its hash.
func packObjects(ctx context.Context, repo *git.Repo, revisions []string, options ...string) (string, error) {
	args := slices.Concat([]string{"pack-objects", "--quiet", "--revs", "--threads=1", "--window-memory=32m", "--delta-base-offset"}, options, []string{"objects/pack/pack"})
	hash, err := repo.RunWithInput(ctx, lines(revisions), args...)
	return strings.TrimSpace(hash), err
}

// dropDamaged heals the archive, and drops the checkpoints that are then not whole.
func (a *archive) dropDamaged(ctx context.Context, kept map[ID]*record) error {
	if err := a.heal(ctx); err != nil {
		return err
	}
	for id := range kept {
		err := a.checkWhole(ctx, id)
		if errors.Is(err, ErrMissing) {
			delete(kept, id)
			err = removeAll(a.path("records"), string(id))
		}
		if err != nil {
			return err
		}
	}
	if len(kept) == 0 {
		return os.RemoveAll(a.dir)
	}
	return a.repack(ctx, kept)
}

// Size is the room that the store takes. An object that is a hard link into a repository takes none.
func (s *Store) Size() (int64, error) {
	var total int64
	err := filepath.WalkDir(s.options.Dir, func(_ string, d fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil && d.Type().IsRegular() {
			info, err = d.Info()
		}
		if info != nil && info.Sys().(*syscall.Stat_t).Nlink == 1 {
			total += info.Size()
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // It has just been pruned, or nothing has been recorded yet.
		}
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("measure the checkpoints: %w", err)
	}
	return total, nil
}
