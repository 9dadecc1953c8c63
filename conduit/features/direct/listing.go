package direct

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
)

const (
	pageEntries = 16
	maxEntries  = 100_000
)

// listing shows one page of a folder, its folders first, with a button for each entry.
func listing(t target, q request, offered routes) (outbox.Message, error) {
	if q.lines.from > 0 {
		return outbox.Message{}, fmt.Errorf("`%s` is a folder, so it has no lines", t.name)
	}
	entries, err := readEntries(t)
	if err != nil {
		return outbox.Message{}, cannotRead(t, err)
	}
	if len(entries) > maxEntries {
		return outbox.Message{}, fmt.Errorf("`%s` has more than %s entries: use `/sh ls` with a pattern", t.name, humanize.Comma(maxEntries))
	}
	page := outbox.Paginate(len(entries), pageEntries, q.page)
	var lines []md.Doc
	var buttons []outbox.Button
	for _, entry := range entries[page.From:page.To] {
		path := filepath.Join(t.real, entry.Name())
		line, label := describeEntry(entry, path)
		lines = append(lines, line)
		buttons = append(buttons, outbox.Button{Label: label, Route: offered.to(request{path: path})})
	}
	heading := md.Format("📁 %s · %s%s", md.Code(md.Tail(t.name, 200)), md.Count(len(entries), "item"), page.Label())
	return outbox.Message{
		Text:    md.Paragraphs(heading, md.Lines(lines...)),
		Buttons: slices.Concat(slices.Collect(slices.Chunk(buttons, 2)), page.Buttons(offered.pager(t)), offered.up(t)),
	}, nil
}

func readEntries(t target) ([]fs.DirEntry, error) {
	folder, err := openSame(t)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	entries, err := folder.ReadDir(maxEntries + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int {
		switch {
		case a.IsDir() && !b.IsDir():
			return -1
		case b.IsDir() && !a.IsDir():
			return 1
		}
		return cmp.Or(strings.Compare(strings.ToLower(a.Name()), strings.ToLower(b.Name())), strings.Compare(a.Name(), b.Name()))
	})
	return entries, nil
}

func describeEntry(entry fs.DirEntry, path string) (line, label md.Doc) {
	line, label = md.Code(md.Head(entry.Name(), 80)), md.Format("📄 %s", md.Line(entry.Name(), 28))
	switch info, err := os.Lstat(path); {
	case entry.IsDir():
		return md.Code(md.Format("%s/", md.Head(entry.Name(), 80))), md.Format("📁 %s", md.Line(entry.Name(), 28))
	case err != nil: // it has gone, which its button would say
	case info.Mode()&fs.ModeSymlink != 0:
		line = md.Format("%s · a link", line)
	case info.Mode().IsRegular():
		line = md.Format("%s · %s", line, humanize.Bytes(uint64(info.Size())))
	}
	return line, label
}
