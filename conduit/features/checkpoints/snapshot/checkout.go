package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"conduit/conduit/disk"
	"conduit/conduit/git"
)

// gitPrefix marks the repository's own files among those of a scan.
const gitPrefix = ".git/"

// A repository is what a checkpoint keeps of the one that its folder is in.
type repository struct {
	Dir    name   `json:"dir"`              // its common folder, which all its worktrees share
	IsOwn  bool   `json:"is_own,omitempty"` // It is the .git folder of this very folder.
	Format string `json:"format"`           // sha1 or sha256
	// Born is when `git init` wrote its description, which tells it from one made later in its place.
	Born int64 `json:"born,omitempty"`

	Branch    string       `json:"branch,omitempty"`
	Refs      string       `json:"refs"`                // a blob
	Files     []namedEntry `json:"files,omitempty"`     // its settings, its index and the like, by their paths in .git
	Operation string       `json:"operation,omitempty"` // such as a merge, if one is under way

	// Unsaved names the parts of .git that no checkpoint keeps, such as modules and lfs.
	Unsaved []string `json:"unsaved,omitempty"`
}

// file returns the hash of a saved file, or "".
func (r *repository) file(p name) string {
	for _, f := range r.Files {
		if f.Path == p {
			return f.Hash
		}
	}
	return ""
}

// A checkout is the owner's repository, as it was when it was opened.
type checkout struct {
	repo      *git.Repo
	folder    string
	gitDir    string // this worktree's
	commonDir string
	prefix    string // the folder's path in the working tree, with a slash at its end
	format    string
	refs      *refs
	operation string // what git is in the middle of, if anything
}

// openCheckout returns nil if the folder is in no repository that git can read.
func openCheckout(ctx context.Context, folder string, env []string) (*checkout, error) {
	c, err := readCheckout(ctx, folder, env)
	if errors.Is(err, git.ErrNoRepository) || gitRefused(err) {
		return nil, nil
	}
	return c, err
}

func readCheckout(ctx context.Context, folder string, env []string) (*checkout, error) {
	repo, err := git.Open(ctx, folder, env)
	if err != nil {
		return nil, err
	}
	c := &checkout{repo: repo, folder: folder}
	if err := c.locate(ctx); err != nil {
		return nil, err
	}
	if err := c.readRefs(ctx); err != nil {
		return nil, err
	}
	if err := c.readLogs(ctx); err != nil {
		return nil, err
	}
	c.operation, err = c.findOperation(ctx)
	return c, err
}

func (c *checkout) locate(ctx context.Context) error {
	options := []string{"--show-object-format", "--git-dir", "--git-common-dir", "--show-prefix"}
	ask := func(options ...string) (string, error) {
		printed, err := c.repo.Run(ctx, append([]string{"rev-parse", "--path-format=absolute"}, options...)...)
		return strings.TrimSuffix(printed, "\n"), err
	}
	printed, err := ask(options...)
	if err != nil {
		return err
	}
	answers := strings.Split(printed, "\n")
	if len(answers) != len(options) { // A path has a newline in it.
		for i, option := range options {
			answers[i], err = ask(option)
			if err != nil {
				return err
			}
		}
	}
	c.format, c.gitDir, c.commonDir, c.prefix = answers[0], disk.RealPath(answers[1]), disk.RealPath(answers[2]), answers[3]
	return nil
}

