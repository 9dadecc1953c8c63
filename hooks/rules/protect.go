package rules

import (
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"conduit/conduit/lazy"
	"conduit/hooks/rules/shell"
)

// Lists are separated by spaces. Those of names are in lower case, and apply in
// any folder.
const (
	secretNames = ".ssh .gnupg .aws .git-credentials .netrc"
	secretPaths = "~/.claude/.credentials.json ~/.claude.json ~/.claude/backups ~/.ssh ~/.gnupg ~/.aws ~/.azure ~/.kube " +
		"~/.docker/config.json ~/.config/gcloud ~/.config/gh ~/.config/git/credentials ~/.git-credentials ~/.netrc " +
		"~/.npmrc ~/.pypirc ~/.pgpass ~/.cargo/credentials.toml ~/.password-store ~/.local/share/keyrings " +
		"~/.local/share/opencode/auth.json ~/.codex/auth.json ~/.cloudflared ~/.config/rclone ~/.vault-token " +
		"~/Library/Keychains /etc/shadow /etc/ssl/private"

	startupNames = ".git .claude .mcp.json .opencode .vscode .husky .githooks .envrc .gitconfig .profile .bashrc .bash_profile " +
		".bash_login .bash_logout .bash_aliases .zshrc .zshenv .zprofile .zlogin .zlogout .kshrc .cshrc .tcshrc"
	startupPaths = "~/.bashrc.d ~/.config/fish ~/.config/zsh ~/.config/git ~/.config/systemd ~/.config/environment.d " +
		"~/.config/opencode ~/.config/autostart ~/.local/share/systemd ~/.local/share/claude ~/.local/bin ~/bin ~/.xprofile ~/.xinitrc " +
		"~/Library/LaunchAgents /Library/LaunchAgents /Library/LaunchDaemons /etc /run/systemd /usr/lib/systemd " +
		"/lib/systemd /var/spool/cron /bin /sbin /usr/bin /usr/sbin /usr/local/bin /opt/homebrew/bin"
	agentSettings = ".claude/settings.json .claude/settings.local.json .claude/hooks .git/hooks .claude .mcp.json opencode.json opencode.jsonc"
)

var (
	processSecret = lazy.Regexp(`^/proc/[^/]+/(environ|mem|root|cwd|fd|task|map_files)(/|$)`)
	processFolder = lazy.Regexp(`^/(proc(/(\d+|self|thread-self))?)?$`)
	// In its config folder, Claude may write claudePlans and read claudeLibrary.
	claudePlans   = lazy.Regexp(`^plans(/|$)`)
	claudeLibrary = lazy.Regexp(`^(skills|plugins|commands|agents|projects/[^/]+/(memory|[^/]+/tool-results))(/|$)`)
	claudeMemory  = lazy.Regexp(`/\.claude/projects/[^/]+/memory(/|$)`)
	// These hold Claude Code's login, or Conduit's.
	secretVariable = lazy.Regexp(`^(ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_OAUTH\w*|CONDUIT_\w*TOKEN|TELEGRAM_BOT_TOKEN|TUI_AUTH_TOKEN)$`)
)

// CredentialPaths lists the files and folders that hold logins and keys.
func CredentialPaths(home string) []string { return expandHome(strings.Fields(secretPaths), home) }

// StartupPaths lists the owner's files and folders from which code runs later. They are often
// links into a repository of settings.
func StartupPaths(home string) []string {
	paths := strings.Fields(startupPaths)
	for name := range strings.FieldsSeq(startupNames + " " + agentSettings) {
		paths = append(paths, "~/"+name)
	}
	return expandHome(paths, home)
}

func expandHome(paths []string, home string) []string {
	for i, name := range paths {
		if rest, ok := strings.CutPrefix(name, "~/"); ok {
			paths[i] = path.Join(home, rest)
		}
	}
	return paths
}

// protections are the places that no allow rule covers. Paths are in lower case, and
// are resolved only when first needed.
type protections struct {
	disk                          *disk
	folder, own, secrets, startup func() []string
}

