package snapshot

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"conduit/conduit/disk"
	"conduit/conduit/git"
)

// Unrecorded lists, by their full paths, what a checkpoint has left out.
func (s *Store) Unrecorded(ctx context.Context, folder string, id ID) ([]string, error) {
	return withFolder(ctx, s, folder, func(a *archive) (paths []string, err error) {
		r, err := a.load(id)
		if err != nil {
			return nil, err
		}
		for _, e := range r.Extras {
			if e.Kind == unrecorded {
				paths = append(paths, filepath.Join(a.folder, string(e.Path)))
			}
		}
		return paths, nil
	})
}

// Survey lists what a checkpoint would leave out if it were taken now, or says why there would be
// none. It does not use the store, so any process may call it.
func (s *Store) Survey(ctx context.Context, folder string) (paths []string, err error) {
	scratch, err := os.MkdirTemp("", "conduit-survey-")
	if err != nil {
		return nil, fmt.Errorf("make room to look at the folder: %w", err)
	}
	defer os.RemoveAll(scratch)
	a := newArchive(scratch, s.options, s.now)
	a.folder = disk.RealPath(folder)
	scanner, err := a.newScanner()
	if err != nil {
		return nil, err
	}
	owner, err := openCheckout(ctx, a.folder, s.options.Env)
	if err != nil {
		return nil, err
	}
	// Git needs a repository to read the .gitignore files of a folder that has none.
	if _, err := git.Bare(scratch, s.options.Env).With("GIT_DIR=files").Run(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return nil, err
	}
	found, err := a.scanUnignored(ctx, owner, scanner)
	for _, f := range found {
		if f.Kind == unrecorded {
			paths = append(paths, filepath.Join(a.folder, f.path))
		}
	}
	return paths, err
}
