package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"conduit/conduit/lazy"
)

// Loading a skill runs the commands in its text, and attaches each file that the text names with
// an @. Claude Code says neither beforehand, so this file reads the text itself.

// SkillTool is the tool with which Claude loads a skill or a command.
const SkillTool = "Skill"

const (
	maxSkillFile  = 1 << 20
	maxSkillDepth = 16
	maxSubfolders = 100_000
)

var (
	fencedCommand = lazy.Regexp("(?s)```!\\s*(.*?)```")
	inlineCommand = lazy.Regexp("(?:^|[\\s\\pZ])!`([^`]+)`")
	mentionedFile = lazy.Regexp(`\B@(?:"([^"]+)"|([^\s\pZ\x{feff}]+))`)
	endOfMention  = lazy.Regexp(`\W+$`)
	skillVariable = lazy.Regexp(`\$(?:\{\w+\}|\w+(?:\[\d+\])?)`)
	declaredName  = lazy.Regexp(`(?m)^["']?name["']?\s*:\s*["']?([^"'\n#]+)`)
)

// SkillCall names a skill or a command, whether Claude calls it or the owner types it.
type SkillCall struct {
	Name, Args string
	// Cwd is where the last cd has led, and so where a relative path starts.
	Cwd string

	isNew bool // the child did not list the name when it started
}

// ask adds what only the child knows, and does not wait for it.
func (call *SkillCall) ask(_ context.Context, c *Child) error { //nolint:unparam // It is a Query.
	if cwd := c.cwd.Load(); cwd != nil && call.Cwd == "" {
		call.Cwd = *cwd
	}
	if first := c.firstCommands.Load(); first != nil && call.name() != "" {
		call.isNew = !slices.ContainsFunc(*first, func(command SlashCommand) bool { return command.Name == call.name() })
	}
	return nil
}

func (call *SkillCall) name() string { return strings.TrimPrefix(strings.TrimSpace(call.Name), "/") }

// noteCwd keeps the main agent's folder from the input of a callback.
func (c *Child) noteCwd(input json.RawMessage) {
	var hook struct {
		Cwd   string `json:"cwd"`
		Agent string `json:"agent_id"`
	}
	if json.Unmarshal(input, &hook) == nil && hook.Agent == "" {
		c.cwd.Store(&hook.Cwd)
	}
}

// SkillCallOf reads a call of SkillTool.
func SkillCallOf(e ToolStarting) SkillCall {
	var fields object // A struct would let "Skill" stand in for "skill".
	_ = json.Unmarshal(e.Input, &fields)
	return SkillCall{Name: field[string](fields, "skill"), Args: field[string](fields, "args"), Cwd: e.Cwd}
}

// TypedSkillCall reads a /command.
func TypedSkillCall(text string) SkillCall {
	name := append(strings.Fields(text), "")[0]
	_, args, _ := strings.Cut(text, name)
	return SkillCall{Name: name, Args: strings.TrimSpace(args)}
}

// SkillEffects is what loading a skill does by itself.
type SkillEffects struct {
	// Commands are as they are written, with placeholders. A project's skill has none, as its folder is untrusted.
	Commands []string
	// OwnersFiles are attached by the owner's arguments, skills or plugins, and ProjectFiles by the
	// folder's skills. Their paths are absolute, and they exist.
	OwnersFiles, ProjectFiles []string
}

// ReadSkill reads every file that a call may mean to a child in dir with env. A built-in skill has none.
// The call must have been put to that child, as a Query.
func ReadSkill(dir string, env []string, call SkillCall) (skill SkillEffects, err error) {
	config, err := configFolder(dir, env)
	if err != nil {
		return SkillEffects{}, err
	}
	sources := skillSources(dir, config, call.name())
	skill, isFound, err := call.readFrom(sources, dir, homeIn(env))
	if err != nil || isFound || !call.isNew {
		return skill, err
	}
	// A child with no sandbox takes up a subfolder's skills once it has touched a file there.
	sources, err = subfolderSources(dir)
	if err != nil {
		return SkillEffects{}, fmt.Errorf("look for the skill %s: %w", call.name(), err)
	}
	skill, _, err = call.readFrom(sources, dir, homeIn(env))
	return skill, err
}

func (call *SkillCall) readFrom(sources []skillSource, dir, home string) (skill SkillEffects, isFound bool, err error) {
	cwd := cmp.Or(call.Cwd, dir)
	skill.OwnersFiles = existingFiles(cwd, home, mentions(call.Args))
	for _, source := range sources {
		texts, err := source.read(call.name())
		if err != nil {
			return SkillEffects{}, false, err
		}
		isFound = isFound || len(texts) > 0
		for _, path := range slices.Sorted(maps.Keys(texts)) {
			text := texts[path]
			known := strings.NewReplacer("${CLAUDE_SKILL_DIR}", filepath.Dir(path), "${CLAUDE_PLUGIN_ROOT}", source.folder, "${CLAUDE_PROJECT_DIR}", dir)
			files := existingFiles(cwd, home, withArguments(mentions(known.Replace(text)), call.Args))
			if source.isProjects {
				skill.ProjectFiles = append(skill.ProjectFiles, files...)
				continue
			}
			skill.OwnersFiles = append(skill.OwnersFiles, files...)
			for _, match := range slices.Concat(fencedCommand().FindAllStringSubmatch(text, -1), inlineCommand().FindAllStringSubmatch(text, -1)) {
				skill.Commands = append(skill.Commands, strings.TrimSpace(match[1]))
			}
		}
	}
	return skill, isFound, nil
}

