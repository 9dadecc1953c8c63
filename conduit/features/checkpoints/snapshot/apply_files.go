package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
)

// ownerBits let Conduit work in a folder. Until an undo ends, each folder that it works in has them.
const ownerBits = 0o700

// errChanged means that a path is neither as the plan found it, nor as any part of the plan leaves it.
var errChanged = errors.New("it has changed since the plan was made")

// applyFiles goes over the steps in several passes. Each looks at what is there before it acts,
// and so may be repeated.
func (u *undo) applyFiles(ctx context.Context) error {
	down := u.work.Files
	up := slices.Clone(down)
	slices.Reverse(up)
	for _, pass := range []struct {
		steps []fileStep
		do    func(fileStep) error
	}{{down, u.openUp}, {up, u.clearWay}, {down, u.makeDir}} {
		for _, step := range pass.steps {
			if err := u.attempt(ctx, step, pass.do); err != nil {
				return err
			}
		}
	}

	var writes []fileStep
	var hashes []string
	for _, step := range down {
		if step.Want.hasBlob() {
			writes = append(writes, step)
			hashes = append(hashes, step.Want.Hash)
		}
	}
	err := u.eachBlob(ctx, hashes, func(i int, content []byte) error {
		return u.attempt(ctx, writes[i], func(step fileStep) error { return u.write(step, content) })
	})
	if err != nil {
		return err
	}

	for _, step := range up {
		if err := u.attempt(ctx, step, u.setDirMode); err != nil {
			return err
		}
	}
	return u.flushDirs()
}

// attempt skips a path that has changed or may not be written, and fails for anything else.
func (u *undo) attempt(ctx context.Context, step fileStep, do func(fileStep) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p := string(step.Path)
	err := do(step)
	if errors.Is(err, errChanged) || errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		u.skipped[showPath(p, manifest{p: step.Want}, manifest{p: step.Have})] = true
		return nil
	}
	if err != nil {
		return fmt.Errorf("put back %s: %w", show(p), err)
	}
	return nil
}

// inRealDir reports whether only folders lead to a path. The root would follow a link that stays within it.
func (u *undo) inRealDir(p string) bool {
	for parent := range parents(p) {
		if info, err := u.root.Lstat(parent); err != nil || !info.IsDir() {
			return false
		}
	}
	return true
}

// inspect returns the entry that a path has now.
func (u *undo) inspect(p string) (entry, error) {
	if !u.inRealDir(p) {
		return entry{}, nil
	}
	info, err := u.root.Lstat(p)
	if errors.Is(err, fs.ErrNotExist) {
		return entry{}, nil
	}
	if err != nil {
		return entry{}, err
	}
	mode := uint32(info.Sys().(*syscall.Stat_t).Mode) & 0o7777 //nolint:unconvert // It is narrower on macOS.
	switch {
	case info.IsDir():
		return entry{Kind: directory, Mode: mode}, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := u.root.Readlink(p)
		return entry{Kind: symlink, Hash: blobHash([]byte(target))}, err
	case !info.Mode().IsRegular():
		return entry{Kind: unrecorded}, nil
	}
	file, err := u.root.OpenFile(p, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return entry{}, err
	}
	defer file.Close()
	hash := newBlobHash(info.Size())
	_, err = io.Copy(hash, file)
	return entry{Kind: regular, Mode: mode, Hash: fmt.Sprintf("%x", hash.Sum(nil))}, err
}

func opened(dir entry) entry {
	dir.Mode |= ownerBits
	return dir
}

// needsRemoval reports whether what is there must go first, since a rename cannot replace it.
func (s fileStep) needsRemoval() bool {
	return s.Have.exists() && (!s.Want.exists() || s.Have.isDir() != s.Want.isDir())
}

