package terminal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"al.essio.dev/pkg/shellescape"

	"conduit/conduit/disk"
	"conduit/conduit/lazy"
)

func hookedEvents() []string {
	return []string{
		sessionStart, userPromptSubmit, preToolUse, permissionRequest, postToolUse, postToolUseFailure,
		subagentStop, stop, preCompact, notification, sessionEnd,
	}
}

// Installation is Conduit's part of one Claude Code settings file, and the commands beside it.
type Installation struct {
	Settings string   // the file
	Program  []string // what runs conduit, with no subcommand
}

type hookGroup struct {
	Hooks []hookEntry `json:"hooks"`
}

type hookEntry struct {
	Type        string `json:"type"`
	Command     string `json:"command"`
	Timeout     int    `json:"timeout"`
	AsyncRewake bool   `json:"asyncRewake,omitempty"`
}

// command uses exec, so that Claude Code is the hook's parent, and the hook can tell when it has gone.
func (in Installation) command() string {
	return "exec " + shellescape.QuoteCommand(in.Program) + " hook"
}

func (in Installation) entry(event string) hookEntry {
	entry := hookEntry{Type: "command", Command: in.command(), Timeout: int(3 * firstReplyTimeout / time.Second), AsyncRewake: event == sessionStart}
	switch event {
	case sessionStart, permissionRequest, subagentStop, stop:
		entry.Timeout = int((longestWait + time.Hour) / time.Second)
	}
	return entry
}

// ourCommand also knows a hook that was written by hand, or by a copy of Conduit since moved.
var ourCommand = lazy.Regexp(`^(exec (/usr/bin/env .+ )?)?('[^']*/conduit[^/']*'|(\S*/)?conduit[^/\s]*) hook$`)

func (in Installation) isOurs(command string) bool {
	return command == in.command() || ourCommand().MatchString(command)
}

// Snippet is the hooks alone, as a settings file.
func (in Installation) Snippet() ([]byte, error) { return in.edited([]byte("{}\n"), hookedEvents()) }

// Install puts the hooks and the /afk commands in place, and says whether the settings changed.
func (in Installation) Install() (changed bool, err error) {
	if changed, err = in.rewrite(hookedEvents()); err != nil {
		return false, err
	}
	for path, text := range in.commandFiles() {
		// A command of the owner's own by that name stays. The hook answers it all the same.
		if old, err := os.ReadFile(path); err == nil && !bytes.Contains(old, []byte(commandMark)) {
			continue
		}
		if err := disk.Replace(path, []byte(text), 0o644); err != nil {
			return changed, err
		}
	}
	return changed, nil
}

// Uninstall takes them out, and says whether the settings changed.
func (in Installation) Uninstall() (changed bool, err error) {
	if changed, err = in.rewrite(nil); err != nil {
		return false, err
	}
	// A project's shared and local settings have one folder of commands between them.
	for _, name := range []string{"settings.json", "settings.local.json"} {
		other := Installation{filepath.Join(filepath.Dir(in.Settings), name), in.Program}
		if found, _ := other.Check(); found {
			return changed, nil
		}
	}
	for path := range in.commandFiles() {
		if old, err := os.ReadFile(path); err == nil && bytes.Contains(old, []byte(commandMark)) {
			if err := os.Remove(path); err != nil {
				return changed, err
			}
		}
	}
	for _, dir := range []string{"commands/afk", "commands"} {
		dir = filepath.Join(filepath.Dir(in.Settings), dir)
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			_ = os.Remove(dir) // only if it is empty
		}
	}
	return changed, nil
}

// Check says whether the file has any of Conduit's hooks and, if it has, what is wrong with them.
func (in Installation) Check() (found bool, err error) {
	data, err := in.read()
	if err != nil {
		return false, err
	}
	without, err := in.edited(data, nil)
	if err != nil || bytes.Equal(without, data) {
		return false, err
	}
	var switches struct{ DisableAllHooks bool }
	_ = json.Unmarshal(data, &switches)
	if switches.DisableAllHooks { // any other value is not true
		return true, fmt.Errorf("%s sets disableAllHooks: remove that", in.Settings)
	}
	if with, err := in.edited(data, hookedEvents()); err != nil || !bytes.Equal(with, data) {
		return true, errors.Join(err, fmt.Errorf("the hooks in %s are incomplete, or run another copy of Conduit", in.Settings))
	}
	return true, nil
}

func (in Installation) read() ([]byte, error) {
	data, err := os.ReadFile(in.Settings)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(data)) == 0 {
		return []byte("{}\n"), nil
	}
	return data, err
}

func (in Installation) rewrite(events []string) (changed bool, err error) {
	before, err := in.read()
	if err != nil {
		return false, err
	}
	after, err := in.edited(before, events)
	if err != nil || bytes.Equal(before, after) {
		return false, err
	}
	return true, disk.Replace(in.Settings, after, 0o600)
}

// edited is the settings with Conduit's hooks at these events, and at no others.
func (in Installation) edited(data []byte, events []string) ([]byte, error) {
	doc, err := parseSettings(data)
	if err == nil {
		err = doc.setHooks(in.isOurs, events, in.entry)
	}
	if err != nil {
		return nil, fmt.Errorf("%s was left alone, as %w", in.Settings, err)
	}
	return doc.bytes(), nil
}

const commandMark = "Written by `conduit hooks install`."

// commandFiles make Claude Code know the commands. The hook answers them, so the model reads one only if that fails.
func (in Installation) commandFiles() map[string]string {
	files := map[string]string{}
	for name, description := range map[string]string{
		"afk":          "Answer this session from Telegram, or stop doing so",
		"afk/on":       "Answer this session from Telegram",
		"afk/off":      "Answer this session here",
		"afk/readonly": "Only send this session's notices to Telegram",
		"afk/status":   "Show where this session is answered",
		"afk/project":  "Switch this project between remote, local and inherit",
		"afk/global":   "Switch all sessions between remote and local",
		"afk/help":     "Explain the afk modes",
	} {
		files[filepath.Join(filepath.Dir(in.Settings), "commands", name+".md")] = "---\n# " + commandMark + "\ndescription: " + description +
			"\ndisable-model-invocation: true\n---\nConduit should have handled this command, and did not. " +
			"Use no tool. Tell the user that the mode has not changed, and that `conduit doctor` says why.\n"
	}
	return files
}
