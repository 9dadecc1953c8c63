package snapshot

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"conduit/conduit/lazy"
)

// How many of a reflog's latest entries are read, and about how many bytes each takes in a file.
const (
	recentMoves = 300
	maxStashes  = 10_000
	logLineSize = 160
)

var (
	// logLine matches a line of a reflog's file.
	logLine = lazy.Regexp(`^[0-9a-f]+ ([0-9a-f]+) [^\t]*\t?(.*)`)
	// madeHere matches the messages of a reflog that tell of a new commit.
	madeHere = lazy.Regexp(`^(commit|cherry-pick:|revert|am:|[^:]*\((pick|reword|edit|squash|fixup|continue)\)|.*: Merge made by)`)
	// fetchedTip matches a line of FETCH_HEAD, unless it was fetched from this same repository.
	fetchedTip = lazy.Regexp(`^([0-9a-f]{40,})\t.*[^.]$`)
)

// A logEntry is one move of a ref.
type logEntry struct{ object, message string }

// readLogs notes the stashes, and which commits were made here and which were fetched. Once both
// are on a remote branch, nothing else tells them apart.
func (c *checkout) readLogs(ctx context.Context) error {
	moves, err := c.reflog(ctx, c.gitDir, "HEAD", recentMoves)
	if err != nil {
		return err
	}
	for _, move := range moves {
		if madeHere().MatchString(move.message) && !strings.HasSuffix(move.message, ": fast-forward") {
			c.refs.made[move.object] = true
		}
	}
	for line := range strings.SplitSeq(tail(filepath.Join(c.gitDir, "FETCH_HEAD"), recentMoves*logLineSize), "\n") {
		if match := fetchedTip().FindStringSubmatch(line); match != nil {
			c.refs.fetched[match[1]] = true
		}
	}
	if c.refs.tips[stashRef] == "" {
		return nil
	}
	stashes, err := c.reflog(ctx, c.commonDir, stashRef, maxStashes)
	for _, stash := range stashes {
		c.refs.stashes = append(c.refs.stashes, stash.object)
	}
	return err
}

// reflog returns about that many of a ref's latest moves, oldest first. It spares a run of git
// where the log is a file in dir.
func (c *checkout) reflog(ctx context.Context, dir, ref string, most int) ([]logEntry, error) {
	var entries []logEntry
	if !c.usesTables() {
		for line := range strings.SplitSeq(tail(filepath.Join(dir, "logs", ref), int64(most)*logLineSize), "\n") {
			if match := logLine().FindStringSubmatch(line); match != nil {
				entries = append(entries, logEntry{match[1], match[2]})
			}
		}
		return entries, nil
	}
	listing, err := c.repo.Run(ctx, "log", "--walk-reflogs", "--format=%H %gs", "--max-count="+strconv.Itoa(most), ref, "--")
	if gitRefused(err) {
		return nil, nil // HEAD is on a branch with no commit yet.
	}
	for line := range strings.Lines(listing) {
		object, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		entries = append(entries, logEntry{object, message})
	}
	slices.Reverse(entries)
	return entries, err
}

// tail returns the whole lines among the last bytes of a regular file, or "" if it cannot.
func tail(path string, most int64) string {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-most), most))
	if info.Size() > most {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return string(text)
}
