package rules

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"conduit/hooks/rules/programs"
	"conduit/hooks/rules/shell"
)

// unknownPath records that a path cannot be known beforehand, so it could be a denied one.
func (j *judge) unknownPath(f *finding, reason string) {
	if len(j.pathDenies()) > 0 {
		f.add(doubts, reason)
	}
	f.add(asks, reason)
}

// applyPaths inspects each local path of a command, and returns the level that
// a preset needs to cover it.
func (j *judge) applyPaths(f *finding, c shell.Command, use programs.Use) programs.Level {
	for _, file := range c.Files {
		dirs := file.Dirs
		if c.Dirs == nil {
			dirs = nil
		}
		j.inspectWord(f, programs.Access{Word: file.Name, Write: file.Write}, dirs)
	}
	for _, w := range c.Args {
		if w.Kind == shell.Computed && !use.Inert && !c.Carrier {
			reason := j.clip(w.Source) + " is only known when it runs"
			if w.Source == "" {
				reason = "its arguments come from its input"
			}
			f.add(asks, reason)
			if !c.Remote() {
				j.unknownPath(f, reason)
			}
		}
	}
	if c.Remote() {
		if j.finder != nil {
			j.finder.visitRemote(c.Args)
		}
		if c.Wrappers[0].Words[0].Text == "docker" && len(c.Vars) == 0 {
			return programs.Reaches
		}
		return programs.Unknown
	}
	own := programs.Access{Guess: true}
	if c.Carrier && shell.Among(c.Program(), "docker podman docker-compose") {
		own.Depth = programs.Contents // Any of these words may be a folder to mount.
	}
	for _, access := range programs.Mentions(c.Own, own) {
		j.inspectWord(f, access, c.Dirs)
	}
	if len(c.Args) == 0 {
		return programs.Unknown
	}
	if strings.Contains(c.Args[0].Text, "/") {
		j.inspectWord(f, programs.Access{Word: c.Args[0], Runs: true}, c.Dirs)
	}
	if (j.links > 1 || j.links == 1 && !makesLink(c)) && len(use.Paths) > 0 {
		j.unknownPath(f, "another step makes a link, so its paths may lead elsewhere")
	}

	j.leavesFolder, j.overwritesFile = false, false
	level := use.Level
	if !use.Inert && c.Program() != "cd" {
		j.inspectDirs(f, c.Dirs)
	}
	for _, access := range use.Paths {
		leavesFolder := j.leavesFolder
		j.leavesFolder = false
		j.inspectWord(f, access, c.Dirs)
		if j.leavesFolder && access.Write || access.Word.Kind == shell.Found && !use.TakesFound {
			level = programs.Unknown
		}
		j.leavesFolder = j.leavesFolder || leavesFolder
	}
	switch {
	case level == programs.Unknown, j.overwritesFile, slices.ContainsFunc(c.Wrappers, changesMeaning),
		slices.ContainsFunc(c.Vars, func(name string) bool { return !shell.Among(name, "? PWD USER PATH SHELL") }):
		return programs.Unknown
	case j.leavesFolder:
		return programs.Reaches
	}
	return level
}

func makesLink(c shell.Command) bool { return c.Program() == "ln" && !c.Remote() }

// changesMeaning reports whether a preset may not look through the wrapper.
func changesMeaning(w shell.Wrapper) bool {
	name := w.Words[0].Text
	return !shell.Among(name, "timeout nice time stdbuf xargs") && (name != "command" || len(w.Words) > 1)
}

// inspectDirs checks the folders that a command runs in.
func (j *judge) inspectDirs(f *finding, dirs []string) {
	if dirs == nil {
		j.unknownPath(f, unknownDir)
	}
	for _, dir := range dirs {
		t := j.disk.locate(dir + "/")
		j.leavesFolder = j.leavesFolder || !j.disk.inside(t)
		j.noteIfOutside(t, programs.Access{})
		if j.protect.secret(t, false) {
			f.add(guards, "it runs in "+j.shown(t.written)+", which is protected")
		}
	}
}

const unknownDir = "the folder it runs in is not known"

// inspectWord inspects every path that a word may stand for.
func (j *judge) inspectWord(f *finding, access programs.Access, dirs []string) {
	w := access.Word
	switch {
	case len(access.Into) > maxPath:
		j.unknownPath(f, "its target is too long for a path")
		return
	case w.Kind == shell.Pipe, shell.Among(w.Text, "/dev/null /dev/stdin /dev/stdout /dev/stderr"), f.severity == denies, j.disk.exhausted():
		return
	case w.Kind == shell.Found:
		j.inspectFound(f, access, dirs)
		return
	case w.Kind == shell.Computed:
		j.unknownPath(f, j.clip(w.Source)+" is only known when it runs")
	case access.Guess && w.Source == "" && (w.Text == "~" || strings.HasPrefix(w.Text, "~/")):
		w.Text = j.disk.place.Home + w.Text[1:] // Programs often expand it themselves.
	}
	if dirs == nil {
		if !path.IsAbs(w.Text) {
			j.unknownPath(f, unknownDir)
		}
		dirs = []string{j.disk.place.Cwd}
	}
	for _, dir := range dirs {
		for _, name := range j.expand(f, w, dir) {
			if access.Into != "" {
				// Another step may yet make the folder.
				if len(j.line) == 1 && !isDir(from(dir, access.Into)) {
					break
				}
				name = access.Into + "/" + path.Base(name)
			}
			j.disk.lookups++
			if j.disk.exhausted() {
				return
			}
			t := j.disk.locate(from(dir, name))
			j.leavesFolder = j.leavesFolder || !j.disk.inside(t)
			j.noteIfOutside(t, access)
			j.overwritesFile = j.overwritesFile || access.Ref && j.disk.exists(t)
			j.inspect(f, t, access)
		}
	}
}

// expand returns a word's matches and the word itself, which the shell passes
// on when there are none.
func (j *judge) expand(f *finding, w shell.Word, dir string) []string {
	if w.Kind != shell.Glob {
		return []string{w.Text}
	}
	matches := j.disk.glob(dir, w.Pattern)
	if at := slices.IndexFunc(matches, func(name string) bool { return strings.HasPrefix(name, "-") }); at >= 0 {
		f.add(asks, fmt.Sprintf("%s matches the file %s, which would be read as an option", j.clip(w.Source), j.clip(matches[at])))
	}
	return append(matches, w.Text)
}

// inspectFound inspects files that find or xargs will supply, by way of the
// folders they come from.
func (j *judge) inspectFound(f *finding, access programs.Access, dirs []string) {
	access.Depth, access.Follows, access.Only = programs.Contents, true, nil
	for _, root := range access.Word.Roots {
		each := access
		each.Word = root
		j.inspectWord(f, each, dirs)
		if j.disk.exhausted() {
			return
		}
		for _, dir := range dirs {
			for _, name := range j.expand(f, root, dir) {
				j.disk.search(from(dir, name), nil, func(name string, e fs.DirEntry) bool {
					// xargs would read these as an option, or as the start of another path.
					base := e.Name()
					if strings.HasPrefix(base, "-") || strings.ContainsAny(base, "\n\t'\"\\") || strings.HasSuffix(base, " ") || strings.Contains(base+"/", " ../") {
						f.add(asks, "the name of "+j.shown(name)+" could be misread")
					}
					if access.Write && e.IsDir() && shell.Among(base, ".git .claude") || access.Write && base == ".mcp.json" {
						f.add(asks, "it may change "+j.shown(name)+", which can make code run later")
					}
					return f.severity > noObjection
				})
			}
		}
	}
}
