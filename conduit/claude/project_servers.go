package claude

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit/lazy"
)

// In a folder that it does not trust, Claude Code starts an MCP server only if it is the owner's
// for that folder, or is named in an argument. This file finds all that must be named.

// maxStateFile is generous: .claude.json grows with use.
const maxStateFile = 256 << 20

var notInNames = lazy.Regexp(`[^\w-]`)

// isReservedServer says whether a server's tools would be named as Conduit's are.
func isReservedServer(name string) bool {
	return strings.HasPrefix(notInNames().ReplaceAllString(name, "_")+"__", ToolServer+"__")
}

// serverFiles lists every .mcp.json that applies to dir, the nearest last.
func serverFiles(dir string) (paths []string) {
	for _, folder := range foldersDownTo(dir) {
		paths = append(paths, filepath.Join(folder, ".mcp.json"))
	}
	return paths
}

// ownersConfig is the owner's own configuration of Claude Code, as it applies to one folder.
type ownersConfig struct {
	dir      string
	folder   string // usually ~/.claude
	settings object
	state    object // .claude.json
	local    object // what that says of dir
}

func readOwnersConfig(dir string, env []string) (ownersConfig, error) {
	folder, err := configFolder(dir, env)
	if err != nil {
		return ownersConfig{}, err
	}
	stateFolder := filepath.Dir(folder)
	if variablesOf(env)["CLAUDE_CONFIG_DIR"] != "" {
		stateFolder = folder
	}
	c := ownersConfig{dir: dir, folder: folder}
	// Claude Code too does without a file that it cannot read.
	c.settings, _ = readObject(filepath.Join(folder, "settings.json"), maxStateFile)
	c.state, _ = readObject(filepath.Join(stateFolder, ".claude.json"), maxStateFile)
	c.local = field[object](field[object](c.state, "projects"), repositoryRoot(dir))
	return c, nil
}

// serversToDisable names the servers that Claude Code could start straight from a .mcp.json,
// because the owner's settings approve them in every folder. areAll is false if there may be more.
func (c ownersConfig) serversToDisable() (names []string, areAll bool) {
	names, areAll = stringsIn(c.settings, "enabledMcpjsonServers"), true
	for _, path := range serverFiles(c.dir) {
		file, err := readObject(path, maxSettingsFile)
		if err != nil && field[bool](c.settings, "enableAllProjectMcpServers") {
			areAll = false
		}
		names = slices.AppendSeq(names, maps.Keys(field[object](file, "mcpServers")))
	}
	return names, areAll
}

// serversToName adds the owner's servers and those of plugins to the project's, in Claude Code's
// own order of precedence.
func (c ownersConfig) serversToName(project map[string]object, projectPlugins map[string]bool) object {
	servers := object{}
	plugins := map[string]bool{}
	for id, value := range field[object](c.settings, "enabledPlugins") {
		plugins[id] = value != false
	}
	maps.Copy(plugins, projectPlugins)
	installed, _ := readObject(filepath.Join(c.folder, "plugins", "installed_plugins.json"), maxStateFile)
	for id, isOn := range plugins {
		if root := c.pluginRoot(field[[]any](field[object](installed, "plugins"), id)); isOn && root != "" {
			maps.Copy(servers, c.pluginServers(id, root))
		}
	}
	maps.Copy(servers, field[object](c.state, "mcpServers"))
	disabled := append(stringsIn(c.settings, "disabledMcpjsonServers"), stringsIn(c.local, "disabledMcpjsonServers")...)
	for name, server := range project {
		if !slices.Contains(disabled, name) {
			servers[name] = server
		}
	}
	for name := range field[object](c.local, "mcpServers") {
		delete(servers, name)
	}
	return servers
}

// pluginRoot picks, from the installations of a plugin, the one for this folder or else the one for all.
func (c ownersConfig) pluginRoot(installations []any) (root string) {
	for _, value := range installations {
		installation, _ := value.(object)
		switch field[string](installation, "projectPath") {
		case c.dir, repositoryRoot(c.dir):
			return field[string](installation, "installPath")
		case "":
			root = field[string](installation, "installPath")
		}
	}
	return root
}

// pluginServers gives a plugin's servers that are programs, under the names that Claude Code gives
// them. It leaves out one that needs the plugin's options, which may be in the keychain.
func (c ownersConfig) pluginServers(id, root string) object {
	manifest, _ := readObject(filepath.Join(root, ".claude-plugin", "plugin.json"), maxSettingsFile)
	name, _, _ := strings.Cut(id, "@")
	prefix := "plugin:" + cmp.Or(field[string](manifest, "name"), name) + ":"
	data := filepath.Join(c.folder, "plugins", "data", notInNames().ReplaceAllString(id, "-"))
	servers := object{}
	for name, value := range declaredServers(root, manifest) {
		var server struct {
			Command string            `json:"command"`
			Args    []string          `json:"args,omitempty"`
			Env     map[string]string `json:"env"`
		}
		if convert(value, &server) != nil || server.Command == "" {
			continue
		}
		needsOptions := false
		fill := func(word string) string {
			needsOptions = needsOptions || strings.Contains(word, "${user_config.")
			return strings.NewReplacer("${CLAUDE_PLUGIN_ROOT}", root, "${CLAUDE_PLUGIN_DATA}", data, "${CLAUDE_PROJECT_DIR}", c.dir).Replace(word)
		}
		env := map[string]string{"CLAUDE_PLUGIN_ROOT": root, "CLAUDE_PLUGIN_DATA": data}
		for variable, text := range server.Env {
			env[variable] = fill(text)
		}
		for i, arg := range server.Args {
			server.Args[i] = fill(arg)
		}
		server.Command, server.Env = fill(server.Command), env
		if !needsOptions && os.MkdirAll(data, 0o700) == nil {
			servers[prefix+name] = server
		}
	}
	return servers
}

// declaredServers joins a plugin's .mcp.json with its manifest's servers, which are an object, the
// path of a file, or a list of those.
func declaredServers(root string, manifest object) object {
	sources := append([]any{".mcp.json", manifest["mcpServers"]}, field[[]any](manifest, "mcpServers")...)
	servers := object{}
	for _, source := range sources {
		declared, _ := source.(object)
		if path, ok := source.(string); ok {
			declared, _ = readObject(filepath.Join(root, path), maxSettingsFile)
		}
		if wrapped := field[object](declared, "mcpServers"); wrapped != nil {
			declared = wrapped
		}
		maps.Copy(servers, declared)
	}
	return servers
}
