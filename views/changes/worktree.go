package changes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"conduit/conduit/claude"
	"conduit/conduit/git"
)

const (
	// maxUntracked is the largest new file that git is given, since it would hold all of it in memory.
	maxUntracked = 8 << 20
	// Git takes a file for binary if it is larger than bigFile, or has a NUL among its first sniffed bytes.
	bigFile = 512 << 20
	sniffed = 8000
)

// Open returns the repository that holds a folder, or git.ErrNoRepository.
func Open(ctx context.Context, folder string, env []string) (*git.Repo, error) {
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
		return nil, git.ErrNoRepository
	}
	return git.Open(ctx, folder, env)
}

// Uncommitted is Since the last commit, or since nothing if there is none yet.
func (r Reader) Uncommitted(ctx context.Context, repo *git.Repo) (Set, error) {
	base, err := commitOf(ctx, repo, "HEAD")
	if err == nil && base == "" {
		base, err = line(ctx, repo, "hash-object", "-t", "tree", "--stdin")
	}
	if err != nil {
		return Set{}, err
	}
	return r.Since(ctx, repo, base)
}

// Since compares a commit with the working tree, staged or not, including the new files that are not ignored.
func (r Reader) Since(ctx context.Context, repo *git.Repo, base string) (Set, error) {
	root, err := os.OpenRoot(r.Folder)
	if err != nil {
		return Set{}, fmt.Errorf("open the folder: %w", err)
	}
	defer root.Close()
	listed, err := repo.Run(ctx, "ls-files", "--others", "--exclude-standard", "-z", "--", ".")
	if errors.Is(err, git.ErrTooMuchOutput) || strings.Count(listed, "\x00") > maxFiles {
		return Set{}, errTooMany
	}
	if err != nil {
		return Set{}, err
	}
	var forGit []string
	var others []*entry
	for _, name := range git.SplitNUL(listed) {
		if err := ctx.Err(); err != nil {
			return Set{}, err
		}
		if claude.HasPlaceholder(filepath.Join(r.Folder, name)) {
			continue
		}
		if e := describeUntracked(root, strings.TrimSuffix(name, "/")); e != nil {
			others = append(others, e)
		} else {
			forGit = append(forGit, name)
		}
	}
	if len(forGit) > 0 {
		scratch, err := os.MkdirTemp("", "conduit-diff-")
		if err != nil {
			return Set{}, fmt.Errorf("make room for a copy of git's index: %w", err)
		}
		defer os.RemoveAll(scratch)
		if repo, err = withUntracked(ctx, repo, filepath.Join(scratch, "index"), forGit); err != nil {
			return Set{}, err
		}
	}
	entries, err := diff(ctx, repo, base)
	if err != nil {
		return Set{}, err
	}
	return r.finish(ctx, contents{repo: repo, worktree: root}, append(entries, others...))
}

// withUntracked returns the repository with a copy of its index that also names some new files.
// Git then compares them like any other, and so finds a file that was moved with plain mv.
func withUntracked(ctx context.Context, repo *git.Repo, index string, names []string) (*git.Repo, error) {
	own, err := line(ctx, repo, "rev-parse", "--path-format=absolute", "--git-path", "index")
	if err != nil {
		return nil, err
	}
	if err := copyIndex(own, index); err != nil {
		return nil, fmt.Errorf("copy git's index: %w", err)
	}
	prefix, err := line(ctx, repo, "rev-parse", "--show-prefix")
	if err != nil {
		return nil, err
	}
	// An entry with no times never matches its file, so git reads the file and needs no blob.
	empty, err := line(ctx, repo, "hash-object", "--stdin")
	if err != nil {
		return nil, err
	}
	var entries bytes.Buffer
	for _, name := range names {
		fmt.Fprintf(&entries, "100644 %s\t%s%s\x00", empty, prefix, name)
	}
	// A split or a sparse index would be written partly into the repository.
	repo = repo.With("GIT_INDEX_FILE="+index).WithSetting("core.splitIndex", "false").WithSetting("index.sparse", "false").WithSetting("core.ignoreStat", "false")
	_, err = repo.RunWithInput(ctx, &entries, "update-index", "-z", "--index-info")
	return repo, err
}

// copyIndex keeps the file's time, by which git knows which entries may be out of date.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a file")
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// describeUntracked returns the entry of a new file that git would fail on or be slow with, and nil for any other.
func describeUntracked(root *os.Root, name string) *entry {
	e := &entry{File: File{Name: name, State: "new", Note: "Not shown: it cannot be read", Withheld: true}}
	e.Header = fmt.Sprintf("diff --git %s %s\n", quote("a/"+name), quote("b/"+name))
	info, err := root.Lstat(name)
	switch {
	case err != nil:
		return e
	case info.IsDir():
		e.Note = "A repository of its own"
		return e
	case info.Mode()&fs.ModeSymlink != 0:
		return nil
	}
	file, err := openRegular(root, name)
	if err != nil {
		return e
	}
	defer file.Close()
	if info.Size() <= maxUntracked {
		return nil
	}
	e.Note = tooLarge
	if info.Size() <= bigFile {
		e.Added = countLines(io.LimitReader(file, info.Size()))
	}
	return e
}

// countLines counts as git does, for which a binary file has none.
func countLines(file io.Reader) (lines int) {
	chunk := make([]byte, 1<<20)
	last := byte('\n')
	for isFirst := true; ; isFirst = false {
		n, _ := io.ReadFull(file, chunk) // Whatever cannot be read is not counted.
		if n == 0 {
			break
		}
		if isFirst && bytes.IndexByte(chunk[:min(n, sniffed)], 0) >= 0 {
			return 0
		}
		lines += bytes.Count(chunk[:n], []byte{'\n'})
		last = chunk[n-1]
	}
	if last != '\n' {
		lines++
	}
	return lines
}
