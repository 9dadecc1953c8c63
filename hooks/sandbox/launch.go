package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

const instructions = `Bash commands run in a sandbox, where most need no approval. They can change this folder and $TMPDIR, and build caches are set up.
- The home folder is hidden but for toolchains, and a write to it seems to succeed and then vanishes. So does a user-wide install.
- There are no logins, few environment variables and no other processes. A new network host asks the owner.
- Each command has its own loopback. A server that the owner or a later command must reach has to run outside.
- Git's settings and hooks, .claude, .vscode, .husky, .envrc and the like are read-only. Empty placeholders for them show in listings: leave them alone.
To run outside, set dangerouslyDisableSandbox. That asks the owner, so keep it to what needs it, in a call of its own: git push, gh, docker or such a server. $TMPDIR differs there.`

// sandbox makes a folder's sandbox ready, and describes it for a child. Check must have passed.
func (s *Sandboxes) sandbox(folder string, audience store.Audience, deny []rules.Rule, project claude.Project) (*claude.Sandbox, error) {
	p, err := s.planFor(folder)
	if err != nil {
		return nil, err
	}
	if err := p.makePlaces(); err != nil {
		return nil, fmt.Errorf("prepare the sandbox: %w", err)
	}
	s.rememberScripts(p.folder, audience, project)
	unreadable, unwritable := p.deniedPaths(deny)
	readable, writable := p.reach(audience)
	var granted []string
	if audience == store.Owner {
		granted = s.options.Settings.Variables
	}
	box := &claude.Sandbox{
		Hidden:   slices.Concat(p.hidden, unreadable),
		Readable: slices.Concat([]string{p.folder, p.gitFiles(), p.temporary}, readable, writable),
		Writable: writable,
		// A denied path that is missing would get a placeholder.
		ReadOnly:        slices.Concat(s.readOnly(p.folder), p.mainCheckout(), slices.DeleteFunc(unwritable, func(path string) bool { return !exists(path) })),
		HiddenVariables: p.hiddenVariables(project.Env(), granted),
		Variables:       map[string]string{"CLAUDE_CODE_TMPDIR": p.temporary},
		Script:          p.script,
		Instructions:    instructions,
	}
	// Claude Code itself looks for bwrap and git on PATH.
	if path := strings.Join(searchPath(p.env), ":"); path != p.env["PATH"] {
		box.Variables["PATH"] = path
	}
	return box, nil
}

// rememberScripts passes over a shared group's child, which is given none of the project's.
func (s *Sandboxes) rememberScripts(folder string, audience store.Audience, project claude.Project) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if audience == store.Owner {
		s.scripts[folder] = project.Scripts()
	}
}

// mainCheckout lists what a linked worktree must leave alone in the repository that it can write: the
// main checkout's state, and any settings and hooks that are kept there under other names.
func (p *plan) mainCheckout() []string {
	if p.layout.GitDir == p.layout.CommonDir {
		return nil
	}
	common := p.layout.CommonDir
	files := append(p.includes(), p.pathSetting("core.hookspath"), filepath.Join(common, "HEAD"), filepath.Join(common, "index"))
	return slices.DeleteFunc(withRealPaths(files), func(path string) bool { return !exists(path) || !disk.IsWithin(common, path) })
}

// makePlaces is quick where they exist. A cleaner may have removed any of them.
func (p *plan) makePlaces() error {
	for _, folder := range []string{p.cache, p.gitFiles(), filepath.Dir(p.temporary)} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	// Anybody can make a folder of that name in /tmp.
	shared := filepath.Dir(p.temporary)
	info, err := os.Lstat(shared)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(stat.Uid) != os.Getuid() || info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s is not a folder for you alone: remove it, or set TMPDIR", shared)
	}
	if err := os.MkdirAll(p.temporary, 0o700); err != nil {
		return err
	}
	return writeIfChanged(filepath.Join(p.gitFiles(), gitSettingsFile), p.gitSettings)
}
