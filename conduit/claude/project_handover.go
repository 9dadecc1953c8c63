package claude

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"conduit/conduit/disk"
)

// projectPlugin names the plugin that carries a project's hooks. They are kept out of the
// settings, where a malformed one would make Claude Code ignore the whole file, sandbox and all.
const projectPlugin = "conduit-project"

// projectSettings is the part of a child's settings that only a Project sets.
type projectSettings struct {
	AvailableModels     []string        `json:"availableModels,omitempty"`
	ClaudeMDExcludes    []string        `json:"claudeMdExcludes,omitempty"`
	FallbackModel       []string        `json:"fallbackModel,omitempty"`
	FastMode            *bool           `json:"fastMode,omitempty"`
	CustomHeadersHelper string          `json:"customHeadersHelper,omitempty"`
	OTelHeadersHelper   string          `json:"otelHeadersHelper,omitempty"`
	EnabledPlugins      map[string]bool `json:"enabledPlugins,omitempty"`
	DisabledServers     []string        `json:"disabledMcpjsonServers,omitempty"`
}

// handOverProject gives a child what Claude Code withholds in a folder that it does not trust:
// through its settings, and through files in its private folder. It returns the arguments that name those.
func (o Options) handOverProject(private string, settings *flagSettings) (args []string, err error) {
	if o.Isolated || o.flags != nil {
		return nil, nil
	}
	project := o.Extras.Project
	items, err := project.checkedItems(private)
	if err != nil {
		return nil, err
	}
	if err := convert(valuesOf[any](items, SettingItem), settings); err != nil {
		return nil, err
	}
	env := project.Env()
	maps.Copy(env, settings.Env)
	settings.Env, settings.EnabledPlugins = env, valuesOf[bool](items, PluginItem)

	dir := disk.RealPath(o.Dir)
	owner, err := readOwnersConfig(dir, o.Env)
	if err != nil {
		return nil, err
	}
	var areAllNamed bool
	settings.DisabledServers, areAllNamed = owner.serversToDisable()
	if !areAllNamed {
		args = append(args, "--strict-mcp-config")
	}
	files := map[string]any{}
	if servers := owner.serversToName(valuesOf[object](items, ServerItem), settings.EnabledPlugins); len(servers) > 0 {
		files["mcp.json"] = object{"mcpServers": servers}
		args = append(args, "--mcp-config="+filepath.Join(private, "mcp.json"))
	}
	if hooks := hooksByEvent(items); len(hooks) > 0 {
		files["plugin/.claude-plugin/plugin.json"] = object{"name": projectPlugin}
		files["plugin/hooks/hooks.json"] = object{"hooks": hooks}
		args = append(args, "--plugin-dir="+filepath.Join(private, "plugin"))
	}
	for name, content := range files {
		if err := writeJSON(filepath.Join(private, name), content); err != nil {
			return nil, err
		}
	}
	return args, nil
}

func hooksByEvent(items []ProjectItem) map[string][]object {
	hooks := map[string][]object{}
	for _, item := range items {
		if item.Kind == HookItem {
			hooks[item.Name] = append(hooks[item.Name], object{"matcher": item.Matcher, "hooks": []any{item.Value}})
		}
	}
	return hooks
}

// checkedItems gives the items once each, with every command changed to go through the check of
// its scripts, which may change while the child runs. It writes the checks in private.
func (p Project) checkedItems(private string) (items []ProjectItem, err error) {
	seen := map[string]bool{}
	for i, item := range p.Items {
		if item.Kind == HookItem && seen[item.Digest()] {
			continue
		}
		seen[item.Digest()] = true
		if len(item.Scripts) > 0 {
			text, err := scriptCheck(p.Folder, item.Scripts)
			if err != nil {
				return nil, err
			}
			check := filepath.Join(private, fmt.Sprintf("check-%d.sh", i))
			if err := os.WriteFile(check, []byte(text), 0o600); err != nil {
				return nil, err
			}
			item.Value = item.valueBehind(check, p.Folder)
		}
		items = append(items, item)
	}
	return items, nil
}

// valueBehind is the item's value with a check before each of its commands.
func (item ProjectItem) valueBehind(check, folder string) any {
	prefix := ". " + shellescape.Quote(check) + "\n"
	entry, isObject := item.Value.(object)
	if !isObject {
		return prefix + fmt.Sprint(item.Value)
	}
	entry = maps.Clone(entry)
	if helper := field[string](entry, "headersHelper"); helper != "" {
		entry["headersHelper"] = prefix + helper
	}
	switch command := field[string](entry, "command"); {
	case command == "":
	case item.Kind == HookItem && entry["args"] == nil:
		entry["command"] = prefix + command
	default:
		words := slices.Concat([]string{check, command}, stringsIn(entry, "args"))
		for i, word := range words {
			words[i] = projectPlaceholder().ReplaceAllLiteralString(word, folder)
		}
		entry["command"], entry["args"] = "/bin/sh", words
	}
	return entry
}

func writeJSON(path string, content any) error {
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
