package claude

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// noAutoMemory is the variable that turns off Claude Code's own memory: its instructions to keep
// notes, its reading of them, and whatever writes them in the background.
const noAutoMemory = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"

// Claude Code reads this much of a memory's index.
const (
	maxIndexLines = 200
	maxIndexBytes = 25_000
)

// ReadMemoryIndex gives the MEMORY.md that the owner's own session would load in dir with env.
// The text is empty if there is none, or if the owner has turned that memory off.
func ReadMemoryIndex(dir string, env []string) (path, text string, err error) {
	folder, err := memoryFolder(dir, env)
	if err != nil || folder == "" {
		return "", "", err
	}
	path = filepath.Join(folder, "MEMORY.md")
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", "", nil
	}
	if err != nil {
		return "", "", fmt.Errorf("read Claude Code's memory: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxIndexBytes))
	if err != nil {
		return "", "", fmt.Errorf("read Claude Code's memory: %w", err)
	}
	lines := slices.Collect(strings.Lines(strings.ToValidUTF8(string(data), "")))
	return path, strings.TrimSpace(strings.Join(lines[:min(len(lines), maxIndexLines)], "")), nil
}

// memoryFolder is empty if the owner has turned the memory off.
func memoryFolder(dir string, env []string) (string, error) {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	config, err := configFolder(dir, env)
	if err != nil {
		return "", err
	}
	var owner struct {
		Enabled *bool               `json:"autoMemoryEnabled"`
		Folder  string              `json:"autoMemoryDirectory"`
		Env     map[string]variable `json:"env"`
	}
	// What cannot be read here has no effect in Claude Code either.
	_ = readSettings(filepath.Join(config, "settings.json"), &owner)
	// A project may turn the memory off, but only the owner can say where it is.
	project := struct {
		Enabled *bool `json:"autoMemoryEnabled"`
	}{owner.Enabled}
	for _, path := range projectSettingsFiles(dir) {
		_ = readSettings(path, &project)
	}
	variables := variablesOf(env)
	for name, value := range owner.Env {
		variables[name] = string(value)
	}
	isDisabled := slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(variables[noAutoMemory]))
	if isDisabled || project.Enabled != nil && !*project.Enabled {
		return "", nil
	}
	if rest, ok := strings.CutPrefix(owner.Folder, "~/"); ok {
		return filepath.Join(variables["HOME"], rest), nil
	}
	if filepath.IsAbs(owner.Folder) {
		return owner.Folder, nil
	}
	return filepath.Join(config, "projects", projectName(repositoryRoot(dir)), "memory"), nil
}

// projectName spells a folder as Claude Code does under projects/. It counts and hashes UTF-16, as JavaScript does.
func projectName(folder string) string {
	const longest = 200
	var name []byte
	var hash int32
	for _, unit := range utf16.Encode([]rune(folder)) {
		hash = hash*31 + int32(unit)
		if 'a' <= unit && unit <= 'z' || 'A' <= unit && unit <= 'Z' || '0' <= unit && unit <= '9' {
			name = append(name, byte(unit))
		} else {
			name = append(name, '-')
		}
	}
	if len(name) <= longest {
		return string(name)
	}
	return string(name[:longest]) + "-" + strings.TrimPrefix(strconv.FormatInt(int64(hash), 36), "-")
}
