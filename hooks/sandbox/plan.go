package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/git"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// plan is one look at a folder and the machine around it. It never changes. Its paths have no links in them.
type plan struct {
	places
	madeAt time.Time
	folder string
	layout git.Layout
	// trustsRepository is false if a command in the sandbox could have written the repository's own settings.
	trustsRepository bool
	// env is what a child's commands would get with no sandbox.
	env map[string]string
	// These are the texts of files that each command reads.
	script, gitSettings string

	hidden    []string // Conduit's and Claude Code's own files, and credentials
	readable  []string // outside the folder
	laterCode []string // see Sandboxes.LaterCode
	// A shared group does not get these: the owner's skills and plugins, and what the settings add.
	ownersReadable, ownersWritable []string

	// These come from the settings of Conduit and of Claude Code.
	allow, deny, excluded []rules.Rule
}

// places are the folders that Conduit keeps for the sandbox of one project.
type places struct {
	cache     string // Commands inside write it, so nothing outside may use it.
	temporary string // The same holds. Claude Code ignores a long path here.
	state     string // Commands inside can read its "git" folder, and no more.
}

func (s *Sandboxes) placesOf(folder string) places {
	name := fmt.Sprintf("%.5x", sha256.Sum256([]byte(s.options.Paths.StateDir+"\x00"+folder)))
	roots := s.roots()
	return places{filepath.Join(roots.cache, name), filepath.Join(roots.temporary, name), filepath.Join(roots.state, name)}
}

// roots hold the places of all projects.
func (s *Sandboxes) roots() places {
	env := variables(s.options.Env)
	orElse := func(name, fallback string) string {
		if filepath.IsAbs(env[name]) {
			return disk.RealPath(env[name])
		}
		return disk.RealPath(fallback)
	}
	return places{
		cache:     filepath.Join(orElse("XDG_CACHE_HOME", filepath.Join(s.home, ".cache")), "conduit"),
		temporary: filepath.Join(orElse("TMPDIR", "/tmp"), fmt.Sprint("conduit-", os.Getuid())),
		state:     disk.RealPath(s.options.Paths.Sandboxes()),
	}
}

func (p places) gitFiles() string { return filepath.Join(p.state, "git") }

// makePlan takes the folder's last plan, or nil.
func (s *Sandboxes) makePlan(folder string, last *plan) (*plan, error) {
	own, err := claude.ReadOwnSettings(folder, s.options.Env)
	if err != nil {
		return nil, err
	}
	p := &plan{places: s.placesOf(folder), madeAt: time.Now(), folder: folder, env: variables(s.options.Env)}
	maps.Copy(p.env, own.Env)
	p.inspectRepository(s.options.Env)
	p.trustsRepository = s.isProtected(folder, p.layout) && !s.isNewRepository(folder, p.layout)
	// A command that breaks the repository, or puts another in its way, must not lift what protects its hooks.
	if last != nil && exists(last.layout.GitDir) && (p.layout.GitDir == "" || last.trustsRepository && !p.trustsRepository) {
		p.layout, p.trustsRepository = last.layout, last.trustsRepository
	}
	library, secretsInLibrary := findLibrary(own.Folder)
	p.readable = withRealPaths(append(findToolchains(s.home, p.env), p.neededByGit(s.home)...))
	p.ownersReadable = withRealPaths(append(library, s.options.Settings.Read...))
	p.ownersWritable = withRealPaths(s.options.Settings.Write)
	p.laterCode = p.findLaterCode(s.options.Protected, s.home)
	p.hidden = s.findHidden(p, own.Folder, secretsInLibrary)

	p.script, p.gitSettings = p.makeScript(), p.copyGitSettings()

	p.deny = parseRules("%s", own.Deny)
	p.excluded = parseRules("Bash(%s)", own.Excluded)
	ownCommands := slices.DeleteFunc(own.Allow, func(rule string) bool { return rule != "Bash" && !strings.HasPrefix(rule, "Bash(") })
	p.allow = slices.Concat(parseRules("%s", ownCommands), parseRules("Network(%s)", s.options.Settings.Hosts))
	return p, nil
}

func (s *Sandboxes) findHidden(p *plan, claudeFolder string, secretsInLibrary []string) []string {
	paths, roots := s.options.Paths, s.roots()
	hidden := withRealPaths([]string{
		s.home, paths.ConfigDir, paths.StateDir, claudeFolder, roots.cache, roots.temporary,
		filepath.Join(filepath.Dir(roots.temporary), fmt.Sprint("claude-", os.Getuid())), // other sessions' output
		fmt.Sprint("/run/user/", os.Getuid()),
	})
	// Those hide most credentials already, but not one in a folder that shows, or that a link leads to.
	shown := slices.Concat([]string{p.folder}, p.readable, p.ownersReadable, p.ownersWritable)
	credentials := slices.Concat(rules.CredentialPaths(s.home), secretsInLibrary, []string{paths.Config(), paths.Instructions()})
	for _, credential := range withRealPaths(credentials) {
		isShown := !isWithinAny(hidden, credential) || isWithinAny(shown, filepath.Dir(credential))
		if isShown && !slices.Contains(shown, credential) { // One that is named itself holds no login, or is the owner's choice.
			hidden = append(hidden, credential)
		}
	}
	return hidden
}

