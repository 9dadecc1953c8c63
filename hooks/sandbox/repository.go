package sandbox

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit/disk"
	"conduit/conduit/git"
	"conduit/conduit/lazy"
	"conduit/hooks/rules"
)

// repositories is rules.Git for one call in a folder. It remembers what git has said.
type repositories struct {
	sandboxes *Sandboxes
	ctx       context.Context
	folder    string
	deny      []rules.Rule
	layouts   map[string]inspected
}

type inspected struct {
	git.Layout
	err error
}

// Git answers a verdict's questions about the repositories in a folder, until done is called.
func (s *Sandboxes) Git(folder string, deny []rules.Rule) (answers rules.Git, done func()) {
	ctx, cancel := context.WithTimeout(context.Background(), gitLimit)
	return s.repositories(ctx, folder, deny), cancel
}

func (s *Sandboxes) repositories(ctx context.Context, folder string, deny []rules.Rule) *repositories {
	return &repositories{sandboxes: s, ctx: ctx, folder: disk.RealPath(folder), deny: deny, layouts: map[string]inspected{}}
}

func (r *repositories) inspect(dir string) (git.Layout, error) {
	found, ok := r.layouts[dir]
	if !ok {
		found.Layout, found.err = git.Inspect(r.ctx, dir, r.sandboxes.options.Env)
		r.layouts[dir] = found
	}
	return found.Layout, found.err
}

// output gives the entries that a git command with -z prints.
func (r *repositories) output(dir string, args ...string) ([]string, error) {
	repo, err := git.Open(r.ctx, dir, r.sandboxes.options.Env)
	if err != nil {
		return nil, err
	}
	printed, err := repo.Run(r.ctx, args...)
	return git.SplitNUL(printed), err
}

const unchecked = "git cannot say which repository it would use"

// isOwn is true of the project's repository, whose settings and hooks only the owner can change.
// It must be found from the same top, since git looks there for a hooks folder that its settings name.
func (r *repositories) isOwn(l git.Layout) bool {
	own, err := r.inspect(r.folder)
	return err == nil && l.GitDir == own.GitDir && l.Top == own.Top && r.sandboxes.isProtected(r.folder, own)
}

// isProtected is true if the repository that git finds from a folder is where the sandbox protects its settings.
func (s *Sandboxes) isProtected(folder string, l git.Layout) bool {
	if l.Top == "" {
		return false
	}
	if l.GitDir == filepath.Join(folder, ".git") {
		return l.CommonDir == l.GitDir // A file in it can point to another's settings.
	}
	roots := s.roots()
	return !isWithinAny([]string{folder, roots.cache, roots.temporary}, l.GitDir)
}

// isNewRepository is true of one that a command in the sandbox may have made of the folder, until the keeper has made it harmless.
func (s *Sandboxes) isNewRepository(folder string, l git.Layout) bool {
	record := readRecord(s.placesOf(folder).state)
	return record != nil && !record.HasRepository && (l.Top == folder || disk.IsWithin(folder, l.GitDir))
}

const madeInSandbox = "a command in the sandbox has only just made this repository"

// isWritable is true of a place that a command in the sandbox could have changed.
func (r *repositories) isWritable(path string) bool {
	roots := r.sandboxes.roots()
	return isWithinAny(append([]string{r.folder, roots.cache, roots.temporary}, r.sandboxes.options.Settings.Write...), disk.RealPath(path))
}

// Foreign lets a repository in the folder pass if it names no program, as a fresh clone does not.
func (r *repositories) Foreign(dir string) string {
	l, err := r.inspect(dir)
	switch {
	case err != nil:
		return unchecked
	case l.GitDir == "":
		return ""
	case !r.isOwn(l) && r.namesProgram(l) != "":
		return r.namesProgram(l)
	}
	return r.programInSubmodule(l, 0)
}

