package rules

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"conduit/conduit/lazy"
)

const (
	// maxLookups bounds the names that one verdict looks up or lists.
	maxLookups = 100_000
	maxLinks   = 40
	maxPath    = 4096
	maxName    = 255
)

// disk is one verdict's view of the file system.
type disk struct {
	place        Place
	folder, home string // with links resolved
	entries      map[string]entry
	listings     map[string]*listing
	lookups      int
}

type entry struct {
	exists bool
	link   string
}

func newDisk(place Place) *disk {
	for _, dir := range []*string{&place.Folder, &place.Cwd, &place.Home} {
		*dir = path.Clean(*dir)
		if !path.IsAbs(*dir) {
			*dir = ""
		}
	}
	if place.Cwd == "" {
		place.Cwd = place.Folder
	}
	d := &disk{place: place, entries: map[string]entry{}, listings: map[string]*listing{}}
	d.folder, d.home = d.real(place.Folder), d.real(place.Home)
	return d
}

func (d *disk) exhausted() bool { return d.lookups > maxLookups }

func (d *disk) look(name string) entry {
	e, ok := d.entries[name]
	if !ok && !d.exhausted() && !d.place.Elsewhere {
		d.lookups++
		link, err := os.Readlink(name)
		e = entry{exists: err == nil || errors.Is(err, syscall.EINVAL), link: link}
		d.entries[name] = e
		// Links can lead to a folder whose full path is too long to look up. It cannot be
		// checked, so the lookups count as exhausted, which makes the call ask.
		if errors.Is(err, syscall.ENAMETOOLONG) && len(path.Base(name)) <= maxName {
			d.lookups += maxLookups
		}
	}
	return e
}

// trail follows a path as the kernel would, even where its end does not exist
// yet. It returns the path at each link on the way, and last where it leads.
func (d *disk) trail(name string) []string {
	if name == "" || len(name) > 2*maxPath {
		return []string{path.Clean(name)}
	}
	var trail []string
	at, missing := "", 0
	for name != "" {
		var step string
		step, name, _ = strings.Cut(name, "/")
		switch {
		case step == "" || step == ".":
		case step == "..":
			at, missing = at[:max(strings.LastIndexByte(at, '/'), 0)], max(missing-1, 0)
		case missing > 0:
			at, missing = at+"/"+step, missing+1
		default:
			next := at + "/" + step
			e := d.look(next)
			if e.link == "" || len(trail) == 2*maxLinks {
				at = next
				if !e.exists {
					missing = 1
				}
				continue
			}
			trail = append(trail, next, path.Join(next, name))
			name = e.link + "/" + name
			if path.IsAbs(e.link) {
				at = ""
			}
		}
	}
	if at == "" {
		at = "/"
	}
	return append(trail, at)
}

func (d *disk) real(name string) string {
	if name == "" {
		return ""
	}
	trail := d.trail(name)
	return trail[len(trail)-1]
}

// spellings returns a path as written and as resolved, in lower case.
func (d *disk) spellings(name string) []string {
	if !path.IsAbs(name) {
		return nil
	}
	return slices.Compact([]string{strings.ToLower(path.Clean(name)), strings.ToLower(d.real(name))})
}

// target is a path in every form under which it could be recognised.
type target struct {
	written string   // absolute and clean, links intact
	real    []string // where it leads
	names   []string // in lower case: all of these, and each form on the way
}

// locate resolves an absolute path. The kernel applies ".." after a link, and
// Claude Code's tools before it, so such a path can lead to two places.
func (d *disk) locate(name string) target {
	t := target{written: path.Clean(name)}
	t.names = []string{strings.ToLower(t.written)}
	forms := []string{name}
	if strings.Contains(name, "..") {
		forms = append(forms, t.written)
	}
	for _, form := range forms {
		trail := d.trail(form)
		t.real = append(t.real, trail[len(trail)-1])
		for i, stop := range trail {
			// A link on its own matters only in /proc, where it leads somewhere
			// else for each process.
			if alone := i%2 == 0 && i < len(trail)-1; !alone || strings.HasPrefix(stop, "/proc/") {
				t.names = append(t.names, strings.ToLower(stop))
			}
		}
	}
	t.real, t.names = slices.Compact(t.real), slices.Compact(t.names)
	return t
}

func (d *disk) inside(t target) bool {
	return !slices.ContainsFunc(t.real, func(name string) bool {
		_, ok := under(d.folder, name)
		return !ok
	})
}

func (d *disk) exists(t target) bool { return d.look(t.real[0]).exists }

// from returns a path as seen from dir. It leaves ".." for locate to resolve.
func from(dir, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func (d *disk) list(dir string) []fs.DirEntry {
	if d.exhausted() || d.place.Elsewhere || !isDir(dir) {
		return nil
	}
	// What cannot be listed here cannot be listed by the command either.
	entries, _ := os.ReadDir(dir)
	d.lookups += len(entries) + 1
	return entries
}

// Bracket expressions differ between shells and locales, so any name may fit.
var brackets = lazy.Regexp(`(?s)^((?:[^[\\]|\\.)*)\[.*\]`)

// glob returns at least every path that a shell would expand the pattern to,
// spelled as the shell would spell it from dir.
func (d *disk) glob(dir, pattern string) []string {
	matches := []string{""}
	if path.IsAbs(pattern) {
		dir, matches[0] = "", "/"
	}
	for name := range strings.SplitSeq(pattern, "/") {
		var next []string
		for _, at := range matches {
			next = append(next, d.globName(dir, at, name)...)
		}
		matches = next
		if d.exhausted() {
			return nil
		}
	}
	for i, match := range matches {
		matches[i] = strings.TrimSuffix(match, "/")
	}
	return matches
}

func (d *disk) globName(dir, at, name string) (found []string) {
	d.lookups++
	if name == "" {
		return []string{at}
	}
	if fixedName().MatchString(name) {
		return []string{at + escaped().ReplaceAllString(name, "$1") + "/"}
	}
	loose := brackets().ReplaceAllString(name, "$1*")
	dotted := strings.HasPrefix(strings.TrimPrefix(name, `\`), ".")
	fits := func(entry string) bool {
		ok, err := doublestar.Match(loose, entry)
		return (ok || err != nil) && (dotted || entry[0] != '.')
	}
	if fits("..") { // In older shells, .* matches the parent folder too.
		found = append(found, at+"../")
	}
	if name == "**" { // In zsh, ** matches any depth.
		found = append(found, at)
	}
	for _, e := range d.list(dir + "/" + at) {
		switch {
		case !fits(e.Name()):
		case name == "**" && e.IsDir():
			found = append(found, d.globName(dir, at+e.Name()+"/", name)...)
		default:
			found = append(found, at+e.Name()+"/")
		}
	}
	return found
}

// search visits what lies under dir, without following links, until visit
// returns true. It leaves out the folders named in skip.
func (d *disk) search(dir string, skip []string, visit func(name string, e fs.DirEntry) bool) bool {
	for _, e := range d.list(dir) {
		name := path.Join(dir, e.Name())
		if visit(name, e) || e.IsDir() && !slices.Contains(skip, e.Name()) && d.search(name, skip, visit) {
			return true
		}
	}
	return false
}
