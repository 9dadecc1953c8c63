package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit/claude"
	"conduit/conduit/git"
)

// This file has the keeper's work on a folder and its repository.

// position is where a repository's HEAD is.
type position struct {
	commit string
	stamp  string // of the files that change when it moves
}

// position asks git only if HEAD may have moved since last.
func (r *repositories) position(gitDir string, last position) position {
	var now position
	for _, name := range []string{"HEAD", "index", "logs/HEAD"} {
		if info, err := os.Lstat(filepath.Join(gitDir, name)); err == nil {
			now.stamp += fmt.Sprint(info.Size(), info.ModTime().UnixNano(), " ")
		}
	}
	if now.stamp == last.stamp {
		return last
	}
	if printed, err := r.output(r.folder, "rev-parse", "--verify", "--quiet", "HEAD"); err == nil && len(printed) == 1 {
		now.commit = strings.TrimSpace(printed[0])
	}
	return now
}

// staleFiles lists the protected files that differ between two commits, and are not as the second has them.
func (r *repositories) staleFiles(from, to position) (stale []string) {
	if from.commit == "" || to.commit == "" || from.commit == to.commit {
		return nil
	}
	// What git cannot compare, it could not have checked out.
	changed, _ := r.output(r.folder, "diff", "--name-only", "--no-renames", "--relative", "-z", from.commit, to.commit, "--")
	protected := r.protectedAmong(r.folder, changed)
	if len(protected) == 0 {
		return nil
	}
	repo, err := git.Open(r.ctx, r.folder, r.sandboxes.options.Env)
	if err != nil {
		return nil
	}
	// The index cannot be asked, since git takes a skipped file to be up to date. A file that is missing has no hash.
	for _, path := range protected {
		name := r.shown(path)
		wanted, _ := repo.Run(r.ctx, "rev-parse", "--verify", "--quiet", to.commit+":./"+name)
		var found string
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && !claude.HasPlaceholder(path) {
			found, _ = repo.Run(r.ctx, "hash-object", "--", name)
		}
		if found != wanted {
			stale = append(stale, name)
		}
	}
	return stale
}

// trackedAmong lists the tracked files that these globs hide, and that git still looks at. Inside,
// git would take them for deleted or unreadable, and commit that or fail.
func (r *repositories) trackedAmong(globs []string) (names []string, err error) {
	var pathspecs []string
	for _, glob := range globs {
		if rest, ok := strings.CutPrefix(glob, r.folder+"/"); ok {
			pathspecs = append(pathspecs, ":(glob)"+rest, ":(glob)"+rest+"/**")
		}
	}
	if len(pathspecs) == 0 {
		return nil, nil
	}
	return r.tracked("H ", pathspecs)
}

// tracked lists the files of the index that have this tag of git ls-files.
func (r *repositories) tracked(tag string, pathspecs []string) (names []string, err error) {
	entries, err := r.output(r.folder, append([]string{"ls-files", "-t", "-z", "--"}, pathspecs...)...)
	if errors.Is(err, git.ErrNoRepository) || errors.Is(err, git.ErrNotInstalled) {
		return nil, nil
	}
	for _, entry := range entries {
		if name, ok := strings.CutPrefix(entry, tag); ok {
			names = append(names, name)
		}
	}
	return names, err
}

// markSkipped tells git to stop looking at some tracked files, or to look again.
func (r *repositories) markSkipped(names []string, isSkipped bool) error {
	option := "--skip-worktree"
	if !isSkipped && len(names) > 0 {
		// Git refuses them all if one has left the index.
		marked, err := r.tracked("S ", nil)
		if err != nil {
			return err
		}
		option = "--no-skip-worktree"
		names = slices.DeleteFunc(marked, func(name string) bool { _, isOurs := slices.BinarySearch(names, name); return !isOurs })
	}
	if len(names) == 0 {
		return nil
	}
	repo, err := git.Open(r.ctx, r.folder, r.sandboxes.options.Env)
	if err != nil {
		return err
	}
	_, err = repo.RunWithInput(r.ctx, strings.NewReader(strings.Join(names, "\x00")+"\x00"), "update-index", option, "-z", "--stdin")
	return err
}

// removeLitter removes the placeholders that a crash has left, and the empty folders that every command leaves.
func (r *repositories) removeLitter(untidy *record) error {
	return r.inFolder(func(root *os.Root) error {
		var failures []error
		for _, path := range untidy.Missing {
			if claude.HasPlaceholder(path) {
				failures = append(failures, root.Remove(r.shown(path)))
			}
		}
		// A folder that holds anything stays.
		for _, dir := range untidy.Dirs {
			if staging := r.shown(filepath.Join(dir, claude.StagingFolder)); root.Remove(staging) == nil {
				_ = root.Remove(filepath.Dir(staging))
			}
		}
		// While this one stays, git cannot change its settings.
		if p, err := r.sandboxes.planFor(r.folder); err == nil {
			if lock := filepath.Join(cmp.Or(p.layout.CommonDir, p.gitDir()), claude.GitLock); claude.HasPlaceholder(lock) {
				failures = append(failures, os.Remove(lock))
			}
		}
		return errors.Join(failures...)
	})
}

// inFolder lets use change the folder, where any name may be a link that a command has made.
func (r *repositories) inFolder(use func(*os.Root) error) error {
	root, err := os.OpenRoot(r.folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return use(root)
}