// Planted trusts no repository in the folder but the project's, since even a remote's address can carry data out.
func (r *repositories) Planted(dir string) string {
	l, err := r.inspect(dir)
	switch {
	case err != nil:
		return unchecked
	case l.GitDir == "", !r.isOwn(l) && !r.isWritable(l.GitDir) && !r.isWritable(dir):
		return ""
	case !r.isOwn(l):
		return "git would obey " + r.shown(l.CommonDir) + ", a repository that Claude's commands can write"
	case isInUse(r.folder):
		return "a command is still running in the sandbox, and could change what git runs"
	case r.sandboxes.isNewRepository(r.folder, l):
		return madeInSandbox
	}
	return r.programInSubmodule(l, 0)
}

// programSetting matches the settings with which git starts a program, or reads yet more settings.
var programSetting = lazy.Regexp(`^(core\.(fsmonitor|hookspath|sshcommand|gitproxy|askpass|editor|pager|alternaterefscommand)|sequence\.editor|` +
	`(pager|filter|hook|protocol|uploadpack|include|includeif|difftool|mergetool|browser|man|credential|lfs\.(customtransfer|extension))\..*|` +
	`diff\.(external|.*\.(command|textconv))|merge\..*\.driver|gpg\..*(program|command)|remote\..*\.(uploadpack|receivepack|vcs)|` +
	`trailer\..*\.(cmd|command)|gc\.recentobjectshook|interactive\.difffilter|(alias\..*|submodule\..*\.update)=!.*)(=|$)`)

func isProgramSetting(s git.Setting) bool {
	return isRepositorySetting(s) && programSetting().MatchString(s.Key+"="+strings.ReplaceAll(s.Value, "\n", " "))
}

func (r *repositories) namesProgram(l git.Layout) string {
	if at := slices.IndexFunc(l.Settings, isProgramSetting); at >= 0 {
		return "git would obey " + l.Settings[at].Key + " in " + r.shown(l.Settings[at].File) + ", which can run a program"
	}
	hooks := activeHooks(filepath.Join(l.CommonDir, "hooks"))
	if named := l.Get("core.hookspath"); filepath.IsLocal(named) && named[0] != '~' { // The owner's own setting can lead into any repository.
		hooks = activeHooks(filepath.Join(cmp.Or(l.Top, l.GitDir), named))
	}
	if len(hooks) > 0 {
		return "git may run " + r.shown(hooks[0])
	}
	return ""
}

func activeHooks(folder string) []string {
	return slices.DeleteFunc(entriesOf(folder), func(hook string) bool {
		info, err := os.Stat(hook)
		return err != nil || info.Mode()&0o111 == 0 || filepath.Ext(hook) == ".sample" || filepath.Ext(hook) == setAsideSuffix
	})
}

// programInSubmodule looks into each repository that the index names, as git status would.
func (r *repositories) programInSubmodule(l git.Layout, depth int) string {
	const deepest = 5
	if l.Top == "" {
		return ""
	}
	entries, err := r.output(l.Top, "ls-files", "--stage", "-z")
	if err != nil || depth > deepest {
		return unchecked
	}
	for _, entry := range entries {
		_, name, _ := strings.Cut(entry, "\t")
		dir := filepath.Join(l.Top, name)
		if !strings.HasPrefix(entry, "160000 ") || !exists(filepath.Join(dir, ".git")) {
			continue
		}
		inner, err := r.inspect(dir)
		if err != nil {
			return unchecked
		}
		if reason := r.namesProgram(inner); reason != "" && inner.GitDir != l.GitDir {
			return reason
		}
		if reason := r.programInSubmodule(inner, depth+1); reason != "" {
			return reason
		}
	}
	return ""
}

func (r *repositories) Remotes(dir string) map[string]string {
	l, _ := r.inspect(dir) // A repository that git cannot read has none.
	remotes := map[string]string{}
	for _, s := range l.Settings {
		if rest, ok := strings.CutPrefix(s.Key, "remote."); ok && strings.HasSuffix(rest, ".url") && r.isOwn(l) {
			remotes[strings.TrimSuffix(rest, ".url")] = s.Value
		}
	}
	return remotes
}

func (r *repositories) shown(path string) string { return strings.TrimPrefix(path, r.folder+"/") }
