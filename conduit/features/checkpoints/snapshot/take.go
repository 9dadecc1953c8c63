package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"conduit/conduit/git"
)

// Take records a folder. Its error is a sentence for the owner.
func (s *Store) Take(ctx context.Context, folder string) (ID, error) {
	return withFolder(ctx, s, folder, func(a *archive) (ID, error) {
		r, _, err := a.capture(ctx)
		if err != nil {
			return "", err
		}
		return a.add(r)
	})
}

// capture stores the folder's files, and returns a record of them that it has not saved. The
// checkout is nil if the folder is in no repository.
func (a *archive) capture(ctx context.Context) (*record, *checkout, error) {
	if !exists(a.folder) && !exists(a.dir) {
		return nil, nil, errors.New("the folder does not exist")
	}
	if !exists(a.dir) {
		if err := git.Check(ctx, a.options.Env); err != nil {
			return nil, nil, err
		}
	}
	owner, err := openCheckout(ctx, a.folder, a.options.Env)
	if err != nil {
		return nil, nil, err
	}
	r, err := healing(ctx, a, func() (*record, error) { return a.captureWith(ctx, owner) })
	return r, owner, err
}

func (a *archive) captureWith(ctx context.Context, owner *checkout) (*record, error) {
	if err := a.initBare(ctx, a.path("files"), "sha1"); err != nil {
		return nil, err
	}
	last := a.loadCache()
	packs, err := a.packSizes()
	if err != nil {
		return nil, err
	}
	for file, size := range last.Packs {
		if packs[file] != size {
			return nil, errDamaged
		}
	}

	found, err := a.scan(ctx, owner, last)
	if err != nil {
		return nil, err
	}
	var refs []byte
	if owner != nil {
		found, refs = append(found, owner.savedFiles()...), owner.refs.encode()
	}
	next, err := a.storeFiles(ctx, found, refs, last)
	if err != nil {
		return nil, err
	}

	entries := make(manifest, len(found))
	var gitFiles []namedEntry
	for _, f := range found {
		if inGit, ok := strings.CutPrefix(f.path, gitPrefix); !ok {
			entries.set(f.path, f.entry)
		} else if f.hasBlob() {
			gitFiles = append(gitFiles, namedEntry{name(inGit), f.entry})
		}
	}
	r := &record{Tree: next.Tree, HasGitDir: isDir(filepath.Join(a.folder, ".git"))}
	r.describe(entries)
	if owner != nil {
		r.Repository = owner.describe(next.Refs, gitFiles)
		next.Mirrored, err = a.keepObjects(ctx, owner, r.Repository, last.Mirrored)
		if err != nil {
			return nil, fmt.Errorf("keep the repository's commits: %w", err)
		}
	}

	next.Packs, err = a.packSizes()
	if err != nil || next.equal(last) {
		return r, err
	}
	return r, a.saveCache(next)
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// scan lists the folder. If that is too large, it tries again without what the last checkpoint
// left out, so that a turn which deletes .gitignore can still be undone.
func (a *archive) scan(ctx context.Context, owner *checkout, last *cache) ([]scanned, error) {
	s, err := a.newScanner()
	if err != nil {
		return nil, err
	}
	found, err := a.scanUnignored(ctx, owner, s)
	if !errors.Is(err, errTooLarge) {
		return found, err
	}
	excluded := len(s.leftOut)
	for p, f := range last.files {
		if _, isExcluded := s.leftOut[p]; f.Kind == unrecorded && !isExcluded {
			s.leftOut[p] = true
		}
	}
	if len(s.leftOut) == excluded {
		return nil, err
	}
	return a.scanUnignored(ctx, owner, s)
}

// storeFiles fills in the hash of each file and link, reading those that have changed since the
// last checkpoint. It stores them, their tree and the list of refs.
func (a *archive) storeFiles(ctx context.Context, found []scanned, refs []byte, last *cache) (*cache, error) {
	next := &cache{Tree: last.Tree, Refs: blobHash(refs), files: make(map[string]cachedFile, len(found))}
	var unread []*scanned
	for i := range found {
		f := &found[i]
		known := last.files[f.path]
		switch {
		case f.isDir():
		case !f.hasBlob():
			next.files[f.path] = cachedFile{entry: f.entry}
		case f.stamp != 0 && f.stamp == known.stamp:
			f.entry, next.files[f.path] = known.entry, known
		default:
			unread = append(unread, f)
		}
	}
	if len(unread) == 0 && next.Refs == last.Refs && maps.Equal(next.files, last.files) {
		return next, nil
	}

	var err error
	next.Tree, err = a.writeTree(ctx, last.Tree, func(w *treeWriter) error {
		w.blob(refs)
		var buffer bytes.Buffer
		for _, f := range unread {
			if err := ctx.Err(); err != nil {
				return err
			}
			err := a.read(f, &buffer)
			switch {
			case err == nil:
				f.Hash = w.blob(buffer.Bytes())
				next.files[f.path] = cachedFile{f.entry, f.stamp}
			case errors.Is(err, fs.ErrNotExist):
				f.entry = entry{}
			default:
				f.entry = entry{Kind: unrecorded, Hash: changeSign(a.folder, f.path)}
				next.files[f.path] = cachedFile{entry: f.entry}
			}
		}
		for _, p := range slices.Sorted(differences(last.files, next.files)) {
			w.change(p, last.files[p].entry, next.files[p].entry)
		}
		return nil
	})
	return next, err
}

// read puts a file's content, or a link's target, into the buffer.
func (a *archive) read(f *scanned, buffer *bytes.Buffer) error {
	buffer.Reset()
	source := cmp.Or(f.source, filepath.Join(a.folder, f.path))
	if f.Kind == symlink {
		target, err := os.Readlink(source)
		buffer.WriteString(target)
		return err
	}
	// It may have become a link or a pipe since the scan.
	file, err := os.OpenFile(source, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	limit := max(f.size, a.options.MaxFileSize)
	buffer.Grow(int(f.size) + bytes.MinRead)
	size, err := buffer.ReadFrom(io.LimitReader(file, limit+1))
	if size > limit {
		return errTooLarge
	}
	return err
}
