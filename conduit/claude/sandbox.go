package claude

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"conduit/conduit/disk"
)

// Sandbox says what Claude Code's sandbox lets a command see and change. Paths are absolute. The
// child's folder and a temporary folder are always writable.
type Sandbox struct {
	// Hidden may hold globs. A readable path inside a hidden one shows, and the reverse stays hidden.
	Hidden, Readable   []string
	Writable, ReadOnly []string
	HiddenVariables    []string
	// Variables are set for the child itself.
	Variables map[string]string
	// Script is shell code that runs before each command, on either side. Inside, InsideVariable is set.
	Script string
	// Instructions are added to the system prompt.
	Instructions string
}

// InsideVariable is set for a command in the sandbox.
const InsideVariable = "SANDBOX_RUNTIME"

// sandboxSettings states each switch that could loosen the sandbox, as the owner's own file may set it.
type sandboxSettings struct {
	Enabled           bool `json:"enabled"`
	FailIfUnavailable bool `json:"failIfUnavailable"`
	// With this on, the gate would not be asked, and could not choose a command's side.
	AutoAllow            bool `json:"autoAllowBashIfSandboxed"`
	AllowUnsandboxed     bool `json:"allowUnsandboxedCommands"`
	WeakerNestedSandbox  bool `json:"enableWeakerNestedSandbox"`
	NestedUserNamespaces bool `json:"allowNestedUserNamespaces"`
	Network              struct {
		AllUnixSockets bool `json:"allowAllUnixSockets"`
	} `json:"network"`
	Filesystem struct {
		Disabled   bool     `json:"disabled"`
		DenyRead   []string `json:"denyRead,omitempty"`
		AllowRead  []string `json:"allowRead,omitempty"`
		AllowWrite []string `json:"allowWrite,omitempty"`
		DenyWrite  []string `json:"denyWrite,omitempty"`
	} `json:"filesystem"`
	Credentials struct {
		Variables []hiddenVariable `json:"envVars,omitempty"`
	} `json:"credentials"`
}

type hiddenVariable struct {
	Name string `json:"name"`
	Mode string `json:"mode"`
}

// handOverSandbox puts the sandbox into a child's settings and environment, if it has one.
func (o *Options) handOverSandbox(private string, settings *flagSettings) error {
	box := o.Extras.Sandbox
	if box == nil {
		return nil
	}
	settings.Sandbox = box.settings(private)

	// Claude Code reads some variables before its settings, whose values would then replace them.
	set := func(name, value string) {
		o.Env = append(slices.Clip(o.Env), name+"="+value)
		settings.Env[name] = value
	}
	for name, value := range box.Variables {
		set(name, value)
	}
	script := filepath.Join(private, "environment.sh")
	set(ScriptVariable, script)
	o.SystemPrompt += "\n\n" + box.Instructions
	// Claude Code reads this file only once, so it leads to one that SetSandbox can replace.
	return errors.Join(os.WriteFile(script, []byte(". "+shellescape.Quote(scriptFile(private))+"\n"), 0o600), box.writeScript(private))
}

func (box *Sandbox) settings(private string) *sandboxSettings {
	s := &sandboxSettings{Enabled: true, FailIfUnavailable: true, AllowUnsandboxed: true}
	s.Filesystem.DenyRead, s.Filesystem.AllowRead = box.Hidden, append(slices.Clip(box.Readable), filepath.Dir(scriptFile(private)))
	s.Filesystem.AllowWrite, s.Filesystem.DenyWrite = box.Writable, box.ReadOnly
	for _, name := range box.HiddenVariables {
		s.Credentials.Variables = append(s.Credentials.Variables, hiddenVariable{name, "deny"})
	}
	return s
}

// scriptFile is alone in its folder, which is all that a command can read of a child's private one.
func scriptFile(private string) string {
	return filepath.Join(disk.RealPath(private), "sandbox", "script.sh")
}

func (box *Sandbox) writeScript(private string) error {
	if err := os.MkdirAll(filepath.Dir(scriptFile(private)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(scriptFile(private), []byte(box.Script), 0o600)
}

// ScriptVariable names the file of shell code that Claude Code runs before each command.
const ScriptVariable = "CLAUDE_ENV_FILE"

// OnSide returns a Bash call's input with the flag that has it run inside the sandbox or outside.
func OnSide(input json.RawMessage, outside bool) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(input, &fields) != nil || fields == nil {
		return input // Claude Code refuses it.
	}
	fields["dangerouslyDisableSandbox"], _ = json.Marshal(outside) // A boolean always encodes,
	changed, _ := json.Marshal(fields)                             // and so does what was decoded.
	return changed
}

// The names in a folder that the sandbox keeps read-only. Claude Code protects the first by itself.
const (
	ownReadOnly = ".bash_profile .bashrc .gitconfig .gitmodules .idea .mcp.json .profile .ripgreprc .vscode .zprofile .zshrc " +
		".claude/agents .claude/commands .claude/hooks .claude/launch.json .claude/loop.md .claude/output-styles .claude/routines " +
		".claude/scheduled_tasks.json .claude/settings.json .claude/settings.local.json .claude/skills .claude/workflows"
	addedReadOnly = ".envrc .githooks .husky .opencode opencode.json opencode.jsonc"
)

// ReadOnlyNames lists the paths, from a folder, that its sandbox keeps read-only. While a command
// runs on Linux, a placeholder stands in for each that is missing, also outside the sandbox.
func ReadOnlyNames() []string { return strings.Fields(ownReadOnly + " " + addedReadOnly) }

// StagingFolder is an empty folder that the sandbox leaves wherever a command has started.
const StagingFolder = ".claude/.cc-writes"

// GitLock is the placeholder in a git directory.
const GitLock = "config.lock"

// PlaceholderMode is the permission bits of a placeholder.
const PlaceholderMode = 0o444

// IsPlaceholder is true of a file that the sandbox has made for the length of a command. One can
// have any name that Sandbox.ReadOnly lists, so it is known by being empty and read-only.
func IsPlaceholder(mode fs.FileMode, size int64) bool {
	return size == 0 && mode.IsRegular() && mode.Perm() == PlaceholderMode
}

// HasPlaceholder is IsPlaceholder for what is at a path now.
func HasPlaceholder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && IsPlaceholder(info.Mode(), info.Size())
}

// HoldsPlaceholders is true while a sandbox has its usual ones in a folder. At other times, a file
// that looks like one is the owner's.
func HoldsPlaceholders(folder string) bool {
	return slices.ContainsFunc(ReadOnlyNames(), func(name string) bool { return HasPlaceholder(filepath.Join(folder, name)) })
}

// IsSandboxLitter is true of the staging folder, and of a .claude folder that holds nothing else but placeholders.
func IsSandboxLitter(folder string) bool {
	if filepath.Base(folder) != ".claude" {
		return strings.HasSuffix(folder, "/"+StagingFolder)
	}
	entries, err := os.ReadDir(folder)
	return err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		path := filepath.Join(folder, e.Name())
		return !IsSandboxLitter(path) && !HasPlaceholder(path)
	})
}