// inspectRepository leaves the layout empty if git is missing or refuses the folder, as it then does inside too.
func (p *plan) inspectRepository(env []string) {
	ctx, cancel := context.WithTimeout(context.Background(), gitLimit)
	defer cancel()
	where := p.folder
	if !exists(where) { // It is yet to be made, but the owner's settings already count.
		where = "/"
	}
	p.layout, _ = git.Inspect(ctx, where, env)
}

// parseRules passes over what Claude Code's syntax has beyond Conduit's.
func parseRules(format string, texts []string) (parsed []rules.Rule) {
	for _, text := range texts {
		if r, err := rules.Parse(fmt.Sprintf(format, text)); err == nil {
			parsed = append(parsed, r)
		}
	}
	return parsed
}

// reach lists what a command inside can read and can change, besides its folder and its temporary folder.
func (p *plan) reach(audience store.Audience) (readable, writable []string) {
	if audience != store.Owner {
		return p.readable, []string{p.cache}
	}
	return slices.Concat(p.readable, p.ownersReadable), append([]string{p.cache}, p.ownersWritable...)
}

// neededByGit lists the owner's files without which git inside would quietly act otherwise, and
// the rest of a repository of which the folder is a part, whose files would look deleted.
func (p *plan) neededByGit(home string) []string {
	needed := []string{filepath.Join(home, ".config/git/ignore"), filepath.Join(home, ".config/git/attributes")}
	for _, key := range []string{"core.excludesfile", "core.attributesfile", "core.hookspath", "commit.template", "init.templatedir"} {
		if path := p.ownersPathSetting(key); path != "" && !disk.IsWithin(p.folder, path) {
			needed = append(needed, path)
		}
	}
	if top := p.layout.Top; top != "" && top != p.folder {
		needed = append(needed, top)
	}
	return slices.DeleteFunc(needed, func(path string) bool { return disk.IsWithin(path, home) })
}

// pathSetting returns a setting of git's as an absolute path, or "".
func (p *plan) pathSetting(key string) string {
	return p.resolve(cmp.Or(p.layout.Top, p.folder), p.layout.Get(key))
}

// ownersPathSetting is pathSetting for a file that a command will be shown. It passes over the
// settings that a command could have written, which might name any file.
func (p *plan) ownersPathSetting(key string) string {
	if p.trustsRepository {
		return p.pathSetting(key)
	}
	owners := git.Layout{Settings: slices.DeleteFunc(slices.Clone(p.layout.Settings), isRepositorySetting)}
	return p.resolve(cmp.Or(p.layout.Top, p.folder), owners.Get(key))
}

func isRepositorySetting(s git.Setting) bool { return s.Scope == "local" || s.Scope == "worktree" }

// resolve reads a path in git's settings.
func (p *plan) resolve(from, value string) string {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		return filepath.Join(p.env["HOME"], rest)
	}
	if value == "" || filepath.IsAbs(value) {
		return value
	}
	return filepath.Join(from, value)
}

// deniedPaths gives the globs of Conduit's deny rules and of Claude Code's, and the credentials in the folder.
func (p *plan) deniedPaths(deny []rules.Rule) (unreadable, unwritable []string) {
	set := rules.Set{Deny: slices.Concat(deny, p.deny)}
	unreadable, unwritable = set.DeniedPaths(rules.Place{Folder: p.folder, Home: disk.RealPath(p.env["HOME"])})
	unreadable = append(unreadable, p.copiesInWorktrees(unreadable)...)
	for _, path := range p.hidden {
		if disk.IsWithin(p.folder, path) {
			unreadable = append(unreadable, path)
		}
	}
	return unreadable, unwritable
}

// copiesInWorktrees gives globs for the same files in the worktrees that Claude and its subagents make.
func (p *plan) copiesInWorktrees(globs []string) (copies []string) {
	top := cmp.Or(p.layout.Top, p.folder)
	for _, glob := range globs {
		// A glob for any depth covers them already.
		if rest, ok := strings.CutPrefix(glob, top+"/"); ok && !strings.HasPrefix(rest, "**") {
			copies = append(copies, filepath.Join(top, ".claude/worktrees/*", rest))
		}
	}
	return copies
}

func entriesOf(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder) // What cannot be listed has none.
	for _, e := range entries {
		paths = append(paths, filepath.Join(folder, e.Name()))
	}
	return paths
}

// withRealPaths returns the absolute ones of these paths and where each leads, sorted and once each.
func withRealPaths(paths []string) (all []string) {
	for _, path := range paths {
		if filepath.IsAbs(path) {
			all = append(all, filepath.Clean(path), disk.RealPath(path))
		}
	}
	slices.Sort(all)
	return slices.Clip(slices.Compact(all))
}

func isWithinAny(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return disk.IsWithin(folder, path) })
}