func newProtections(d *disk) protections {
	spell := func(names []string) (all []string) {
		home := d.baseDir(d.place.Home)
		for _, name := range names {
			if rest, ok := strings.CutPrefix(name, "~/"); ok {
				all = append(all, home.spell(rest)...)
			} else {
				all = append(all, d.spellings(name)...)
			}
		}
		return all
	}
	return protections{
		disk:    d,
		folder:  sync.OnceValue(func() []string { return d.spellings(d.place.Folder) }),
		own:     sync.OnceValue(func() []string { return spell(d.place.Protected) }),
		secrets: sync.OnceValue(func() []string { return spell(strings.Fields(secretPaths)) }),
		startup: sync.OnceValue(func() []string {
			names := StartupPaths("~")
			for name := range strings.FieldsSeq(agentSettings) {
				names = append(names, path.Join(d.place.Folder, name))
			}
			if d.place.LaterCode != nil {
				names = append(names, d.place.LaterCode()...)
			}
			return spell(names)
		}),
	}
}

func (p protections) secret(t target, write bool) bool {
	return slices.ContainsFunc(t.names, func(name string) bool {
		for step := range strings.SplitSeq(name, "/") {
			if strings.HasPrefix(step, ".") && shell.Among(step, secretNames) {
				return true
			}
		}
		if strings.HasSuffix(name, "/.claude/.credentials.json") || processSecret().MatchString(name) || within(p.secrets(), name) {
			return true
		}
		return slices.ContainsFunc(p.own(), func(root string) bool {
			rest, ok := under(root, name)
			if !ok || claudePlans().MatchString(rest) || !write && claudeLibrary().MatchString(rest) {
				return false
			}
			// A project folder that lies inside a protected folder is not protected itself.
			return !slices.ContainsFunc(p.folder(), func(folder string) bool {
				below, nested := under(root, folder)
				return nested && below != "" && within([]string{folder}, name)
			})
		})
	})
}

// holdsSecret reports whether a secret lies somewhere under the folder.
func (p protections) holdsSecret(t target) bool {
	return slices.ContainsFunc(t.names, func(name string) bool {
		holds := func(root string) bool { return within([]string{name}, root) }
		return processFolder().MatchString(name) || slices.ContainsFunc(p.secrets(), holds) ||
			slices.ContainsFunc(p.disk.place.Protected, func(root string) bool {
				return slices.ContainsFunc(p.disk.spellings(root), holds) && !isProgram(root)
			})
	})
}

// isProgram recognises Conduit's executable, which is protected from writes but is not a secret.
func isProgram(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// runsLater reports whether writing the path can make code run later.
func (p protections) runsLater(t target) bool {
	return slices.ContainsFunc(t.names, func(name string) bool {
		for rest := name; rest != ""; {
			var step string
			step, rest, _ = strings.Cut(rest, "/")
			if strings.HasPrefix(step, ".") && shell.Among(step, startupNames) && (step != ".claude" || !claudeWork(rest)) {
				return true
			}
		}
		return slices.ContainsFunc(p.startup(), func(root string) bool {
			rest, ok := under(root, name)
			return ok && (!claudeWork(rest) || !p.isClaudeFolder(root))
		})
	})
}

func (p protections) isClaudeFolder(root string) bool {
	place := p.disk.place
	return slices.Contains(p.disk.spellings(path.Join(place.Home, ".claude")), root) ||
		slices.Contains(p.disk.spellings(path.Join(place.Folder, ".claude")), root)
}

// claudeWork reports whether a path in a .claude folder is a plan or
// part of a worktree, and so is not a setting.
func claudeWork(rest string) bool {
	return claudePlans().MatchString(rest) || strings.HasPrefix(rest, "worktrees/")
}

// holdsStartup reports whether a known start-up file lies under the folder.
func (p protections) holdsStartup(t target) bool {
	return slices.ContainsFunc(p.startup(), func(root string) bool { return within(t.names, root) })
}

func within(dirs []string, name string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		_, ok := under(dir, name)
		return ok
	})
}
