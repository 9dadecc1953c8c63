package rules

import (
	"path"
	"slices"
	"strings"

	"conduit/conduit/lazy"
	"conduit/hooks/rules/programs"
	"conduit/hooks/rules/shell"
)

// This file keeps a command that runs unasked with full rights from running what is in the folder.

// Git answers what only git can say of the repository that it finds from dir. An answer in
// words is a reason for the owner, and "" means that there is none.
type Git interface {
	// Foreign says why git may run a program that a repository inside the folder has brought.
	Foreign(dir string) string
	// Planted says why git may obey what code in the sandbox could have written.
	Planted(dir string) string
	// Need says why git cannot do what these arguments ask inside the sandbox.
	Need(dir string, args []string) string
	// Remotes gives the address of each remote by its name.
	Remotes(dir string) map[string]string
}

// gitDirs lists the real folders from which a step's git would look for its repository.
func (j *judge) gitDirs(a assessment) (dirs []string) {
	for _, dir := range a.Dirs {
		dirs = append(dirs, j.disk.real(from(dir, a.use.Repo)))
	}
	return dirs
}

// runsGit is true of git, and of GitHub's tool, which starts it.
func (a assessment) runsGit() bool {
	return !a.Remote() && (a.use.Repo != "" || a.Program() == "gh")
}

// foreignRepository says why a step's git may obey a repository that is not the project's own.
func (j *judge) foreignRepository(a assessment) string {
	if !a.runsGit() {
		return ""
	}
	for _, dir := range j.gitDirs(a) {
		if !j.mayMeetRepository(dir) {
			continue
		}
		git := j.disk.place.Git
		if git == nil {
			return "git may take its settings, which can name programs, from a repository inside the folder"
		}
		if reason := git.Foreign(dir); reason != "" {
			return reason
		}
	}
	return ""
}

// mayMeetRepository spares most commands the cost of asking git. It looks for the signs of a
// repository other than the folder's own: a nested one, a bare one, or submodules.
func (j *judge) mayMeetRepository(dir string) bool {
	has := func(dir, name string) bool { return j.disk.look(dir + "/" + name).exists }
	for at := dir; within([]string{j.disk.folder}, at) && at != "/"; at = path.Dir(at) {
		if has(at, "HEAD") || at != j.disk.folder && has(at, ".git") || has(at, ".git/commondir") || has(at, ".gitmodules") {
			return true
		}
	}
	return false
}

// unlessPlanted objects to an allowed step that could run, outside the sandbox, what was written inside.
// What the owner's own rule names, such as make or ./deploy, is theirs to judge.
func (j *judge) unlessPlanted(a assessment, r ruling) ruling {
	if r.severity > noObjection {
		return r
	}
	var reason string
	if a.runsGit() || !j.hasFullRights(a) {
		reason = j.programInFolder(a)
	}
	if reason == "" && a.use.StartsToolchain && !j.hasFullRights(a) {
		reason = "a file in the folder can choose which " + a.Program() + " runs"
	}
	if reason == "" && a.runsGit() {
		reason = j.plantedForGit(a)
	}
	if reason != "" {
		return ruling{finding: finding{doubts, reason}}
	}
	return r
}

// programInFolder objects to any folder on PATH that lies in the project, since a program may start others.
func (j *judge) programInFolder(a assessment) string {
	inFolder := func(name string) bool { return !path.IsAbs(name) || within([]string{j.disk.folder}, j.disk.real(name)) }
	for _, dir := range j.disk.place.Path {
		if inFolder(dir) || inFolder(dir+"/"+a.Program()) || a.runsGit() && inFolder(dir+"/git") {
			return "it may run a program from the folder, by way of " + j.shown(dir) + " on PATH"
		}
	}
	return ""
}

func (j *judge) plantedForGit(a assessment) string {
	git := j.disk.place.Git
	if git == nil || a.Dirs == nil {
		return "it runs git in a repository that cannot be checked"
	}
	for _, dir := range j.gitDirs(a) {
		if reason := git.Planted(dir); reason != "" {
			return reason
		}
	}
	return ""
}

// readsOwnRemote is true of a plain read, with the owner's login, of where the project came from.
func (j *judge) readsOwnRemote(a assessment) bool {
	git := j.disk.place.Git
	if git == nil || len(a.Dirs) == 0 || len(a.outside) > 0 || !a.isPlain() {
		return false
	}
	return !slices.ContainsFunc(j.gitDirs(a), func(dir string) bool { return !programs.ReadsRemote(a.Args, git.Remotes(dir)) })
}

// isPlain means that the step is just what its words say.
func (a assessment) isPlain() bool {
	isComputed := func(w shell.Word) bool { return w.Kind != shell.Literal }
	return a.key != "" && len(a.Vars) == 0 && !slices.ContainsFunc(a.Wrappers, changesMeaning) && !slices.ContainsFunc(a.Args, isComputed)
}

var count = lazy.Regexp(`^\+?\d+$`)

// isTextFilter is true of a step that opens no file, such as head, grep or echo in a pipe.
func (j *judge) isTextFilter(a assessment) bool {
	opensFile := func(access programs.Access) bool {
		// The 5 of "head -n 5" is taken for a path.
		isThere := func(dir string) bool { return j.disk.exists(j.disk.locate(from(dir, access.Word.Text))) }
		return !count().MatchString(access.Word.Text) || slices.ContainsFunc(a.Dirs, isThere)
	}
	isFilter := a.use.Repo == "" && !slices.ContainsFunc(a.use.Paths, opensFile)
	return a.level == programs.Reads && (isFilter || strings.EqualFold(a.Program(), "cd"))
}
