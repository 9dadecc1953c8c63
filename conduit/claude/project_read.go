package claude

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"conduit/conduit/disk"
	"conduit/conduit/lazy"
)

// Limits on what is read of a folder, which may be hostile.
const (
	maxSettingsFile = 1 << 20
	maxItems        = 500
	maxItemSize     = 64 << 10
)

var (
	variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)
	// steeringVariable matches what could change how a command is judged or sandboxed, or which
	// program is run for one that is allowed outside the sandbox.
	steeringVariable = lazy.Regexp(`^(` +
		`_*(CLAUDE|CONDUIT|SANDBOX|IS_SANDBOX|LD_|DYLD_|BUN_|XDG_|BASH_FUNC_|GIT_)\w*|` +
		`PATH|CDPATH|HOME|PWD|TMPDIR|SHELL|SHELLOPTS|BASHOPTS|BASH_ENV|ENV|ZDOTDIR|IFS|PS4|GCONV_PATH|RIPGREP_CONFIG_PATH|DISABLE_\w*(CHECK|SANDBOX)\w*)$`)
	// harmlessVariable matches the exceptions: they choose a login, a model, a limit or an author.
	harmlessVariable = lazy.Regexp(`^(` +
		`CLAUDE_CODE_(USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE)|SKIP_\w+_AUTH|OAUTH_TOKEN|CLIENT_\w+|API_KEY_HELPER_TTL_MS|` +
		`MAX_\w+|EFFORT_LEVEL|SUBAGENT_MODEL|AUTO_COMPACT_WINDOW|ENABLE_TELEMETRY|` +
		`DISABLE_(NONESSENTIAL_TRAFFIC|EXPERIMENTAL_BETAS|AUTO_MEMORY|1M_CONTEXT|ADAPTIVE_THINKING))|` +
		`CLAUDE_AUTOCOMPACT_PCT_OVERRIDE|CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL))$`)
)

// commandKeys are the keys of projectKeys whose value is a shell command.
var commandKeys = []string{
	"apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "customHeadersHelper", "gcpAuthRefresh", "otelHeadersHelper", "proxyAuthHelper",
}

// projectKeys are the plain settings that Claude Code takes only from a folder that it trusts, less
// those that allow or loosen. It reads the rest, such as deny rules and the output style, by itself.
var projectKeys = append([]string{"availableModels", "claudeMdExcludes", "fallbackModel", "fastMode", "model", "modelOverrides"}, commandKeys...)

// ProjectReader reads folders. The zero value is ready, and is safe for concurrent use.
type ProjectReader struct{ sums sumCache }

// Read lists all that a child in dir with env would take from the folder, were it trusted.
func (r *ProjectReader) Read(dir string, env []string) (Project, error) {
	dir = disk.RealPath(dir)
	config, err := configFolder(dir, env)
	if err != nil {
		return Project{}, err
	}
	p := projectRead{Project: Project{Folder: dir}, scripts: newScriptReader(dir, &r.sums)}
	// The folder's own local file outranks that of its repository.
	files := projectSettingsFiles(dir)
	slices.Reverse(files[1:])
	ownersSettings := disk.RealPath(filepath.Join(config, "settings.json")) // The home folder has them in a project's place.
	for _, path := range files {
		if disk.RealPath(path) != ownersSettings {
			p.addSettings(p.open(path))
		}
	}
	if p.hooksAreOff {
		p.Items = slices.DeleteFunc(p.Items, func(item ProjectItem) bool { return item.Kind == HookItem })
	}
	for _, path := range serverFiles(dir) {
		p.addServers(p.open(path))
	}
	return p.Project, nil
}

// projectRead is a Project that is being read.
type projectRead struct {
	Project
	scripts         *scriptReader
	file            string // the one in hand
	hooksAreOff     bool
	disabledServers []string
}

func (p *projectRead) open(path string) object {
	p.file = path
	content, err := readObject(path, maxSettingsFile)
	if err != nil {
		p.omit("all of it, because %v", err)
	}
	return content
}

func (p *projectRead) omit(format string, args ...any) {
	omission := Omission{File: p.file, What: fmt.Sprintf(format, args...)}
	if len(p.Omissions) < maxItems && !slices.Contains(p.Omissions, omission) {
		p.Omissions = append(p.Omissions, omission)
	}
}

