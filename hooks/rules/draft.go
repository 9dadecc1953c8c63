package rules

import "strings"

type Rule struct{ text string }

func Parse(text string) (Rule, error) { return Rule{strings.TrimSpace(text)}, nil }
func (r Rule) String() string         { return r.text }
func EditsIn(folder string) Rule      { return Rule{"Edit(" + folder + "/**)"} }

type Preset string

const (
	Cautious   Preset = "cautious"
	Standard   Preset = "standard"
	Permissive Preset = "permissive"
)

func Presets() []Preset                       { return []Preset{Cautious, Standard, Permissive} }
func ParsePreset(name string) (Preset, error) { return Preset(name), nil }
func (p Preset) Describe() string             { return string(p) }

func (s Set) Judge(Place, Call) Verdict { return Verdict{Reason: "no rule covers it"} }
func Ladder(Place, Call) []Rule         { return nil }
func StepLadder(Place, Step) []Rule     { return nil }
