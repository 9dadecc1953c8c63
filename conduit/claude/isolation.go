package claude

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit/lazy"
)

// loginVariable matches the variables that say how to log in, how to reach the API, and what not to send.
var loginVariable = lazy.Regexp(`^(` +
	`(ANTHROPIC|AWS|AZURE|GOOGLE|GCLOUD|CLOUDSDK|CLOUD_ML|VERTEX|API_TIMEOUT|SSL_CERT|DISABLE)_\w+|` +
	`CLAUDE_CODE_(USE|OAUTH|CLIENT|CERT|API_KEY|DISABLE|EXTRA|ATTRIBUTION)_\w+|CLAUDE_CODE_(SKIP_\w+_AUTH|\w*PROXY\w*)|` +
	`NODE_EXTRA_CA_CERTS|NODE_TLS_REJECT_UNAUTHORIZED|ENABLE_TOOL_SEARCH|DO_NOT_TRACK|(?i:(https?|all|no)_proxy))$`)

// isolation is all that an isolated child takes from Claude Code's settings files, none of
// which it loads itself: the owner's login, and the owner's and the project's restrictions.
type isolation struct {
	settings flagSettings
	env      []string
}

// IsolationDigest changes whenever an isolated child started in dir with env would be given
// another login or other rules. A running one does not see such a change, and must be replaced.
func IsolationDigest(dir string, env []string) (string, error) {
	i, err := readIsolation(dir, env)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s%q", i.settings, i.env))), nil
}

func readIsolation(dir string, env []string) (isolation, error) {
	// Claude Code works from the real path. A folder that is yet to be made has no settings.
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	config, err := configFolder(dir, env)
	if err != nil {
		return isolation{}, err
	}
	var owner struct {
		login
		Permissions permissions         `json:"permissions"`
		Env         map[string]variable `json:"env"`
	}
	if err := readSettings(filepath.Join(config, "settings.json"), &owner); err != nil {
		return isolation{}, err
	}
	settings := baseSettings()
	settings.login = owner.login
	settings.Permissions.add(owner.Permissions, config)
	if err := settings.Permissions.addProject(dir); err != nil {
		return isolation{}, err
	}
	settings.Permissions.add(otherSessionsFiles(), config)
	// These come after the owner's, so that they win.
	switches := []string{"ENABLE_CLAUDEAI_MCP_SERVERS=false", "CLAUDE_CODE_PLUGIN_DIRS="}
	return isolation{settings: settings, env: append(loginEnv(owner.Env, owner.loginCommands), switches...)}, nil
}

// otherSessionsFiles closes the parts of the config folder that Claude Code would open unasked,
// even with its memory turned off: memories, transcripts, to-do lists and teams' inboxes.
// An ask rule would not do, since it does not stop cat.
func otherSessionsFiles() permissions {
	return permissions{Deny: []string{
		"Read(/projects/**)", "Edit(/projects/**)", "Read(/agent-memory/**)", "Edit(/agent-memory/**)", "Read(/tasks/**)", "Read(/teams/**)",
	}}
}

// loginEnv picks the variables of the owner's settings that a login needs. A login command
// may read any variable, so with one only Claude Code's other switches are left out.
func loginEnv(variables map[string]variable, commands loginCommands) []string {
	hasCommand := commands != loginCommands{}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if loginVariable().MatchString(name) || hasCommand && !strings.HasPrefix(name, "CLAUDE") {
			env = append(env, name+"="+string(variables[name]))
		}
	}
	return env
}

// projectSettingsFiles lists the files that Claude Code reads for a folder: its own two, and
// the local settings of its repository.
func projectSettingsFiles(dir string) []string {
	const local = ".claude/settings.local.json"
	files := []string{filepath.Join(dir, ".claude/settings.json"), filepath.Join(dir, local)}
	if root := repositoryRoot(dir); root != dir {
		files = append(files, filepath.Join(root, local))
	}
	return files
}
