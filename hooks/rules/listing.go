package rules

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"unicode/utf8"
)

// baseDir is a folder that path patterns are relative to.
type baseDir struct {
	disk       *disk
	name, real string
	spellings  []string
}

func (d *disk) baseDir(name string) baseDir { return baseDir{d, name, d.real(name), d.spellings(name)} }

// spell returns what disk.spellings would for a clean path relative to the folder.
// It needs fewer lookups when there are many such paths.
func (s baseDir) spell(rest string) []string {
	if s.name == "" {
		return nil
	}
	if rest == "" || !s.disk.surelyDirect(strings.TrimSuffix(s.real, "/"), rest) {
		return s.disk.spellings(path.Join(s.name, rest))
	}
	names := make([]string, len(s.spellings))
	for i, folder := range s.spellings {
		names[i] = strings.TrimSuffix(folder, "/") + "/" + strings.ToLower(rest)
	}
	return names
}

// surelyDirect reports that a path from a real folder passes no link and no "..".
func (d *disk) surelyDirect(dir, rest string) bool {
	// File systems disagree on which spellings of a non-ASCII name are the same name.
	if strings.Contains(rest, "..") || !isASCII(rest) {
		return false
	}
	for {
		step, below, more := strings.Cut(rest, "/")
		link, leadsOn := d.peek(dir, step)
		if link || !more || !leadsOn {
			return !link
		}
		dir, rest = dir+"/"+step, below
	}
}

// peek says whether a name in a real folder may be a link, and whether anything may lie below it.
func (d *disk) peek(dir, name string) (link, leadsOn bool) {
	if kinds := d.kinds(dir); kinds != nil {
		kind := kinds[strings.ToLower(name)]
		return kind&fs.ModeSymlink != 0, kind.IsDir()
	}
	e := d.look(dir + "/" + name)
	return e.link != "", e.exists
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// listing is what is known of a folder that rules and protections lead through.
type listing struct {
	asked int
	kinds map[string]fs.FileMode
}

// kinds gives the types of a folder's entries, by their names in lower case, or nil. Listing a
// folder pays only once many names in it are wanted, and only if it is not huge.
func (d *disk) kinds(dir string) map[string]fs.FileMode {
	const worthListing, mostEntries = 8, 500
	l := d.listings[dir]
	if l == nil {
		l = new(listing)
		d.listings[dir] = l
	}
	l.asked++
	if l.asked != worthListing || d.place.Elsewhere || !isDir(dir+"/") {
		return l.kinds
	}
	folder, err := os.Open(dir + "/")
	if err != nil {
		return nil
	}
	defer folder.Close()
	entries, err := folder.ReadDir(mostEntries)
	// A partial listing could miss a link, so it is used only if it reached the folder's end.
	if _, end := folder.ReadDir(1); err != nil || !errors.Is(end, io.EOF) {
		return nil
	}
	l.kinds = make(map[string]fs.FileMode, len(entries))
	for _, e := range entries {
		l.kinds[strings.ToLower(e.Name())] |= e.Type()
	}
	return l.kinds
}
