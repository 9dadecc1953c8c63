package rules

import (
	"fmt"
	"slices"
	"strings"

	"conduit/hooks/rules/programs"
)

// Preset is a built-in set of allow rules that understands programs' arguments.
// Each preset includes those before it.
type Preset string

// The presets.
const (
	Cautious   Preset = "cautious"
	Standard   Preset = "standard"
	Permissive Preset = "permissive"
)

// Presets lists the presets, narrowest first.
func Presets() []Preset { return []Preset{Cautious, Standard, Permissive} }

// ParsePreset reads a preset's name.
func ParsePreset(name string) (Preset, error) {
	p := Preset(strings.ToLower(strings.TrimSpace(name)))
	if !slices.Contains(Presets(), p) {
		return "", fmt.Errorf("%q is not a preset: choose cautious, standard or permissive", name)
	}
	return p, nil
}

// Describe says in one sentence what choosing the preset allows.
func (p Preset) Describe() string {
	switch p {
	case Cautious:
		return "Claude may search the web, and read files and git history inside the folder."
	case Standard:
		return "Claude may edit the folder and run any command in the sandbox. Without a sandbox it may edit, commit, build and test, which lets it run code as you."
	case Permissive:
		return "Claude may also read outside the folder, reach any host, push, and run containers, so it can run any code and send data anywhere."
	}
	return ""
}

func (p Preset) level() programs.Level {
	switch p {
	case Cautious:
		return programs.Reads
	case Standard:
		return programs.Builds
	case Permissive:
		return programs.Reaches
	}
	return programs.Unknown
}

// presetFor names the narrowest chosen preset that allows commands of this level, or returns "".
func (s Set) presetFor(level programs.Level) string {
	for _, p := range Presets() {
		if level != programs.Unknown && p.level() >= level && slices.Contains(s.Presets, p) {
			return "the " + string(p) + " preset"
		}
	}
	return ""
}
