package claude

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

// OwnSettings is what the owner's Claude Code settings say that bears on a sandbox.
type OwnSettings struct {
	Folder string // holds them
	// Allow comes from the owner's file alone. Deny adds the project's rules, and spells paths in full.
	Allow, Deny []string
	Excluded    []string // patterns of commands that never run in the sandbox
	Env         map[string]string
}

// ReadOwnSettings reads what a child in dir with env would.
func ReadOwnSettings(dir string, env []string) (OwnSettings, error) {
	config, err := configFolder(dir, env)
	if err != nil {
		return OwnSettings{}, err
	}
	var owner struct {
		Permissions struct {
			permissions
			Allow []string `json:"allow"`
		} `json:"permissions"`
		Env     map[string]variable `json:"env"`
		Sandbox struct {
			Excluded []string `json:"excludedCommands"`
		} `json:"sandbox"`
	}
	// What cannot be read here has no effect in the child either.
	_ = readSettings(filepath.Join(config, "settings.json"), &owner)
	var restrictions permissions
	restrictions.add(owner.Permissions.permissions, config)
	_ = restrictions.addProject(dir)
	own := OwnSettings{Folder: config, Allow: owner.Permissions.Allow, Deny: restrictions.Deny, Excluded: owner.Sandbox.Excluded, Env: map[string]string{}}
	for name, value := range owner.Env {
		own.Env[name] = string(value)
	}
	return own, nil
}

// addProject takes in the restrictions of a folder's own settings.
func (p *permissions) addProject(dir string) error {
	var failures []error
	for _, path := range projectSettingsFiles(dir) {
		var project struct {
			Permissions permissions `json:"permissions"`
		}
		failures = append(failures, readSettings(path, &project))
		p.add(project.Permissions, dir)
	}
	return cmp.Or(failures...)
}

// configFolder is where a child in dir with env would find the owner's settings.
func configFolder(dir string, env []string) (string, error) {
	values := variablesOf(env)
	folder, home := values["CLAUDE_CONFIG_DIR"], values["HOME"]
	if folder == "" && home == "" {
		account, err := user.Current()
		if err != nil {
			return "", fmt.Errorf("find Claude Code's settings: %w", err)
		}
		home = account.HomeDir
	}
	return resolve(dir, cmp.Or(folder, filepath.Join(home, ".claude"))), nil
}

func homeIn(env []string) string {
	home, _ := os.UserHomeDir() // It is empty if nothing names one.
	return cmp.Or(variablesOf(env)["HOME"], home)
}

func variablesOf(env []string) map[string]string {
	values := map[string]string{}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return values
}
