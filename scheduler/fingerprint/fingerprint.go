// Package fingerprint records the files that decide what a shell command does, so that a command
// which was approved once is not run again after they have changed.
//
// What a program only reads as data may change, since that is what a watcher is for. A program
// that may run code could take it from anywhere in its project, so all of that is recorded.
package fingerprint

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit/config"
	"conduit/conduit/disk"
	"conduit/hooks/rules/programs"
	"conduit/hooks/rules/shell"
)

// Fingerprint has a digest for each file or folder, by its path.
type Fingerprint map[string]string

// Digest is the whole fingerprint in a few characters.
func (f Fingerprint) Digest() string {
	data, _ := json.Marshal(f) // strings always encode, and keys are sorted
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Differences lists the paths that are new, gone or changed, in order.
func (f Fingerprint) Differences(earlier Fingerprint) []string {
	paths := slices.Concat(slices.Collect(maps.Keys(f)), slices.Collect(maps.Keys(earlier)))
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return f[path] == earlier[path] })
}

// Command is a bash command line, and where it runs.
type Command struct {
	Text, Folder, Home string
	SearchPath         string // the value of PATH
	// IsProject says whether a folder is one in which Claude works, and so may edit unasked.
	IsProject func(folder string) bool
}

// Take records what a command may run. It also lists the files and folders that this covers.
func Take(c Command) (f Fingerprint, covers []string, err error) {
	steps, err := shell.Analyse(c.Text, c.Folder, c.Home)
	if err != nil {
		return nil, nil, fmt.Errorf("the command cannot be checked: %w", err)
	}
	t := taker{Command: c, recorder: newRecorder()}
	t.Folder = disk.RealPath(c.Folder)
	var inputs []string
	mayRunData := false
	for _, step := range steps {
		paths := t.namedPaths(step)
		for _, path := range paths {
			t.link(path)
		}
		inputs = append(inputs, t.inputPaths(step)...)
		mayRunData = t.takeStep(step, paths) || mayRunData
	}
	if mayRunData {
		for _, path := range inputs {
			t.takeScript(path, true)
		}
	}
	for len(t.linked) > 0 {
		folder := t.linked[0]
		t.linked = t.linked[1:]
		t.takeScript(folder, false)
	}
	slices.Sort(t.covers)
	return t.digests, slices.Compact(t.covers), t.err
}

// taker decides which files each step of a command may run, and has them recorded.
type taker struct {
	Command
	*recorder
}

// takeStep records what one simple command may run. It returns true if that may also be any
// other file on the line, as in `cat job.txt | sh` or `xargs curl < urls.txt`.
func (t *taker) takeStep(step shell.Command, named []string) (mayRunData bool) {
	program := t.findProgram(step)
	hasScript := program != "" && !t.isInstalled(program)
	if program != "" {
		t.takeScript(program, true)
	}
	if program != "" && !hasScript { // it is judged as if it had been found by its name
		step.Args = slices.Clone(step.Args)
		step.Args[0].Text = filepath.Base(disk.RealPath(program))
	}
	kind := runsCode
	if !hasScript {
		kind = kindOf(step)
	}
	switch kind {
	case usesData:
		return slices.ContainsFunc(step.Args, func(w shell.Word) bool { return w.Kind == shell.Computed || w.Kind == shell.Found })
	case runsElsewhere:
		return true
	case usesGit:
		for _, folder := range slices.Concat(t.folders(step), slices.DeleteFunc(named, isFile)) {
			t.repository(folder)
		}
		return false
	}
	for _, folder := range t.folders(step) {
		t.tree(folder)
	}
	runsItsInput := len(step.Args) > 1 && shell.Among(step.Args[1].Text, "- -s")
	for _, path := range t.inputPaths(step) {
		t.takeScript(path, !hasScript)
		// A file that looks like data may be no script, as in `sqlite3 app.db < job.txt`.
		hasScript = hasScript || isFile(path) && !isData(path) && !runsItsInput
	}
	return !hasScript
}