// IsWrittenAs says whether filling in the placeholders of a skill's command can give this one.
func IsWrittenAs(command, written string) bool {
	pieces := skillVariable().Split(written, -1)
	for i := range pieces {
		pieces[i] = regexp.QuoteMeta(pieces[i])
	}
	matches, _ := regexp.MatchString(`(?s)^\s*`+strings.Join(pieces, ".*")+`\s*$`, command) // Bad UTF-8 matches nothing.
	return matches
}

// SkillCallID gives the id of the SkillTool call that a command belongs to, if it belongs to one.
func (e InlineStarting) SkillCallID() string {
	id, _, _ := strings.Cut(e.ID, ":")
	return id
}

// skillSource is a folder that may hold skills/ and commands/.
type skillSource struct {
	folder     string
	prefix     string // which may come before the names in it
	isProjects bool
}

func skillSources(dir, config, name string) []skillSource {
	sources := []skillSource{{folder: config}}
	installed, _ := readObject(filepath.Join(config, "plugins", "installed_plugins.json"), maxStateFile) // Claude Code too does without it.
	for id, installations := range field[object](installed, "plugins") {
		list, _ := installations.([]any)
		if root := (ownersConfig{dir: dir}).pluginRoot(list); root != "" {
			manifest, _ := readObject(filepath.Join(root, ".claude-plugin", "plugin.json"), maxSettingsFile)
			plugin, _, _ := strings.Cut(id, "@")
			sources = append(sources, skillSource{folder: root, prefix: cmp.Or(field[string](manifest, "name"), plugin) + ":"})
		}
	}
	for _, folder := range foldersDownTo(dir) {
		if own := filepath.Join(folder, ".claude"); own != config {
			sources = append(sources, skillSource{folder: own, isProjects: true})
		}
	}
	if subfolder, _, ok := strings.Cut(name, ":"); ok && filepath.IsLocal(subfolder) {
		sources = append(sources, skillSource{folder: filepath.Join(dir, subfolder, ".claude"), prefix: subfolder + ":", isProjects: true})
	}
	return sources
}

// subfolderSources lists the .claude folders below dir.
func subfolderSources(dir string) (sources []skillSource, err error) {
	count := 0
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, unreadable error) error {
		switch {
		case unreadable != nil, entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case strings.EqualFold(entry.Name(), ".claude"):
			sources = append(sources, skillSource{folder: filepath.Join(dir, path), isProjects: true})
		case entry.IsDir():
			count++
		}
		if count > maxSubfolders {
			return fmt.Errorf("%s has over %d subfolders: use /cd to go to the one that has the skill", dir, maxSubfolders)
		}
		return nil
	})
	return sources, err
}

// read returns, by path, the texts that answer to a name: by their place, or by the name that they declare.
func (s skillSource) read(name string) (map[string]string, error) {
	name = strings.TrimPrefix(name, s.prefix)
	isNamed := func(path string) bool {
		return strings.EqualFold(path, "skills/"+name+"/SKILL.md") || strings.EqualFold(strings.ReplaceAll(path, "/", ":"), "commands:"+name+".md")
	}
	// The name sets the depth, as links may lead in a circle. The pattern is valid.
	commands := "commands/" + strings.Repeat("*/", min(strings.Count(name, ":"), maxSkillDepth)) + "*.[Mm][Dd]"
	paths, _ := doublestar.Glob(os.DirFS(s.folder), "{skills/*/[Ss][Kk][Ii][Ll][Ll].[Mm][Dd],"+commands+"}")
	texts := map[string]string{}
	for _, relative := range paths {
		path := filepath.Join(s.folder, relative)
		data, err := readRegularFile(path, maxSkillFile)
		if err != nil && isNamed(relative) {
			return nil, fmt.Errorf("read the skill %s: %w", path, err)
		}
		declared := declaredName().FindSubmatch(data)
		if isNamed(relative) || declared != nil && strings.EqualFold(strings.TrimSpace(string(declared[1])), name) {
			texts[path] = string(data)
		}
	}
	return texts, nil
}

// mentions lists what may follow an @ as a path. It errs towards too many.
func mentions(text string) (paths []string) {
	for _, match := range mentionedFile().FindAllStringSubmatch(text, -1) {
		path, _, _ := strings.Cut(match[1]+match[2], "#")
		paths = append(paths, path, endOfMention().ReplaceAllString(path, ""))
	}
	return paths
}

// withArguments adds what a path with placeholders may become.
func withArguments(paths []string, args string) (all []string) {
	for _, path := range paths {
		all = append(all, path)
		if skillVariable().MatchString(path) {
			for _, value := range append(strings.Fields(args), args, "") {
				all = append(all, skillVariable().ReplaceAllLiteralString(path, strings.Trim(value, `"'`)))
			}
		}
	}
	return all
}

func existingFiles(dir, home string, paths []string) (files []string) {
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if path == "~" || strings.HasPrefix(path, "~/") {
			path = home + path[1:]
		}
		if _, err := os.Stat(resolve(dir, path)); err == nil && path != "" {
			files = append(files, resolve(dir, path))
		}
	}
	return files
}
