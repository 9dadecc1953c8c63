package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"conduit/conduit/disk"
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
	var owner *checkout
	r, err := healing(ctx, a, func() (*record, error) {
		// The cache is read while git answers.
		var opening errgroup.Group
		opening.Go(func() (err error) {
			owner, err = openCheckout(ctx, a.folder, a.options.Env)
			return err
		})
		c := a.loadCache()
		if err := opening.Wait(); err != nil {
			return nil, err
		}
		return a.captureWith(ctx, owner, c)
	})
	return r, owner, err
}

func (a *archive) captureWith(ctx context.Context, owner *checkout, c *cache) (*record, error) {
	if err := a.initBare(ctx, a.path("files"), "sha1"); err != nil {
		return nil, err
	}
	packs, err := a.packSizes()
	if err != nil {
		return nil, err
	}
	for file, size := range c.Packs {
		if packs[file] != size {
			return nil, errDamaged
		}
	}

	began := time.Now()
	found, err := a.scan(ctx, owner, c)
	if err != nil {
		return nil, err
	}
	inFolder := len(found)
	var refs []byte
	if owner != nil {
		found, refs = append(found, owner.savedFiles()...), owner.refs.encode()
	}
	if err := a.storeFiles(ctx, found, refs, c); err != nil {
		return nil, err
	}

	r := &record{Tree: c.Tree, Began: began.UnixNano(), HasGitDir: isDir(filepath.Join(a.folder, ".git"))}
	r.describe(entriesOf(found[:inFolder]))
	if owner != nil {
		r.Repository = owner.describe(c.Refs, found[inFolder:])
		if err := a.keepObjects(ctx, owner, r.Repository, c); err != nil {
			return nil, fmt.Errorf("keep the repository's commits: %w", err)
		}
	}
	if !c.isUnsaved {
		return r, nil
	}
	return r, a.saveCache(c)
}

func entriesOf(found []scanned) iter.Seq2[string, entry] {
	return func(yield func(string, entry) bool) {
		for i := range found {
			if f := &found[i]; f.exists() && !yield(f.path, f.entry) {
				return
			}
		}
	}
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
// last checkpoint. It stores them, their tree and the list of refs, and updates the cache.
func (a *archive) storeFiles(ctx context.Context, found []scanned, refs []byte, c *cache) error {
	changed, gone := c.compare(found)
	if len(changed) == 0 && len(gone) == 0 && c.Refs == blobHash(refs) {
		return nil
	}
	tree, err := a.writeTree(ctx, c.Tree, func(w *treeWriter) error {
		c.Refs = w.blob(refs)
		for _, p := range gone {
			w.change(p, c.files[p].entry, entry{})
			delete(c.files, p)
		}
		var buffer bytes.Buffer
		for _, f := range changed {
			if err := ctx.Err(); err != nil {
				return err
			}
			if f.hasBlob() {
				a.storeFile(w, f, &buffer)
			}
			w.change(f.path, c.files[f.path].entry, f.entry)
			c.files[f.path] = cachedFile{f.entry, f.stamp}
		}
		return nil
	})
	c.Tree, c.isUnsaved = tree, true
	return err
}

// storeFile fills in a file's hash, or else marks it as gone or unrecorded.
func (a *archive) storeFile(w *treeWriter, f *scanned, buffer *bytes.Buffer) {
	err := a.read(f, buffer)
	switch {
	case err == nil:
		f.Hash = w.blob(buffer.Bytes())
	case errors.Is(err, fs.ErrNotExist):
		f.entry, f.stamp = entry{}, 0
	default:
		f.entry, f.stamp = entry{Kind: unrecorded, Hash: changeSign(a.folder, f.path)}, 0
	}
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
	file, err := disk.OpenUntrusted(source)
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