// isInstalled says whether a program is a binary outside any project, such as /bin/sh, and so no script.
func (t *taker) isInstalled(program string) bool {
	program = disk.RealPath(program)
	return t.projectOf(program) == "" && !hasShebang(program)
}

func hasShebang(path string) bool {
	file, err := disk.OpenUntrusted(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var start [2]byte
	_, err = io.ReadFull(file, start[:])
	return err == nil && string(start[:]) == "#!"
}

// inputPaths is namedPaths without the files that a step's output is sent to.
func (t *taker) inputPaths(step shell.Command) []string {
	if !strings.Contains(t.Text, "<>") { // that opens a file for reading too
		step.Files = slices.DeleteFunc(slices.Clone(step.Files), func(file shell.File) bool { return file.Write })
	}
	return t.namedPaths(step)
}

// takeScript records a path that a program was given, and the project that it lies in. A file
// that looks like data is left out, unless it is to be run whatever it looks like.
func (t *taker) takeScript(path string, isRun bool) {
	path = disk.RealPath(path)
	switch project := t.projectOf(path); {
	case isFile(path) && !isRun && isData(path):
	case isFile(path):
		t.file(path)
		if project != "" && !isData(path) {
			t.tree(project)
		}
	case project != "" && isFolder(path):
		t.tree(project)
	}
}

// projectOf is the nearest folder at or above a path in which Claude works, or "". The home folder
// is too much to record, so in that case it is the path's own folder.
func (t *taker) projectOf(path string) string {
	for folder := path; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		switch {
		case folder != t.Folder && !t.IsProject(folder):
		case folder == t.Home && isFile(path):
			return filepath.Dir(path)
		case folder == t.Home:
			return path
		default:
			return folder
		}
	}
	return ""
}

// findProgram gives the file of a step's program, if that is named by its path or lies in a project.
func (t *taker) findProgram(step shell.Command) string {
	if len(step.Args) == 0 || step.Remote() {
		return ""
	}
	name := step.Args[0].Text
	for _, folder := range t.folders(step) {
		if path := t.resolve(name, folder); strings.Contains(name, "/") && isFile(path) {
			return path
		}
		for _, bin := range filepath.SplitList(t.SearchPath) {
			if path := t.resolve(filepath.Join(bin, name), folder); isFile(path) {
				if t.projectOf(disk.RealPath(path)) == "" {
					return ""
				}
				return path
			}
		}
	}
	return ""
}

// folders lists where a step may run.
func (t *taker) folders(step shell.Command) []string {
	if step.Dirs == nil {
		return []string{t.Folder}
	}
	return step.Dirs
}

func (t *taker) resolve(path, folder string) string {
	path = config.ExpandHome(path, t.Home)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(folder, path)
}

// namedPaths lists what exists of all that a step's words could name, in their order.
func (t *taker) namedPaths(step shell.Command) (paths []string) {
	words := slices.Clone(step.Args)
	for _, file := range step.Files {
		words = append(words, file.Name)
	}
	if len(step.Args) > 0 && !strings.Contains(step.Args[0].Text, "/") {
		words = words[1:]
	}
	for _, mention := range programs.Mentions(words, programs.Access{}) {
		for _, folder := range t.folders(step) {
			path := t.resolve(mention.Word.Text, folder)
			found := []string{path}
			if mention.Word.Kind == shell.Glob {
				found, _ = filepath.Glob(path) // a bad pattern matches nothing
			}
			paths = append(paths, slices.DeleteFunc(found, func(path string) bool {
				_, err := os.Lstat(path)
				return err != nil || isVirtual(path)
			})...)
		}
	}
	return paths
}

// isVirtual says whether a path is the kernel's, and so differs for each process that looks.
func isVirtual(path string) bool {
	return slices.ContainsFunc([]string{"/dev", "/proc", "/sys"}, func(folder string) bool { return disk.IsWithin(folder, path) })
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
