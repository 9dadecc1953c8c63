package rules

import (
	"io/fs"
	"path"
	"slices"

	"conduit/hooks/rules/programs"
	"conduit/hooks/rules/shell"
)

// UsesFile reports whether a call names a file that matches, or reads a folder that holds one.
// It also reports true if the call reaches too many files to check.
//
// match is given the absolute path of each file that the call names on this machine. For a file
// on another machine, or a plain file inside such a folder, it is given only the base name.
func UsesFile(place Place, call Call, match func(name string) bool) bool {
	j := newJudge(Set{}, place)
	j.finder = &fileFinder{disk: j.disk, match: match}
	j.call(toolOf(call), parseInput(call.Input))
	return j.finder.found || j.disk.exhausted()
}

// fileFinder is shown each path that a judge inspects.
type fileFinder struct {
	disk  *disk
	match func(name string) bool
	found bool
}

func (f *fileFinder) visitPath(t target, use programs.Access) {
	switch {
	case f.found:
		return
	case f.disk.place.Elsewhere:
		f.found = f.match(path.Base(t.written))
		return
	case use.Guess && !f.disk.exists(t):
		return // A word such as process.env that names no file is most likely not a path.
	}
	f.found = f.match(t.written) || slices.ContainsFunc(t.real, func(real string) bool {
		return real != t.written && f.match(real) || use.Depth == programs.Contents && f.folderHoldsMatch(real, use)
	})
}

func (f *fileFinder) folderHoldsMatch(folder string, use programs.Access) bool {
	return f.disk.search(folder, unsearchedFolders(use), func(name string, e fs.DirEntry) bool {
		if use.Follows && e.Type() == fs.ModeSymlink {
			return f.match(name)
		}
		return opensEntry(use, e) && f.match(e.Name())
	})
}

// visitRemote takes the arguments of a command that runs on another host or in a container.
func (f *fileFinder) visitRemote(args []shell.Word) {
	f.found = f.found || slices.ContainsFunc(args, func(w shell.Word) bool { return f.match(path.Base(w.Text)) })
}
