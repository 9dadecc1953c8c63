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
		return "Claude may also edit, commit, build and test inside the folder, which lets it run code as you."
	case Permissive:
		return "Claude may also read outside the folder, fetch any URL, push, and run interpreters and containers, so it can run any code and send data anywhere."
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

// presetFor returns the narrowest chosen preset that allows commands of this level.
func (s Set) presetFor(level programs.Level) (Preset, bool) {
	for _, p := range Presets() {
		if level != programs.Unknown && p.level() >= level && slices.Contains(s.Presets, p) {
			return p, true
		}
	}
	return "", false
}