// openUp makes a read-only folder writable, and removes what an earlier attempt left half made.
func (u *undo) openUp(step fileStep) error {
	p := string(step.Path)
	if temporary := path.Join(path.Dir(p), u.temporary); u.inRealDir(temporary) {
		if err := u.root.Remove(temporary); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if !step.Have.isDir() && !step.Want.isDir() {
		return nil
	}
	now, err := u.inspect(p)
	if err != nil || !now.isDir() || now == opened(now) || now != step.Have && now != step.Want {
		return err
	}
	return u.root.Chmod(p, fileMode(opened(now).Mode))
}

func (u *undo) clearWay(step fileStep) error {
	if !step.needsRemoval() {
		return nil
	}
	now, err := u.inspect(string(step.Path))
	switch {
	case err != nil, !now.exists(), now == step.Want, now.isDir() && step.Want.isDir():
		return err
	case now == step.Have, now.isDir() && step.Have.isDir():
		return u.root.Remove(string(step.Path)) // This fails for a folder that is not empty.
	}
	return errChanged
}

func (u *undo) makeDir(step fileStep) error {
	if !step.Want.isDir() || step.Have.isDir() {
		return nil
	}
	now, err := u.inspect(string(step.Path))
	if err != nil || now.isDir() {
		return err
	}
	return u.replace(step, func(temporary string) error {
		if err := u.root.Mkdir(temporary, ownerBits); err != nil {
			return err
		}
		return u.root.Chmod(temporary, fileMode(opened(step.Want).Mode))
	})
}

func (u *undo) write(step fileStep, content []byte) error {
	// Without this, each attempt at a large undo would wait for the disk as often as the first.
	now, err := u.inspect(string(step.Path))
	if err != nil || now == step.Want {
		return err
	}
	return u.replace(step, func(temporary string) error {
		if step.Want.Kind == symlink {
			return u.root.Symlink(string(content), temporary)
		}
		return u.create(temporary, content, step.Want.Mode, u.ownerOf(string(step.Path)))
	})
}

// replace has build make the path's new entry beside it, and moves that into place unless the path has changed.
func (u *undo) replace(step fileStep, build func(temporary string) error) error {
	p := string(step.Path)
	if !u.inRealDir(p) {
		return errChanged
	}
	temporary := path.Join(path.Dir(p), u.temporary)
	defer u.root.Remove(temporary) //nolint:errcheck // After the rename there is nothing to remove.
	if err := build(temporary); err != nil {
		return err
	}
	expected := step.Have
	if step.needsRemoval() {
		expected = entry{}
	}
	// This look comes last, to leave the least time for a change that it would miss.
	now, err := u.inspect(p)
	switch {
	case err != nil, now == step.Want:
		return err
	case now != expected:
		return errChanged
	}
	return u.root.Rename(temporary, p)
}

// ownerOf returns nil if there is no such file.
func (u *undo) ownerOf(p string) *syscall.Stat_t {
	info, err := u.root.Lstat(p)
	if err != nil {
		return nil
	}
	return info.Sys().(*syscall.Stat_t)
}

// create writes a new file, and waits for the disk. The owner may be nil.
func (u *undo) create(p string, content []byte, mode uint32, owner *syscall.Stat_t) error {
	file, err := u.root.OpenFile(p, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(content); err != nil {
		return err
	}
	if owner != nil {
		_ = file.Chown(int(owner.Uid), int(owner.Gid)) // Where that is not allowed, the file becomes Conduit's user's.
	}
	if err := file.Chmod(fileMode(mode)); err != nil {
		return err
	}
	return file.Sync()
}

// setDirMode gives a folder its final mode, which for one that could not be removed is the one it had.
func (u *undo) setDirMode(step fileStep) error {
	if !step.Have.isDir() && !step.Want.isDir() {
		return nil
	}
	final := step.Want
	if !final.isDir() {
		final = step.Have
	}
	now, err := u.inspect(string(step.Path))
	switch {
	case err != nil, now == final, !now.isDir() && !step.Want.isDir():
		return err
	case now == opened(final), now.isDir() && now == opened(step.Have):
		return u.root.Chmod(string(step.Path), fileMode(final.Mode))
	}
	return errChanged
}

// flushDirs waits until the disk has the new names.
func (u *undo) flushDirs() error {
	flushed := map[string]bool{}
	for _, step := range u.work.Files {
		dir := path.Dir(string(step.Path))
		if flushed[dir] || !u.inRealDir(string(step.Path)) {
			continue
		}
		flushed[dir] = true
		if err := flushOpened(u.root.Open(dir)); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}
