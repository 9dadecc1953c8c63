package rules

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"conduit/hooks/rules/programs"
	"conduit/hooks/rules/shell"
)

const uncovered = "no rule covers it"

// judge holds what one verdict needs.
type judge struct {
	Set
	disk       *disk
	protect    protections
	pathDenies func() []pathDeny // the deny rules about paths
	finder     *fileFinder       // nil except in UsesFile

	// A shell call has its commands here, with the number of them that make links.
	line  []shell.Command
	links int

	// These describe the step being judged: the links that it follows, whether a path of it may
	// leave the folder, those that plainly do, and whether a word meant as a branch also names a file.
	followed                     map[visit]bool
	leavesFolder, overwritesFile bool
	outside                      []outsidePath
}

func newJudge(s Set, place Place) *judge {
	j := &judge{Set: s, disk: newDisk(place), followed: map[visit]bool{}}
	j.protect = newProtections(j.disk)
	j.pathDenies = sync.OnceValue(func() []pathDeny { return j.disk.pathDenies(s.Deny) })
	return j
}

// Judge decides a call. Deny rules come first, then the protections, then
// allow rules and presets; what is left asks.
func (s Set) Judge(place Place, call Call) Verdict {
	j := newJudge(s, place)
	v := j.call(toolOf(call), parseInput(call.Input))
	if j.disk.exhausted() && v.Action != Deny && v.Side != Inside {
		v.Action, v.Reason = Ask, "the files it reaches are too many or too deep to check"
		v.Guarded = v.Guarded || len(j.pathDenies()) > 0
	}
	return v
}

func toolOf(call Call) string {
	switch call.Tool {
	case "Task":
		return "Agent"
	case hostTool:
		return networkTool
	}
	return call.Tool
}

// input is a call's arguments. It is a map because decoding into a struct
// ignores case, and would let "Command" stand in for "command".
type input map[string]any

func parseInput(raw json.RawMessage) input {
	var in input
	if json.Unmarshal(raw, &in) != nil {
		return nil
	}
	return in
}

func (in input) text(field string) string {
	text, _ := in[field].(string)
	return text
}

// inlineTool stands for a command in a skill's text.
const inlineTool = "SkillCommand"

func runsShell(tool string, in input) bool {
	return tool == "Bash" || tool == inlineTool || tool == "Monitor" && in["command"] != nil
}

func (j *judge) call(tool string, in input) Verdict {
	for i := range j.Deny {
		if r := &j.Deny[i]; (r.spec == "" || r.command.open && r.command.body == "") && r.names(tool) {
			return Verdict{Action: Deny, Reason: "denied by " + r.String()}
		}
	}
	switch {
	case runsShell(tool, in):
		v := j.shell(in.text("command"), exitOf(tool, in))
		if v.Action == Allow && in["ws"] != nil {
			v.Action, v.Reason = Ask, "it also opens a connection"
		}
		return v
	case tool == "PowerShell":
		return j.uncheckable("PowerShell commands are not analysed", "Bash")
	case shell.Among(tool, readTools), shell.Among(tool, editTools):
		return j.file(tool, in)
	case tool == "WebFetch":
		return j.fetch(in.text("url"))
	case tool == networkTool:
		return j.connect(in.text("host"))
	}
	return j.other(tool, in)
}

// uncheckable is the verdict on a call that deny rules cannot be checked against.
func (j *judge) uncheckable(reason, tool string) Verdict {
	return finding{j.severityUnchecked(tool), reason}.verdict()
}

// severityUnchecked weighs a call whose effect is not known by the deny rules that it might break.
func (j *judge) severityUnchecked(tool string) int {
	switch {
	case slices.ContainsFunc(j.Deny, func(r Rule) bool { return r.tool == tool }):
		return guards
	case tool != "WebFetch" && len(j.pathDenies()) > 0:
		return doubts
	}
	return asks
}

// allowed gives the verdict of the first allow rule that fits, or else of a
// preset that allows commands of this level.
func (j *judge) allowed(level programs.Level, fits func(*Rule) bool) Verdict {
	for i := range j.Allow {
		if r := &j.Allow[i]; fits(r) {
			return Verdict{Action: Allow, Reason: "allowed by " + r.String()}
		}
	}
	if by := j.presetFor(level); by != "" {
		return Verdict{Action: Allow, Reason: "allowed by " + by}
	}
	return Verdict{Reason: uncovered}
}

