package work

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"conduit/conduit/git"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

// orphanLimit is how long a step waits for the git processes of one that a crash cut off.
const orphanLimit = 2 * time.Minute

// piece is a piece of work, locked for one step such as a merge.
type piece struct {
	store.Work
	f *Feature
	// running is locked by the step and by every process that it starts. Git outlives a daemon that
	// is killed, and the next daemon must not work beside it.
	running *os.File
}

// take waits for the lock of a piece of work. The caller must call release.
func (f *Feature) take(ctx context.Context, w store.Work) (*piece, error) {
	p := &piece{Work: w, f: f}
	if !hasWorktree(w) {
		return p, nil
	}
	if err := os.MkdirAll(p.ownFolder(), 0o700); err != nil {
		return nil, fmt.Errorf("make room for the worktree: %w", err)
	}
	var err error
	p.running, err = os.OpenFile(filepath.Join(p.ownFolder(), "running"), os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, fmt.Errorf("lock the worktree: %w", err)
	}
	// What holds the lock for longer is a helper that stays, such as a cache of credentials.
	waiting, cancel := context.WithTimeout(ctx, orphanLimit)
	defer cancel()
	for errors.Is(syscall.Flock(int(p.running.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		if !retry.Sleep(waiting, 100*time.Millisecond) {
			break
		}
	}
	if ctx.Err() != nil {
		p.running.Close()
		return nil, ctx.Err()
	}
	return p, nil
}

// release leaves nothing beside the worktree, unless something has been set aside there.
func (p *piece) release() {
	if p.running == nil {
		return
	}
	p.running.Close()
	for _, path := range []string{p.running.Name(), p.ownFolder(), filepath.Dir(p.ownFolder())} {
		_ = os.Remove(path) // A folder that holds anything stays.
	}
}

// ownFolder lies beside the worktree, where no sandbox can write.
func (p *piece) ownFolder() string { return filepath.Join(filepath.Dir(p.Worktree.Top), "."+p.ID) }

// save stores the work as it now is. It leaves the action unfinished, so that a crash has that run again.
func (p *piece) save() error {
	return p.f.DB.Update(func(tx *store.Tx) error { return tx.PutWork(p.Work) })
}

// open is the only way to git with the owner's filters and logins.
func (p *piece) open(ctx context.Context, t git.Tree) (repository, error) {
	if _, err := os.Stat(t.Top); err != nil {
		return repository{}, fmt.Errorf("the folder `%s` is gone", t.Top)
	}
	if reason := p.f.options.CheckSettings(ctx, t.Top); reason != "" {
		return repository{}, errPlanted(reason)
	}
	checkout := t.Top
	if t == p.Worktree {
		checkout = p.Origin.Top
	}
	repo, err := git.OpenTrusted(ctx, t, checkout, p.f.ChildEnv)
	if err != nil {
		return repository{}, err
	}
	return repository{repo.Holding(p.running), t}, nil
}

func errPlanted(reason string) error {
	return fmt.Errorf("git is not run here with your rights, because %s", reason)
}

// repository is git in one working tree.
type repository struct {
	*git.Repo
	git.Tree
}

// line is what git prints, less the end of the line.
func (r repository) line(ctx context.Context, args ...string) (string, error) {
	printed, err := r.Run(ctx, args...)
	return strings.TrimSuffix(printed, "\n"), err
}

// lookUp is line for a command that ends with status 1 if there is no such thing. That gives "".
func (r repository) lookUp(ctx context.Context, args ...string) (string, error) {
	found, err := r.line(ctx, args...)
	if git.HasStatus(err, 1) {
		return "", nil
	}
	return found, err
}

// entries splits what a command with -z prints.
func (r repository) entries(ctx context.Context, args ...string) ([]string, error) {
	printed, err := r.Run(ctx, args...)
	return git.SplitNUL(printed), err
}

// feed gives entries to a command that takes them with -z. With none, it runs nothing.
func (r repository) feed(ctx context.Context, entries []string, args ...string) (string, error) {
	if len(entries) == 0 {
		return "", nil
	}
	return r.RunWithInput(ctx, strings.NewReader(strings.Join(entries, "\x00")+"\x00"), args...)
}

const branchPrefix = "refs/heads/"

// commitOf is "" for a name that stands for no commit.
func (r repository) commitOf(ctx context.Context, name string) (string, error) {
	return r.lookUp(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
}

// currentBranch is "" if none is checked out.
func (r repository) currentBranch(ctx context.Context) (string, error) {
	ref, err := r.lookUp(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, branchPrefix), err
}

// isAncestor is also true of a commit and itself.
func (r repository) isAncestor(ctx context.Context, earlier, later string) (bool, error) {
	_, err := r.Run(ctx, "merge-base", "--is-ancestor", earlier, later)
	if git.HasStatus(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// withScratchIndex returns the repository with an empty index in a new folder, which the caller removes.
func (r repository) withScratchIndex() (scratch repository, folder string, err error) {
	folder, err = os.MkdirTemp("", "conduit-work-")
	if err != nil {
		return repository{}, "", fmt.Errorf("make room for an index: %w", err)
	}
	// A split or a sparse index would be written partly into the repository.
	r.Repo = r.With("GIT_INDEX_FILE="+filepath.Join(folder, "index")).
		WithSetting("core.splitIndex", "false").WithSetting("index.sparse", "false").WithSetting("core.sparseCheckout", "false").WithSetting("core.ignoreStat", "false")
	return r, folder, nil
}

// commit makes one, signed if the owner's are, and moves no branch.
func (r repository) commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	signs, err := r.lookUp(ctx, "config", "--type=bool", "--get", "commit.gpgSign")
	if err != nil {
		return "", err
	}
	if signs == "true" {
		args = append(args, "-S")
	}
	printed, err := r.RunWithInput(ctx, strings.NewReader(message+"\n"), args...)
	return strings.TrimSpace(printed), err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