func (c *checkout) readRefs(ctx context.Context) error {
	listing, err := c.repo.Run(ctx, "for-each-ref", "--format=%(refname)%00%(objectname)%00%(symref)%00%(HEAD)%00%(if)%(worktreepath)%(then)used%(end)")
	if err != nil {
		return err
	}
	c.refs = newRefs()
	for line := range strings.Lines(listing) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\x00")
		if len(fields) != 5 {
			return fmt.Errorf("git for-each-ref printed %q in place of a ref", line)
		}
		ref, object, target, isHead, isCheckedOut := fields[0], fields[1], fields[2], fields[3] == "*", fields[4] != ""
		if target != "" {
			c.refs.symbolic[ref] = target
			continue
		}
		c.refs.tips[ref] = object
		if isHead {
			c.refs.head = ref
		} else if isCheckedOut {
			c.refs.elsewhere[ref] = true
		}
	}
	if c.refs.head != "" {
		return nil
	}

	// HEAD is on a branch with no commit yet, or on none.
	branch, err := c.repo.Run(ctx, "symbolic-ref", "--quiet", "HEAD")
	if !gitRefused(err) {
		c.refs.head = strings.TrimSuffix(branch, "\n")
		return err
	}
	commit, err := c.repo.Run(ctx, "rev-parse", "--verify", "HEAD")
	c.refs.head, c.refs.tips[detachedHead] = detachedHead, strings.TrimSpace(commit)
	return err
}

func (c *checkout) isOwn() bool {
	return c.gitDir == filepath.Join(c.folder, ".git") && c.gitDir == c.commonDir
}

// savedFiles lists the files of .git that a checkpoint keeps: the index, and in the folder's own
// repository whatever else it takes to make it again.
func (c *checkout) savedFiles() []scanned {
	patterns := []string{"index", "sharedindex.*"}
	if c.isOwn() {
		patterns = append(patterns, "HEAD", "config", "config.worktree", "description", "shallow", "logs/refs/stash",
			"info/exclude", "info/attributes", "info/sparse-checkout", "objects/info/alternates", "hooks/*", "reftable/*")
	}
	var saved []scanned
	now := time.Now()
	for _, pattern := range patterns {
		paths, _ := fs.Glob(os.DirFS(c.gitDir), pattern) // Only a bad pattern fails.
		for _, p := range paths {
			var stat unix.Stat_t
			source := filepath.Join(c.gitDir, p)
			if strings.HasSuffix(p, ".sample") || strings.HasSuffix(p, ".lock") || unix.Lstat(source, &stat) != nil {
				continue
			}
			f := newScanned(gitPrefix+p, &stat, now)
			f.source = source
			if f.hasBlob() && f.size <= maxListing {
				saved = append(saved, f)
			}
		}
	}
	return saved
}

// describe returns the repository's part of a record, given the blobs that have been stored for it.
func (c *checkout) describe(refsBlob string, saved []scanned) *repository {
	r := &repository{
		Dir: name(c.commonDir), IsOwn: c.isOwn(), Format: c.format, Born: c.born(),
		Branch: shortName(c.refs.head), Refs: refsBlob, Operation: c.operation,
	}
	for _, f := range saved {
		if f.hasBlob() {
			r.Files = append(r.Files, namedEntry{name(strings.TrimPrefix(f.path, gitPrefix)), f.entry})
		}
	}
	for _, part := range []string{"lfs", "modules", "worktrees", "annex"} {
		if r.IsOwn && exists(filepath.Join(c.commonDir, part)) {
			r.Unsaved = append(r.Unsaved, part)
		}
	}
	return r
}

func (c *checkout) born() int64 {
	info, err := os.Lstat(filepath.Join(c.commonDir, "description"))
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

// usesTables reports whether the refs and their logs are in a reftable, which only git can read.
func (c *checkout) usesTables() bool { return isDir(filepath.Join(c.commonDir, "reftable")) }

func (c *checkout) findOperation(ctx context.Context) (string, error) {
	for _, sign := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
	} {
		if exists(filepath.Join(c.gitDir, sign[0])) {
			return sign[1], nil
		}
	}
	if !c.usesTables() {
		return "", nil
	}
	// These two are refs, and so are in the table.
	found, err := c.repo.Run(ctx, "for-each-ref", "--include-root-refs", "--format=%(refname)", "CHERRY_PICK_HEAD", "REVERT_HEAD")
	switch {
	case strings.Contains(found, "CHERRY_PICK_HEAD"):
		return "cherry-pick", err
	case strings.Contains(found, "REVERT_HEAD"):
		return "revert", err
	}
	return "", err
}

func (c *checkout) objectDir() string { return filepath.Join(c.commonDir, "objects") }