// fileAccess returns the absolute path that a file tool uses, and how.
func (d *disk) fileAccess(tool string, in input) (name string, use programs.Access, ok bool) {
	switch tool {
	case "Grep":
		name, use = in.text("path"), programs.Access{Depth: programs.Contents, Only: programs.NameFilter(in.text("glob"))}
		if in["type"] != nil {
			use.Only = nil
		}
	case "Glob":
		base, rest := doublestar.SplitPattern(in.text("pattern"))
		if strings.Contains(rest, "..") || strings.Contains(rest, "{/") || strings.Contains(rest, ",/") {
			return "", use, false
		}
		name, use.Depth = base, programs.Names
		if !path.IsAbs(base) && !strings.HasPrefix(base, "~") {
			name = d.absolute(in.text("path")) + "/" + base
		}
	default:
		field := "file_path"
		if tool == "NotebookEdit" {
			field = "notebook_path"
		}
		name, use.Write = in.text(field), tool != "Read"
		if strings.TrimSpace(name) == "" {
			return "", use, false
		}
	}
	return d.absolute(name), use, in != nil && len(name) <= maxPath && !strings.Contains(name, "\x00")
}

// absolute reads a path as Claude Code's tools do.
func (d *disk) absolute(name string) string {
	name = strings.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
	if name == "~" || strings.HasPrefix(name, "~/") {
		return d.place.Home + "/" + name[1:]
	}
	return from(d.place.Cwd, name)
}

func (j *judge) file(tool string, in input) Verdict {
	name, use, ok := j.disk.fileAccess(tool, in)
	if !ok {
		return j.uncheckable("its path cannot be worked out", tool)
	}
	t := j.disk.locate(name)
	var f finding
	j.inspect(&f, t, use)
	if tool == "Glob" { // The pattern itself may spell out a denied name.
		j.inspect(&f, j.disk.locate(name+"/"+path.Base(in.text("pattern"))), programs.Access{})
	}
	if f.severity > noObjection {
		return f.verdict()
	}
	family, level := "Read", programs.Reads
	switch inside := j.disk.inside(t); {
	case use.Write && inside:
		family, level = "Edit", programs.Builds
	case use.Write:
		family, level = "Edit", programs.Unknown
	case !inside:
		level = programs.Reaches
	}
	folder := use.Depth != programs.Itself && isDir(name)
	return j.allowed(level, func(r *Rule) bool {
		return (r.tool == tool || r.tool == family) && r.path.matchesAllow(j.disk, t, folder)
	})
}

// other judges a tool that is known only by name.
func (j *judge) other(tool string, in input) Verdict {
	name := in.text(nameField(tool))
	if tool == "Agent" && name == "" {
		name = "general-purpose"
	}
	fits := func(r *Rule) bool {
		return r.names(tool) && (r.spec == "" || wildcardMatch(strings.ToLower(r.spec), strings.ToLower(strings.TrimPrefix(name, "/"))))
	}
	var f finding
	for i := range j.Deny {
		if fits(&j.Deny[i]) {
			f.add(denies, "denied by "+j.Deny[i].String())
		}
	}
	// Claude Code passes the plan's own file along with the plan.
	if tool != "ExitPlanMode" {
		j.inspectValues(&f, "", map[string]any(in))
	}
	if f.severity > noObjection {
		return f.verdict()
	}
	level := programs.Unknown
	if shell.Among(tool, "WebSearch TodoWrite TaskCreate TaskGet TaskList TaskUpdate") {
		level = programs.Reads
	}
	return j.allowed(level, fits)
}

// inspectValues checks the arguments of an unknown tool that look like paths.
func (j *judge) inspectValues(f *finding, field string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			j.inspectValues(f, strings.ToLower(key), v[key])
		}
	case []any:
		for _, item := range v {
			j.inspectValues(f, field, item)
		}
	case string:
		v = strings.TrimPrefix(v, "file://")
		named := strings.Contains(field, "path") || strings.Contains(field, "file")
		if v != "" && len(v) <= maxPath && (named || strings.IndexAny(v, "/~") == 0 && !strings.ContainsAny(v, " \n")) {
			j.inspect(f, j.disk.locate(j.disk.absolute(v)), programs.Access{Guess: true})
		}
	}
}

// wildcardMatch matches text in which * stands for anything and ? for one character.
func wildcardMatch(pattern, text string) bool {
	return commandPattern{body: toMarks.Replace(pattern)}.matchesDeny(text, "")
}
