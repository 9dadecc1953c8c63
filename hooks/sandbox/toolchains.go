package sandbox

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit/disk"
)

// This file finds what a command in the sandbox may read of the home folder.

const (
	// toolchainFolders are where installers and version managers keep their programs.
	toolchainFolders = ".asdf .bun/bin .cache/ms-playwright .cargo/bin .conda/envs .deno/bin .dotnet .elan .fnm .ghcup .goenv .jdks .linuxbrew " +
		".local/lib .local/pipx .local/share/fnm .local/share/mise .local/share/pipx .local/share/pnpm .local/share/uv/python " +
		".local/share/uv/tools .local/share/virtualenvs .local/state/mise .local/state/nix .nix-profile .nodenv .nvm .opam .pyenv .rbenv " +
		".rustup .rvm .sdkman .virtualenvs .volta anaconda3 go/bin mambaforge micromamba miniconda3 miniforge3 sdk"
	// toolchainVariables name such a folder, or a file of certificates.
	toolchainVariables = "ANDROID_HOME ASDF_DATA_DIR CONDA_PREFIX CURL_CA_BUNDLE DOTNET_ROOT GOROOT JAVA_HOME MISE_DATA_DIR NODE_EXTRA_CA_CERTS " +
		"NVM_DIR PYENV_ROOT RBENV_ROOT REQUESTS_CA_BUNDLE RUSTUP_HOME SSL_CERT_DIR SSL_CERT_FILE VIRTUAL_ENV VOLTA_HOME"
	// toolSettings choose versions and mirrors. Each is shown only if it seems to hold no login.
	toolSettings = ".cargo/config.toml .config/go/env .config/mise/config.toml .config/pip/pip.conf .config/uv/uv.toml .npmrc .pip/pip.conf " +
		".tool-versions .yarnrc .yarnrc.yml"
)

// findToolchains lists the programs and libraries under the home folder. The usual folders are listed
// even if they are missing, since a change to the list replaces the child and ends its background work.
func findToolchains(home string, env map[string]string) []string {
	var found []string
	add := func(paths ...string) {
		for _, path := range paths {
			real := disk.RealPath(path)
			if filepath.IsAbs(path) && !disk.IsWithin(real, home) && (disk.IsWithin(home, path) || disk.IsWithin(home, real)) {
				found = append(found, path)
			}
		}
	}
	for name := range strings.FieldsSeq(toolchainFolders) {
		add(filepath.Join(home, name))
	}
	for name := range strings.FieldsSeq(toolchainVariables) {
		add(env[name])
	}
	for name := range strings.FieldsSeq(toolSettings) {
		if path := filepath.Join(home, name); isFreeOfSecrets(path) {
			add(path)
		}
	}
	searched := map[string]bool{} // /bin is often a link to /usr/bin, which holds hundreds of links.
	for _, folder := range searchPath(env) {
		if isWithinAny(found, folder) {
			continue
		}
		add(folder)
		if real := disk.RealPath(folder); !searched[real] {
			searched[real] = true
			add(programsIn(home, real)...)
		}
	}
	return found
}

// programsIn lists what the programs of one folder on PATH need, and those that its links lead to.
// The folder's own path has no links in it.
func programsIn(home, folder string) []string {
	needed, isUnderHome := []string{installationOf(home, folder)}, disk.IsWithin(home, folder)
	entries, _ := os.ReadDir(folder) // A folder that is missing has no programs.
	for _, e := range entries {
		if e.Type() != fs.ModeSymlink {
			continue
		}
		// Only a link that leads into the home folder matters, and most are to a neighbour.
		link := filepath.Join(folder, e.Name())
		if target, _ := os.Readlink(link); !isUnderHome && !filepath.IsAbs(target) {
			continue
		}
		program := disk.RealPath(link)
		if installation := installationOf(home, filepath.Dir(program)); installation != filepath.Dir(program) {
			program = installation
		}
		needed = append(needed, program)
	}
	return needed
}

// installationOf returns the folder above a "bin" if that is one toolchain, with its libraries
// beside its programs. Anything else above it, such as a project, is none of the sandbox's business.
func installationOf(home, bin string) string {
	above := filepath.Dir(bin)
	has := func(name string) bool { return exists(filepath.Join(above, name)) }
	isShared := above == home || above == filepath.Join(home, ".local")
	if filepath.Base(bin) == "bin" && !isShared && !has(".git") && (has("lib") || has("libexec")) {
		return above
	}
	return bin
}

func isFreeOfSecrets(path string) bool {
	const longest = 1 << 20
	file, err := disk.OpenUntrusted(disk.RealPath(path))
	if err != nil {
		return false
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, longest))
	return err == nil && len(content) < longest && !looksSecret(string(content), string(content))
}

// findLibrary lists the owner's skills, commands, agents and plugins, and the credentials among their files.
func findLibrary(claudeFolder string) (library, secrets []string) {
	for _, name := range []string{"agents", "commands", "plugins", "skills"} {
		folder := filepath.Join(claudeFolder, name)
		library = append(library, folder)
		for _, entry := range entriesOf(folder) {
			if real := disk.RealPath(entry); !disk.IsWithin(disk.RealPath(folder), real) { // It is kept with the owner's dotfiles.
				library = append(library, real)
			}
		}
	}
	library = withRealPaths(library)
	secrets = []string{filepath.Join(claudeFolder, "plugins/data")}
	for _, folder := range library {
		secrets = append(secrets, secretsUnder(folder, 6)...)
	}
	return library, secrets
}

func secretsUnder(folder string, depth int) (secrets []string) {
	entries, _ := os.ReadDir(folder) // What cannot be listed here cannot be listed inside.
	for _, e := range entries {
		path := filepath.Join(folder, e.Name())
		switch {
		case !e.IsDir() && disk.IsSecretName(e.Name()), e.Name() == ".mcp.json", e.Name() == ".git":
			secrets = append(secrets, path)
		case e.IsDir() && depth > 1 && !slices.Contains([]string{"node_modules", "site-packages"}, e.Name()):
			secrets = append(secrets, secretsUnder(path, depth-1)...)
		}
	}
	return secrets
}
