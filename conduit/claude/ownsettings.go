package claude

import (
	"cmp"
	"path/filepath"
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
