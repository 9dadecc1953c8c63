package snapshot

import (
	"bufio"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	hashLength = 2 * sha1.Size
	emptyTree  = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
)

// blobHash is git's name for some content.
func blobHash(content []byte) string {
	sum := newBlobHash(int64(len(content)))
	sum.Write(content)
	return hex.EncodeToString(sum.Sum(nil))
}

func newBlobHash(size int64) hash.Hash {
	sum := sha1.New()
	fmt.Fprintf(sum, "blob %d\x00", size)
	return sum
}

// A treeWriter stores blobs and edits a tree, in the language of `git fast-import`.
type treeWriter struct {
	stream *bufio.Writer // It keeps its first error until Flush.
	// Removals go first, so that a file may take the place of a folder.
	removals, additions []string
}

func (w *treeWriter) blob(content []byte) string {
	fmt.Fprintf(w.stream, "blob\ndata %d\n", len(content))
	_, _ = w.stream.Write(content)
	return blobHash(content)
}

// remove takes a path out of the tree, with all that is under it.
func (w *treeWriter) remove(p string) {
	w.removals = append(w.removals, "D "+quote(p))
}

// change has the tree follow a path from one entry to another.
func (w *treeWriter) change(p string, from, to entry) {
	switch {
	case from == to:
	case fitsTree(p, to):
		w.additions = append(w.additions, fmt.Sprintf("M %s %s %s", to.gitMode(), to.Hash, quote(p)))
	case fitsTree(p, from):
		w.remove(p)
	}
}

// quote writes a path as git reads it back, whatever its bytes.
func quote(p string) string {
	p = strings.ReplaceAll(p, `\`, `\\`)
	p = strings.ReplaceAll(p, `"`, `\"`)
	return `"` + strings.ReplaceAll(p, "\n", `\n`) + `"`
}

// writeTree stores what edit makes of a tree, and returns the new tree once it is on the disk.
func (a *archive) writeTree(ctx context.Context, tree string, edit func(*treeWriter) error) (string, error) {
	input, pipe := io.Pipe()
	var writing errgroup.Group
	writing.Go(func() error {
		defer pipe.Close()
		w := &treeWriter{stream: bufio.NewWriterSize(pipe, 64<<10)}
		if err := edit(w); err != nil {
			return err
		}
		// Only a commit can make a tree. Its branch is reset at the end, so that no ref is written.
		fmt.Fprint(w.stream, "commit refs/heads/import\ncommitter Conduit <> 0 +0000\ndata 0\n")
		if tree != emptyTree {
			fmt.Fprintf(w.stream, "M %s %s \"\"\n", gitTree, tree)
		}
		for _, edits := range [][]string{w.removals, w.additions} {
			for _, line := range edits {
				fmt.Fprintln(w.stream, line)
			}
		}
		fmt.Fprint(w.stream, "ls \"\"\n\nreset refs/heads/import\n\ndone\n")
		return w.stream.Flush()
	})
	printed, err := a.files.RunWithInput(ctx, input, "fast-import", "--quiet", "--done", "--depth=0")
	input.Close()
	editErr := writing.Wait()
	if editErr != nil && !errors.Is(editErr, io.ErrClosedPipe) {
		return "", editErr
	}
	if err != nil {
		return "", asDamage(err)
	}
	fields := strings.Fields(printed)
	if len(fields) < 3 || fields[1] != "tree" {
		return "", fmt.Errorf("git fast-import printed %q in place of a tree", printed)
	}
	return fields[2], flush(a.packDir())
}

// eachBlob calls use with the content of each blob in turn, which it has checked against its hash.
func (a *archive) eachBlob(ctx context.Context, hashes []string, use func(i int, content []byte) error) error {
	if len(hashes) == 0 {
		return nil
	}
	return asDamage(a.files.Stream(ctx, lines(hashes), func(output io.Reader) error {
		reader := bufio.NewReader(output)
		for i, hash := range hashes {
			header, err := reader.ReadString('\n')
			if err != nil {
				return errDamaged
			}
			var size int
			if _, err := fmt.Sscanf(header, hash+" blob %d", &size); err != nil {
				return errDamaged
			}
			content := make([]byte, size+1)
			if _, err := io.ReadFull(reader, content); err != nil || blobHash(content[:size]) != hash {
				return errDamaged
			}
			if err := use(i, content[:size]); err != nil {
				return err
			}
		}
		return nil
	}, "cat-file", "--batch"))
}

func (a *archive) readBlob(ctx context.Context, hash string) (blob []byte, err error) {
	err = a.eachBlob(ctx, []string{hash}, func(_ int, content []byte) error {
		blob = content
		return nil
	})
	return blob, err
}
