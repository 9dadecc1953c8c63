package rules

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"conduit/conduit/lazy"
	"conduit/hooks/rules/programs"
	"conduit/hooks/rules/shell"
)

// This file tells what a step plainly needs that the sandbox lacks, and what it plainly destroys.
// Both spare the owner a surprise. Neither is what holds a command in: the sandbox does that.

// systemPaths are outside the folder, but naming them is no reason to leave the sandbox.
const systemPaths = "/usr /bin /sbin /lib /lib64 /opt /nix/store /System /Library/Developer /Applications"

func (j *judge) needOfLine(steps []assessment) string {
	for _, a := range steps {
		if need := j.needOf(a); need != "" {
			return j.ofStep(a, need)
		}
	}
	return ""
}

// needOf says why a step cannot do its work inside the sandbox, or returns "".
func (j *judge) needOf(a assessment) string {
	for _, w := range a.Wrappers {
		if need := programs.Need(w.Words); need != "" {
			return need
		}
	}
	if need := programs.Need(a.Args); need != "" {
		return need
	}
	for _, p := range a.outside {
		if !j.isOpenInside(p) {
			return "it uses " + j.shown(p.real[0]) + ", which is outside the folder"
		}
	}
	if j.isExcluded(a) {
		return "your Claude Code settings exclude it from the sandbox"
	}
	if git := j.disk.place.Git; git != nil && a.use.Repo != "" && a.use.Level != programs.Reads {
		for _, dir := range j.gitDirs(a) {
			if need := git.Need(dir, texts(programs.GitCommand(a.Args[1:]))); need != "" {
				return need
			}
		}
	}
	return ""
}

func (j *judge) isOpenInside(p outsidePath) bool {
	box := j.disk.place.Sandbox
	open := append([]string{"/dev"}, box.Writable...)
	if !p.Write || p.Guess {
		open = slices.Concat(open, box.Readable, strings.Fields(systemPaths))
	}
	return !slices.ContainsFunc(p.real, func(name string) bool { return !within(open, name) })
}

// isExcluded matches as loosely as a deny rule does, since Claude Code looks through wrappers too.
func (j *judge) isExcluded(a assessment) bool {
	excluded := j.disk.place.Sandbox.Excluded
	if len(excluded) == 0 || len(a.Args) == 0 {
		return false
	}
	return slices.ContainsFunc(denyKeys(a.Command), func(key string) bool {
		return slices.ContainsFunc(excluded, func(r Rule) bool { return r.command.matchesDeny(key, j.disk.place.Home) })
	})
}

func texts(words []shell.Word) []string {
	all := make([]string, len(words))
	for i, w := range words {
		all[i] = w.Text
	}
	return all
}

// lossOf says what a step destroys that no checkpoint holds, or returns "".
func (j *judge) lossOf(a assessment) string {
	removal := programs.Removes(a.Args)
	if removal.History != "" {
		return "it destroys " + removal.History + ", which /undo cannot bring back"
	}
	unrecorded := j.disk.place.Sandbox.Unrecorded
	if len(removal.Paths) == 0 || unrecorded == nil {
		return ""
	}
	dirs := a.Dirs
	if a.use.Repo != "" {
		dirs = j.gitDirs(a)
	}
	atRisk := slices.DeleteFunc(slices.Clone(unrecorded()), func(name string) bool {
		return j.isRebuilt(name) || removal.OnlyRepositories && path.Base(name) != ".git"
	})
	for _, dir := range dirs {
		for _, word := range removal.Paths {
			if lost := j.lostByWord(word, dir, atRisk, removal.Whole); lost != "" {
				return "it destroys " + j.shown(lost) + ", which /undo cannot bring back"
			}
		}
	}
	return ""
}

var fromHere = lazy.Regexp(`^"?\$(PWD|\{PWD\}|\(pwd\))"?/`)

func (j *judge) lostByWord(word shell.Word, dir string, unrecorded []string, whole bool) (lost string) {
	for _, root := range word.Roots { // The word stands for some of the files under these.
		lost = cmp.Or(lost, j.lostByWord(root, dir, unrecorded, false))
	}
	if fromHere().MatchString(word.Source) {
		word.Text = "." + strings.TrimPrefix(word.Text, shell.Unknown)
	}
	for _, name := range j.expand(new(finding), word, dir) {
		lost = cmp.Or(lost, j.lostWith(from(dir, name), unrecorded, whole))
	}
	return lost
}

// lostWith returns what is lost of the unrecorded paths if name is removed, whole or in part.
func (j *judge) lostWith(name string, unrecorded []string, whole bool) string {
	// Removing a link leaves what it leads to.
	if !strings.HasSuffix(name, "/") && path.Base(name) != "." && path.Base(name) != ".." {
		name = path.Join(j.disk.real(path.Dir(name)), path.Base(name))
	} else {
		name = j.disk.real(name)
	}
	for _, atRisk := range unrecorded {
		if _, ok := under(atRisk, name); ok && j.disk.look(name).exists {
			return name
		}
		if _, ok := under(name, atRisk); ok && whole {
			return atRisk
		}
	}
	return ""
}

// buildOutputs are the usual names of folders that a build or an install makes again.
const buildOutputs = "node_modules bower_components vendor .venv venv __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox " +
	"build _build dist target out bin obj coverage htmlcov .cache .next .nuxt .svelte-kit .turbo .parcel-cache .gradle .build .dart_tool"

// isRebuilt is true of what is no loss: build output, and whatever is neither a folder nor a file of data.
func (j *judge) isRebuilt(name string) bool {
	rest, _ := under(j.disk.folder, name)
	for step := range strings.SplitSeq(rest, "/") {
		if shell.Among(step, buildOutputs) || strings.HasSuffix(step, ".egg-info") {
			return true
		}
	}
	info, err := os.Lstat(name)
	return err != nil || !info.IsDir() && (info.Mode()&fs.ModeType != 0 || info.Mode()&0o111 != 0)
}
