package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"conduit/conduit/claude"
	"conduit/conduit/disk"
)

// This file writes what git reads in place of the owner's own files.

const (
	gitSettingsFile = "config"
	// settingsSuffix makes of a list of excludes the name of the settings that point to it.
	settingsSuffix = ".config"
)

func (p *plan) insideExcludes() string  { return filepath.Join(p.gitFiles(), "excludes") }
func (p *plan) outsideExcludes() string { return filepath.Join(p.state, "excludes") }

// gitDir is where the folder's repository is, or would be.
func (p *plan) gitDir() string { return cmp.Or(p.layout.GitDir, filepath.Join(p.folder, ".git")) }

// copyGitSettings spells the machine's and the owner's settings as they apply to this folder, less any login.
func (p *plan) copyGitSettings() string {
	var copied strings.Builder
	for _, s := range p.layout.Settings {
		// What an include brings is listed too.
		if (s.Scope == "system" || s.Scope == "global") && !isInclude(s) && !looksSecret(s.Key, s.Key+" "+s.Value) {
			copied.WriteString(gitSetting(s.Key, s.Value))
		}
	}
	return copied.String()
}

// gitSetting spells one setting as a file of them does.
func gitSetting(key, value string) string {
	quoted := func(text string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
	}
	section, rest, _ := strings.Cut(key, ".")
	if at := strings.LastIndexByte(rest, '.'); at >= 0 {
		section, rest = section+" "+quoted(rest[:at]), rest[at+1:]
	}
	return fmt.Sprintf("[%s]\n\t%s = %s\n", section, rest, quoted(value))
}

// writeExcludes keeps git from adding placeholders, and hidden files, which it could not read.
// Inside, every read-only name that is missing is about to get a placeholder. Outside, there are
// only those of a command that is still running, and a command may make the real file.
func (p *plan) writeExcludes(readOnly, unreadable []string) error {
	var inside, outside []string
	for _, path := range readOnly {
		if claude.HasPlaceholder(path) {
			outside = append(outside, path)
		}
		if claude.HasPlaceholder(path) || !exists(path) {
			inside = append(inside, path)
		}
	}
	return errors.Join(p.writeExcludeList(p.insideExcludes(), append(inside, unreadable...)), p.writeExcludeList(p.outsideExcludes(), outside))
}

// writeExcludeList takes the place of the owner's own list, and so begins with that.
func (p *plan) writeExcludeList(file string, globs []string) error {
	if len(globs) == 0 {
		return writeIfChanged(file+settingsSuffix, "")
	}
	settingsFolder := cmp.Or(p.env["XDG_CONFIG_HOME"], filepath.Join(p.env["HOME"], ".config"))
	list := ""
	// One in the folder could have become a link to any file.
	if own := cmp.Or(p.ownersPathSetting("core.excludesfile"), filepath.Join(settingsFolder, "git/ignore")); disk.IsWithin(p.folder, own) {
		list = readInside(p.folder, own)
	} else {
		content, _ := os.ReadFile(own) // Most people have none.
		list = string(content)
	}
	list += "\n"
	top := cmp.Or(p.layout.Top, p.folder)
	for _, glob := range globs {
		if rest, ok := strings.CutPrefix(glob, top+"/"); ok {
			list += "/" + rest + "\n"
		}
	}
	return errors.Join(writeIfChanged(file, list), writeIfChanged(file+settingsSuffix, gitSetting("core.excludesFile", file)))
}

// readInside returns a file's content, or "" if its path leads out of the folder.
func readInside(folder, path string) string {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return ""
	}
	defer root.Close()
	name := strings.TrimPrefix(path, folder+"/")
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := root.ReadFile(name)
	return string(content)
}

func writeIfChanged(path, content string) error {
	if present, err := os.ReadFile(path); err == nil && string(present) == content {
		return nil
	}
	return disk.ReplacePrivate(path, []byte(content))
}
