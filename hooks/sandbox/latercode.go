package sandbox

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/git"
	"conduit/hooks/rules"
)

// This file finds what is in a folder and would run with full rights later. The sandbox keeps it
// read-only, and the rules ask before a tool changes it.

// LaterCode lists those paths, whether or not they exist, but for the names that are known everywhere.
func (s *Sandboxes) LaterCode(folder string) []string {
	p, err := s.planFor(folder)
	if err != nil {
		return nil // Without a home folder no child starts either.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(p.laterCode, s.scripts[p.folder])
}

// findLaterCode looks for Conduit itself, folders on PATH, the owner's start-up files where they
// are links into the folder, and git's hooks and settings wherever this repository keeps them.
func (p *plan) findLaterCode(own []string, home string) []string {
	found := slices.Concat(own, searchPath(p.env), rules.StartupPaths(home), p.includes())
	for _, s := range p.layout.Settings {
		found = append(found, s.File)
	}
	hooks := []string{p.pathSetting("core.hookspath")}
	if common := p.layout.CommonDir; common != "" {
		hooks = append(hooks, filepath.Join(common, "hooks"))
		found = append(found, submoduleSettings(filepath.Join(common, "modules"))...)
	}
	for _, folder := range hooks {
		found = append(found, folder)
		found = append(found, entriesOf(folder)...) // A hook is often a link to a script.
	}
	var inFolder []string
	for _, path := range withRealPaths(found) {
		if path != p.folder && disk.IsWithin(p.folder, path) && !isWithinAny(inFolder, path) {
			inFolder = append(inFolder, path)
		}
	}
	// Claude Code protects these by itself, so a repository that is made later changes no plan.
	return slices.DeleteFunc(inFolder, func(path string) bool {
		return path == filepath.Join(p.folder, ".git/config") || path == filepath.Join(p.folder, ".git/hooks")
	})
}

func isInclude(s git.Setting) bool {
	return s.Key == "include.path" || strings.HasPrefix(s.Key, "includeif.")
}

// includes lists the files that git's settings would take more from.
func (p *plan) includes() (files []string) {
	for _, s := range p.layout.Settings {
		if isInclude(s) {
			files = append(files, p.resolve(filepath.Dir(s.File), s.Value))
		}
	}
	return files
}

// standInForIncludes makes the placeholders of missing includes. The sandbox's own cannot be read, which git takes for an error.
func (r *repositories) standInForIncludes(files []string) error {
	return r.inFolder(func(root *os.Root) error {
		var failures []error
		for _, file := range files {
			if disk.IsWithin(r.folder, file) && !exists(file) && exists(filepath.Dir(file)) {
				failures = append(failures, root.WriteFile(r.shown(file), nil, 0o600), root.Chmod(r.shown(file), claude.PlaceholderMode))
			}
		}
		return errors.Join(failures...)
	})
}

// submoduleSettings lists the settings and hooks of each repository under git's "modules" folder.
func submoduleSettings(modules string) (found []string) {
	for _, entry := range entriesOf(modules) {
		if info, err := os.Lstat(entry); err != nil || !info.IsDir() {
			continue
		}
		if exists(filepath.Join(entry, "HEAD")) {
			found = append(found, filepath.Join(entry, "config"), filepath.Join(entry, "hooks"))
			entry = filepath.Join(entry, "modules")
		}
		found = append(found, submoduleSettings(entry)...)
	}
	return found
}

// readOnly lists all that a command inside must not change of the folder.
func (s *Sandboxes) readOnly(folder string) []string {
	paths := s.LaterCode(folder)
	for _, name := range claude.ReadOnlyNames() {
		paths = append(paths, filepath.Join(folder, name))
	}
	return paths
}

// linksOn gives the target of each link on the way to these paths. The sandbox protects only what a
// link leads to, so a command can put something else in its place.
func linksOn(folder string, paths []string) map[string]string {
	links := map[string]string{}
	for _, path := range paths {
		for ; path != folder && disk.IsWithin(folder, path); path = filepath.Dir(path) {
			if target, err := os.Readlink(path); err == nil {
				links[path] = target
			}
		}
	}
	return links
}

// restoreLinks sets aside whatever has taken the place of one, and names those.
func (r *repositories) restoreLinks(links map[string]string) (restored []string, err error) {
	for _, path := range slices.Sorted(maps.Keys(links)) {
		if target, _ := os.Readlink(path); target == links[path] {
			continue
		}
		err := r.inFolder(func(root *os.Root) error {
			return errors.Join(setAside(root, r.shown(path)), root.Symlink(links[path], r.shown(path)))
		})
		if err != nil {
			return restored, err
		}
		restored = append(restored, r.shown(path))
	}
	return restored, nil
}