func (p *projectRead) add(item ProjectItem) {
	if len(p.Items) == maxItems {
		p.omit("what follows the folder's first %d entries", maxItems)
		return
	}
	item.File = p.file
	var err error
	if data, _ := json.Marshal(item); len(data) > maxItemSize {
		err = fmt.Errorf("it is over %d KiB", maxItemSize>>10)
	} else {
		item.Scripts, err = p.scripts.read(item)
	}
	if err != nil {
		p.omit("the %s %s, because %v", item.Kind, item.Name, err)
		return
	}
	p.Items = append(p.Items, item)
}

func (p *projectRead) addSettings(settings object) {
	if off, ok := settings["disableAllHooks"].(bool); ok {
		p.hooksAreOff = off
	}
	p.disabledServers = append(p.disabledServers, stringsIn(settings, "disabledMcpjsonServers")...)
	hooks := field[object](settings, "hooks")
	for _, event := range slices.Sorted(maps.Keys(hooks)) {
		for _, group := range field[[]any](hooks, event) {
			p.addHooks(event, group)
		}
	}
	p.addVariables(field[object](settings, "env"))
	plugins := field[object](settings, "enabledPlugins")
	for _, id := range slices.Sorted(maps.Keys(plugins)) {
		p.add(ProjectItem{Kind: PluginItem, Name: id, Value: plugins[id] != false})
	}
	for _, key := range projectKeys {
		switch value := settings[key]; {
		case value == nil:
		case convert(object{key: value}, new(flagSettings)) != nil:
			p.omit("the setting %s, because it has the wrong type", key)
		default:
			p.add(ProjectItem{Kind: SettingItem, Name: key, Value: value})
		}
	}
	permissions := field[object](settings, "permissions")
	if len(stringsIn(permissions, "allow")) > 0 {
		p.omit("its allow rules")
	}
	if len(stringsIn(permissions, "additionalDirectories")) > 0 {
		p.omit("its additional directories")
	}
	if len(field[object](settings, "sandbox")) > 0 {
		p.omit("whatever would loosen the sandbox")
	}
	for _, key := range []string{"agent", "autoMemoryDirectory", "extraKnownMarketplaces", "pluginConfigs", "skipWebFetchPreflight"} {
		if settings[key] != nil {
			p.omit("the setting %s", key)
		}
	}
}

func (p *projectRead) addHooks(event string, value any) {
	if event == "PermissionRequest" {
		p.omit("its PermissionRequest hooks, because only you answer cards")
		return
	}
	group, _ := value.(object)
	for _, entry := range field[[]any](group, "hooks") {
		hook, _ := entry.(object)
		// One malformed hook can make Claude Code drop all the others.
		var typed struct {
			Type, Command, URL, Prompt, If string
			Args                           []string
			Timeout                        float64
			Async, Once                    bool
		}
		switch err := convert(hook, &typed); {
		case err != nil, typed.Type == "", typed.Timeout < 0, typed.Type == "command" && typed.Command == "":
			p.omit("a %s hook, because it is malformed", event)
		case hook["shell"] == "powershell":
			p.omit("a %s hook, because it needs PowerShell", event)
		default:
			p.add(ProjectItem{Kind: HookItem, Name: event, Matcher: field[string](group, "matcher"), Value: hook})
		}
	}
}

func (p *projectRead) addVariables(variables object) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		var value variable
		switch err := convert(variables[name], &value); {
		case err != nil, !variableName().MatchString(name):
			p.omit("the variable %s, because it is malformed", name)
		case steeringVariable().MatchString(name) && !harmlessVariable().MatchString(name):
			p.omit("the variable %s, because it could get round the sandbox or the cards", name)
		default:
			p.add(ProjectItem{Kind: VariableItem, Name: name, Value: string(value)})
		}
	}
}

func (p *projectRead) addServers(file object) {
	servers := field[object](file, "mcpServers")
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		switch server := field[object](servers, name); {
		case slices.Contains(p.disabledServers, name):
		case server == nil, server["type"] == "sdk":
			p.omit("the MCP server %s, because it is malformed", name)
		case isReservedServer(name):
			p.omit("the MCP server %s, because its tools would pass for Conduit's own", name)
		default:
			p.add(ProjectItem{Kind: ServerItem, Name: name, Value: server})
		}
	}
}
