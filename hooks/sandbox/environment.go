package sandbox

import (
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"conduit/conduit/claude"
	"conduit/conduit/lazy"
)

// This file has the variables that a command sees on each side.

var (
	// Any other variable is hidden, since a secret can have any name.
	harmlessVariable = lazy.Regexp(`^(HOME|USER|LOGNAME|SHELL|PATH|PWD|TMPDIR|TZ|TERM|COLORTERM|NO_COLOR|LANG|LANGUAGE|LC_\w+|CI|` +
		`XDG_(CONFIG|DATA)_(HOME|DIRS)|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE|` +
		`CC|CXX|AR|LD|(C|CXX|CPP|LD|MAKE|RUST)FLAGS|\w*(LIBRARY|INCLUDE|PKG_CONFIG|CMAKE_PREFIX)_PATH|CPATH|SDKROOT|DEVELOPER_DIR|` +
		`GO(ROOT|OS|ARCH|FLAGS|PROXY|NOPROXY|PRIVATE|SUMDB|NOSUMDB|INSECURE|TOOLCHAIN|EXPERIMENT|MAXPROCS|DEBUG|WORK)|CGO_\w+|` +
		`NODE_(ENV|PATH|OPTIONS|EXTRA_CA_CERTS)|(?i:npm_config_registry)|(NVM|FNM|VOLTA|ASDF|MISE|PYENV|RBENV|RUSTUP|CONDA|SDKMAN|NIX)_\w+|` +
		`PYTHON\w+|VIRTUAL_ENV|(PIP|UV)_(DEFAULT_|EXTRA_)?INDEX(_URL)?|PIP_TRUSTED_HOST|GEM_(HOME|PATH)|(JAVA|ANDROID)_HOME|DOTNET_ROOT)$`)
	secretName   = lazy.Regexp(`(?i)token|secret|passw|_pass\b|smtppass|credential|_auth|authident|authorization|extraheader|cookie|[_.]key\b|api_?key`)
	loginInURL   = lazy.Regexp(`://[^/\s]*:[^/\s]*@|https?://[^/\s]+@`)
	unsafeInName = lazy.Regexp(`\W|^\d`)
)

func looksSecret(name, value string) bool {
	return secretName().MatchString(name) || loginInURL().MatchString(value)
}

func variables(env []string) map[string]string {
	all := map[string]string{}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		all[name] = value
	}
	return all
}

// searchPath leaves out the relative folders of PATH, which would lie in the project.
func searchPath(env map[string]string) []string {
	return slices.DeleteFunc(filepath.SplitList(env["PATH"]), func(folder string) bool { return !filepath.IsAbs(folder) })
}

// hiddenVariables names those that a command inside must not see. The project's settings are
// meant for its commands, so only what looks secret is hidden of theirs.
func (p *plan) hiddenVariables(project map[string]string, granted []string) (names []string) {
	for name, value := range p.env {
		if _, replaced := project[name]; !replaced && (!harmlessVariable().MatchString(name) || looksSecret(name, value)) {
			names = append(names, name)
		}
	}
	for name, value := range project {
		if looksSecret(name, value) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	// Claude Code would drop all of its settings for one name that it does not accept.
	return slices.DeleteFunc(names, func(name string) bool {
		return name == "" || unsafeInName().MatchString(name) || slices.Contains(granted, name)
	})
}

// insideVariables send each tool to a cache of Conduit's. Code in the sandbox could poison the
// owner's own, which they later use with full rights.
func (p *plan) insideVariables() map[string]string {
	inside := map[string]string{
		"GIT_CONFIG_SYSTEM":               filepath.Join(p.gitFiles(), gitSettingsFile),
		"GIT_DISCOVERY_ACROSS_FILESYSTEM": "1",     // The folder is a mount of its own.
		"npm_config_update_notifier":      "false", // It would cost the owner a card.
		"PIP_DISABLE_PIP_VERSION_CHECK":   "1",     // So would this.
		"MAVEN_OPTS":                      "-Dmaven.repo.local=" + filepath.Join(p.cache, "maven"),
	}
	for name, folder := range map[string]string{
		"XDG_CACHE_HOME": "", "GOCACHE": "go-build", "GOPATH": "go", "GOMODCACHE": "go/pkg/mod", "GOLANGCI_LINT_CACHE": "golangci-lint",
		"npm_config_cache": "npm", "npm_config_store_dir": "pnpm", "npm_config_devdir": "node-gyp", "YARN_CACHE_FOLDER": "yarn", "YARN_GLOBAL_FOLDER": "yarn-berry",
		"COREPACK_HOME": "corepack", "BUN_INSTALL_CACHE_DIR": "bun", "DENO_DIR": "deno", "PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv",
		"POETRY_CACHE_DIR": "poetry", "CARGO_HOME": "cargo", "CCACHE_DIR": "ccache", "GRADLE_USER_HOME": "gradle", "NUGET_PACKAGES": "nuget",
	} {
		inside[name] = filepath.Join(p.cache, folder)
	}
	if browsers := filepath.Join(p.env["HOME"], ".cache/ms-playwright"); exists(browsers) {
		inside["PLAYWRIGHT_BROWSERS_PATH"] = browsers
	}
	if runtime.GOOS == "darwin" { // There a hidden file is not missing but forbidden, which git takes for an error.
		inside["GIT_CONFIG_GLOBAL"] = "/dev/null"
	}
	return inside
}

// makeScript gives the shell code that runs before each command. It must suit bash and zsh.
func (p *plan) makeScript() string {
	var script strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&script, format+"\n", args...) }
	export := func(name, value string) { line(`export "%s"=%s`, name, shellescape.Quote(value)) }
	// The placeholders are hidden from this repository alone, since a test may make others.
	includeGitSettings := func(file string) {
		export("GIT_CONFIG_KEY_${GIT_CONFIG_COUNT:-0}", "includeIf.gitdir:"+p.gitDir()+".path")
		export("GIT_CONFIG_VALUE_${GIT_CONFIG_COUNT:-0}", file)
		line(`export GIT_CONFIG_COUNT=$((${GIT_CONFIG_COUNT:-0} + 1))`)
	}

	line(`if [ -n "${%s-}" ]; then`, claude.InsideVariable)
	inside := p.insideVariables()
	for _, name := range slices.Sorted(maps.Keys(inside)) {
		export(name, inside[name])
	}
	line(`export PATH="$PATH":%s:%s`, shellescape.Quote(filepath.Join(inside["GOPATH"], "bin")), shellescape.Quote(filepath.Join(inside["CARGO_HOME"], "bin")))
	includeGitSettings(p.insideExcludes() + settingsSuffix)
	line("else")
	if own := p.env[claude.ScriptVariable]; own != "" {
		line(". %s", shellescape.Quote(own))
	}
	includeGitSettings(p.outsideExcludes() + settingsSuffix)
	line("fi")
	return script.String()
}
