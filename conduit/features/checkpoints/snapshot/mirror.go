package snapshot

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"

	"conduit/conduit/git"
	"conduit/conduit/lazy"
)

// unsavedObjects is among a repository's Unsaved parts if its objects could not be mirrored.
const unsavedObjects = "objects"

func (a *archive) mirrorDir(format string) string { return a.path("mirror-" + format) }

// mirror runs git on the objects that the archive keeps of a repository, and on any that it still has itself.
func (a *archive) mirror(r *repository) *git.Repo {
	return git.Bare(a.mirrorDir(r.Format), a.options.Env).With("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quote(filepath.Join(string(r.Dir), "objects")))
}

// keepObjects brings the mirror up to date, unless the refs and the index are as they were when that was last done.
func (a *archive) keepObjects(ctx context.Context, owner *checkout, r *repository, c *cache) error {
	dir := a.mirrorDir(r.Format)
	version := r.Refs + r.file("index")
	if version == c.Mirrored && isBare(dir) {
		return nil
	}
	if err := a.initBare(ctx, dir, r.Format); err != nil {
		return err
	}
	if err := keepShallow(owner.commonDir, dir); err != nil {
		return err
	}
	err := linkObjects(ctx, owner.objectDir(), filepath.Join(dir, "objects"), a.options.MaxFolderSize)
	if errors.Is(err, errTooLarge) || errors.Is(err, fs.ErrPermission) {
		r.Unsaved = append(r.Unsaved, unsavedObjects)
		return nil
	}
	c.Mirrored, c.isUnsaved = version, true
	return err
}

// keepShallow tells the mirror where a shallow clone's history ends, or has ever ended.
func keepShallow(commonDir, mirrorDir string) error {
	path := filepath.Join(mirrorDir, "shallow")
	ends, _ := os.ReadFile(filepath.Join(commonDir, "shallow"))
	if len(ends) == 0 {
		return nil
	}
	earlier, _ := os.ReadFile(path)
	all := slices.Concat(strings.Fields(string(ends)), strings.Fields(string(earlier)))
	slices.Sort(all)
	return writeDurably(path, []byte(strings.Join(slices.Compact(all), "\n")+"\n"))
}

// objectFile matches a loose object or a part of a pack. Git never changes those, so a hard link is as good as a copy.
var objectFile = lazy.Regexp(`^([0-9a-f]{2}/[0-9a-f]{38,}|pack/[^.]+\.(pack|idx|promisor|mtimes))$`)

// listObjects returns the sorted paths of the files that hold a repository's objects. Packs come
// last, so that an object which git moves into one meanwhile is not missed.
func listObjects(objectDir string) ([]string, error) {
	dirs, err := listNames(objectDir)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, dir := range dirs {
		if len(dir) != 2 && dir != "pack" {
			continue
		}
		names, err := listNames(filepath.Join(objectDir, dir))
		if err != nil {
			return nil, err
		}
		for _, base := range names {
			paths = append(paths, dir+"/"+base)
		}
	}
	return paths, nil
}

// objectsOnlyIn lists the object files that one folder has and another lacks.
func objectsOnlyIn(dir, other string) ([]string, error) {
	paths, err := listObjects(dir)
	if err != nil {
		return nil, err
	}
	others, err := listObjects(other)
	return slices.DeleteFunc(paths, func(p string) bool {
		_, isShared := slices.BinarySearch(others, p)
		return isShared || !objectFile().MatchString(p)
	}), err
}

// linkObjects gives one folder of objects all that another has. What cannot be linked, as between
// two file systems, is copied, unless that is more than maxCopied bytes.
func linkObjects(ctx context.Context, from, to string, maxCopied int64) error {
	missing, err := objectsOnlyIn(from, to)
	if err != nil || len(missing) == 0 {
		return err
	}
	var dirs, unlinked []string
	for _, p := range missing {
		if err := ctx.Err(); err != nil {
			return err
		}
		if dir := filepath.Join(to, filepath.Dir(p)); len(dirs) == 0 || dirs[len(dirs)-1] != dir {
			dirs = append(dirs, dir)
			if err := os.MkdirAll(dir, 0o777); err != nil {
				return err
			}
		}
		if os.Link(filepath.Join(from, p), filepath.Join(to, p)) == nil {
			continue
		}
		if info, err := os.Lstat(filepath.Join(from, p)); err == nil && info.Mode().IsRegular() {
			unlinked = append(unlinked, p)
			maxCopied -= info.Size()
		}
	}
	if maxCopied < 0 {
		return errTooLarge
	}

	copying, ctx := errgroup.WithContext(ctx)
	copying.SetLimit(16)
	for _, p := range unlinked {
		copying.Go(func() error { return copyObject(ctx, filepath.Join(from, p), filepath.Join(to, p)) })
	}
	if err := copying.Wait(); err != nil {
		return err
	}
	return flush(append(dirs, to)...)
}

func copyObject(ctx context.Context, from, to string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	source, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // Git has just packed it.
	}
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := renameio.NewPendingFile(to, renameio.WithPermissions(0o444), renameio.WithTempDir(filepath.Dir(to)))
	if err != nil {
		return err
	}
	defer copied.Cleanup() //nolint:errcheck // It does nothing after the replacement.
	if _, err := io.Copy(copied, source); err != nil {
		return err
	}
	return copied.CloseAtomicallyReplace()
}
