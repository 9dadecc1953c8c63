package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"conduit/conduit/disk"
	"conduit/conduit/git"
	"conduit/conduit/lazy"
)

// This file takes back what the sandbox cannot stop a command from planting. The owner may have
// made the same change themselves meanwhile, so nothing is deleted.

// setAsideSuffix ends the name of what has been taken out of use.
const setAsideSuffix = ".disabled"

// setAside does nothing to a name that is missing.
func setAside(root *os.Root, name string) error {
	aside := name + setAsideSuffix
	for _, err := root.Lstat(aside); err == nil; _, err = root.Lstat(aside) {
		aside += setAsideSuffix
	}
	if err := root.Rename(name, aside); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// removeRedirection removes the file by which a repository takes its settings and hooks from
// another. Git makes one only for a linked worktree, and the sandbox does not protect its name.
func (r *repositories) removeRedirection() (removed []string, err error) {
	p, err := r.sandboxes.planFor(r.folder)
	if err != nil {
		return nil, err
	}
	for _, gitDir := range slices.Compact([]string{filepath.Join(r.folder, ".git"), p.layout.CommonDir}) {
		file := filepath.Join(gitDir, "commondir")
		if filepath.Base(gitDir) != ".git" || disk.RealPath(gitDir) != gitDir || !exists(file) {
			continue
		}
		if err := os.RemoveAll(file); err != nil {
			return removed, err
		}
		removed = append(removed, r.shown(file))
	}
	return removed, nil
}

// plainSetting matches what git init writes, and who commits. Even a remote's address is more,
// since git fetch then runs unasked with the owner's logins.
var plainSetting = lazy.Regexp(`^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf)|` +
	`extensions\.(objectformat|refstorage)|user\.(name|email))$`)

// disarmNew makes plain a repository that has been made of the folder while nothing protected its
// settings. It names what it has set aside.
func (r *repositories) disarmNew(root *os.Root) (names []string, err error) {
	aside := func(name string) {
		names = append(names, name)
		err = errors.Join(err, setAside(root, name))
	}
	// A link or a file there would lead to a repository that stays writable, and these folders can name remotes.
	for _, name := range []string{".git", ".git/hooks", ".git/config", ".git/remotes", ".git/branches"} {
		info, statErr := root.Lstat(name)
		switch {
		case statErr != nil, name == ".git/config" && info.Mode().IsRegular():
		case !info.IsDir(), (name == ".git/remotes" || name == ".git/branches") && len(entriesOf(filepath.Join(r.folder, name))) > 0:
			aside(name)
		}
	}
	if !exists(filepath.Join(r.folder, ".git")) {
		return names, err
	}
	l, inspectErr := r.inspect(r.folder)
	if r.ctx.Err() != nil || errors.Is(inspectErr, git.ErrNotInstalled) {
		return names, errors.Join(err, inspectErr)
	}
	if inspectErr != nil || l.GitDir != filepath.Join(r.folder, ".git") {
		// It cannot be read now, and could be mended later with its settings as they are.
		aside(".git")
		return names, err
	}
	for _, hook := range activeHooks(filepath.Join(l.GitDir, "hooks")) {
		if !r.isFromTemplate(hook) {
			aside(r.shown(hook))
		}
	}
	var plain string
	var others []string
	for _, s := range l.Settings {
		switch {
		case !isRepositorySetting(s):
		case plainSetting().MatchString(s.Key):
			plain += gitSetting(s.Key, s.Value)
		default:
			others = append(others, s.Key)
		}
	}
	if len(others) == 0 {
		return names, err
	}
	// Git cannot change the file while the sandbox's placeholder holds its lock.
	return append(names, others...), errors.Join(err, setAside(root, ".git/config"), root.WriteFile(".git/config", []byte(plain), 0o644))
}

// isFromTemplate is true of a hook that the owner's own settings have git init copy.
func (r *repositories) isFromTemplate(hook string) bool {
	p, err := r.sandboxes.planFor(r.folder)
	if err != nil {
		return false
	}
	for _, s := range p.layout.Settings {
		if s.Key == "init.templatedir" && s.Scope == "global" {
			original, err := os.ReadFile(filepath.Join(p.resolve("/", s.Value), "hooks", filepath.Base(hook)))
			return err == nil && string(original) == readInside(r.folder, hook)
		}
	}
	return false
}
