package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// errDamaged means that the archive has lost an object, or cannot be read.
var errDamaged = fmt.Errorf("%w, because its files on the disk were damaged", ErrMissing)

// asDamage is for the errors of git in the archive, where only damage makes it refuse.
func asDamage(err error) error {
	if gitRefused(err) {
		return fmt.Errorf("%w (%w)", errDamaged, err)
	}
	return err
}

// checkWhole fails with ErrMissing unless the archive has every object of a checkpoint.
func (a *archive) checkWhole(ctx context.Context, id ID) error {
	r, err := a.load(id)
	if err != nil {
		return err
	}
	_, err = a.files.RunWithInput(ctx, lines(r.roots()), "rev-list", "--objects", "--quiet", "--stdin")
	return asDamage(err)
}

// healing runs an operation, and if that meets damage, heals the archive and runs it once more.
func healing[T any](ctx context.Context, a *archive, operation func() (T, error)) (T, error) {
	result, err := operation()
	if !errors.Is(err, errDamaged) {
		return result, err
	}
	if err := a.heal(ctx); err != nil {
		return result, fmt.Errorf("repair the store of checkpoints: %w", err)
	}
	return operation()
}

// heal throws away whatever git cannot read, and the cache, so that the next checkpoint is read
// afresh. That also makes older checkpoints whole again, as far as they have the same files.
func (a *archive) heal(ctx context.Context) error {
	if err := removeAll(a.dir, "cache", "files/HEAD"); err != nil {
		return err
	}
	if err := a.initBare(ctx, a.path("files"), "sha1"); err != nil {
		return err
	}
	names, err := listNames(a.packDir())
	if err != nil {
		return err
	}
	for _, file := range names {
		pack, isIndex := strings.CutSuffix(file, ".idx")
		if !isIndex {
			continue
		}
		_, err := a.files.Run(ctx, "verify-pack", filepath.Join(a.packDir(), file))
		if gitRefused(err) {
			err = removeAll(a.packDir(), file, pack+".pack", pack+".rev")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// packSizes gives the size of each file of the archive's packs. It removes what a git that was cut short has left.
func (a *archive) packSizes() (map[string]int64, error) {
	names, err := listNames(a.packDir())
	if err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	for _, file := range names {
		if !strings.HasPrefix(file, "pack-") || strings.HasSuffix(file, ".keep") {
			if err := removeAll(a.packDir(), file); err != nil {
				return nil, err
			}
			continue
		}
		info, err := os.Lstat(filepath.Join(a.packDir(), file))
		if err != nil {
			return nil, err
		}
		sizes[file] = info.Size()
	}
	return sizes, nil
}
