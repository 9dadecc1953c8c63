package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// applySwap removes the folder's .git, makes it again from a checkpoint, or both.
func (u *undo) applySwap(ctx context.Context) error {
	step := u.work.Swap
	if step == nil {
		return nil
	}
	built, discarded := u.temporary+"-new", u.temporary+"-old"
	// This also mirrors the objects of a repository that is about to go.
	now, _, err := u.capture(ctx)
	if err != nil {
		return err
	}
	found, err := u.stateOf(ctx, now)
	if err != nil {
		return err
	}
	switch {
	case now.ownRepository().is(step.Want), step.Want == nil && !now.HasGitDir:
		u.swapped = true
	case found != "" && (found != step.Have || len(now.Repository.Unsaved) > 0), found == "" && now.HasGitDir && step.Want == nil:
		u.skipped[gitPrefix] = true
	default:
		if err := u.swap(ctx, now, built, discarded); err != nil {
			return fmt.Errorf("put back .git: %w", err)
		}
	}
	return errors.Join(u.root.RemoveAll(built), u.root.RemoveAll(discarded), flush(u.folder))
}

func (u *undo) swap(ctx context.Context, now *record, built, discarded string) error {
	want := u.work.Swap.Want
	if _, err := u.root.Lstat(".git"); err == nil && !now.HasGitDir {
		u.skipped[gitPrefix] = true // A file or a link has that name.
		return nil
	}
	if want != nil {
		if err := u.buildRepository(ctx, built, want); err != nil {
			return err
		}
	}
	if now.HasGitDir {
		if err := u.setAside(now, discarded); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	u.swapped = true
	if want == nil {
		return nil
	}
	return u.root.Rename(built, ".git")
}

// setAside frees the name .git. What git cannot read is in no checkpoint, and so is kept for the owner to look at.
func (u *undo) setAside(now *record, discarded string) error {
	if now.ownRepository() != nil {
		return u.root.Rename(".git", discarded)
	}
	if u.root.Remove(".git") == nil {
		return nil // It was empty.
	}
	kept := ".git-damaged-" + strings.TrimPrefix(u.temporary, temporaryPrefix)
	if err := u.root.MkdirAll(kept, ownerBits); err != nil {
		return err
	}
	return u.root.Rename(".git", kept+"/.git")
}

// buildRepository writes a repository's files itself, so that git never runs in one that is half made.
func (u *undo) buildRepository(ctx context.Context, dir string, r *repository) error {
	if err := u.root.RemoveAll(dir); err != nil {
		return err
	}
	loaded, err := u.loadRefs(ctx, r)
	if err != nil {
		return err
	}
	dirs := map[string]bool{"objects/pack": true, "objects/info": true, "refs/heads": true, "refs/tags": true}
	for inside := range dirs {
		if err := u.root.MkdirAll(path.Join(dir, inside), 0o777); err != nil {
			return err
		}
	}
	if err := linkObjects(ctx, filepath.Join(u.mirrorDir(r.Format), "objects"), filepath.Join(u.folder, dir, "objects"), math.MaxInt64); err != nil {
		return err
	}

	write := func(p string, e entry, content []byte) error {
		dirs[path.Dir(p)] = true
		p = path.Join(dir, p)
		if err := u.root.MkdirAll(path.Dir(p), 0o777); err != nil {
			return err
		}
		if e.Kind == symlink {
			return u.root.Symlink(string(content), p)
		}
		return u.create(p, content, e.Mode, nil)
	}
	var hashes []string
	for _, f := range r.Files {
		hashes = append(hashes, f.Hash)
	}
	err = u.eachBlob(ctx, hashes, func(i int, content []byte) error { return write(string(r.Files[i].Path), r.Files[i].entry, content) })
	if err != nil {
		return err
	}
	// A repository that keeps its refs in tables has them among its saved files.
	if r.file("reftable/tables.list") == "" {
		for p, content := range refFiles(loaded[0]) {
			if err := write(p, entry{Kind: regular, Mode: 0o644}, []byte(content)); err != nil {
				return err
			}
		}
	}

	// With its old time, it counts as the same repository in older checkpoints.
	born := time.Unix(0, r.Born)
	if err := u.root.Chtimes(path.Join(dir, "description"), born, born); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for inside := range dirs {
		if err := flushOpened(u.root.Open(path.Join(dir, inside))); err != nil {
			return err
		}
	}
	return nil
}

// refFiles returns the content of the files that hold a repository's refs, by their paths in .git.
func refFiles(r *refs) map[string]string {
	var packed strings.Builder
	files := map[string]string{}
	for _, ref := range slices.Sorted(maps.Keys(r.tips)) {
		if ref != detachedHead {
			fmt.Fprintln(&packed, r.tips[ref], ref)
		}
	}
	files["packed-refs"] = packed.String()
	for ref, target := range r.symbolic {
		files[ref] = "ref: " + target + "\n"
	}
	return files
}
