package rules

import (
	"slices"
	"strings"

	"conduit/hooks/rules/programs"
	"conduit/hooks/rules/shell"
)

// assessment is what is known of a step before any allow rule is tried.
type assessment struct {
	shell.Command
	finding
	use     programs.Use
	level   programs.Level // what a preset needs to cover it
	key     string         // what allow rules are compared with, or "" if none can cover it
	outside []outsidePath
}

// shell judges a command line.
func (j *judge) shell(line string, exit exit) Verdict {
	commands, err := shell.Analyse(line, j.disk.place.Cwd, j.disk.place.Home)
	if err != nil {
		return j.uncheckable(err.Error(), "Bash")
	}
	j.line = commands
	for _, c := range commands {
		if makesLink(c) {
			j.links++
		}
	}
	var steps []assessment
	for _, c := range commands {
		// A wrapper is shown through its inner steps, unless it is at fault itself.
		if a := j.assess(c); !c.Carrier || a.severity > noObjection {
			steps = append(steps, a)
		}
	}
	switch {
	case len(steps) == 0:
		return j.uncheckable("it holds no command", "Bash")
	case j.disk.place.Sandbox != nil:
		return j.chooseSide(steps, exit)
	}
	v := j.combine(steps, j.withoutSandbox)
	if v.Action == Allow && exit == wantsOut {
		v.Action, v.Reason = Ask, asksToLeave
	}
	return v
}

// ruling is the judgement of one step: an objection, or else who allows it.
type ruling struct {
	finding
	by string
}

// allowedBy is the ruling of the first of these rules or presets that is not "".
func allowedBy(names ...string) ruling {
	for _, name := range names {
		if name != "" {
			return ruling{by: name}
		}
	}
	return ruling{finding: finding{asks, uncovered}}
}

// combine judges a line by its worst step.
func (j *judge) combine(steps []assessment, rule func(assessment) ruling) Verdict {
	var judged []Step
	var worst finding
	var allowers []string
	for _, a := range steps {
		r := rule(a)
		step := Step{Text: a.Text, Action: Allow, Reason: "allowed by " + r.by, ExactOnly: a.namesOutside()}
		if a.isOfferable() {
			step.Key = a.key
		}
		if r.severity > noObjection {
			step.Action, step.Reason = r.verdict().Action, r.reason
			worst.add(r.severity, j.ofStep(a, r.reason))
		} else if len(allowers) < 10 && !slices.Contains(allowers, r.by) {
			allowers = append(allowers, r.by)
		}
		judged = append(judged, step)
	}
	v := Verdict{Action: Allow, Reason: "allowed by " + strings.Join(allowers, ", ")}
	if worst.severity > noObjection {
		v = worst.verdict()
	}
	v.Steps = judged
	return v
}

// ofStep makes a step's reason the line's.
func (j *judge) ofStep(a assessment, reason string) string {
	if len(j.line) == 1 {
		return reason
	}
	return j.clip(a.Text) + ": " + reason
}

func (j *judge) withoutSandbox(a assessment) ruling {
	if a.severity < doubts {
		if reason := j.foreignRepository(a); reason != "" {
			return ruling{finding: finding{guards, reason}}
		}
	}
	if a.severity > noObjection {
		return ruling{finding: a.finding}
	}
	return allowedBy(j.fullRightsRule(a), j.presetFor(a.level))
}

// fullRightsRule names the rule that lets a step run outside a sandbox, or returns "".
func (j *judge) fullRightsRule(a assessment) string {
	if a.key == "" {
		return ""
	}
	for i := range j.Allow {
		if r := &j.Allow[i]; r.tool == "Bash" && r.command.matchesAllow(a.key, j.disk.place.Home) {
			return r.String()
		}
	}
	return j.offeredRule(j.Offered, a)
}

func (j *judge) assess(c shell.Command) assessment {
	clear(j.followed)
	j.leavesFolder, j.outside = false, nil
	a := assessment{Command: c}
	j.applyDenyRules(&a.finding, c)
	if len(c.Args) > 0 && !c.Carrier {
		a.use = programs.Describe(c.Args)
	}
	j.applyProblems(&a.finding, c, a.use)
	level := j.applyPaths(&a.finding, c, a.use)
	a.outside = j.outside
	if a.severity == noObjection && !c.Carrier {
		a.level, a.key = level, commandKey(c)
	}
	return a
}

func (j *judge) applyDenyRules(f *finding, c shell.Command) {
	if len(c.Args) == 0 || len(j.Deny) == 0 {
		return
	}
	home := j.disk.place.Home
	for _, key := range denyKeys(c) {
		// A wrapper's unknown words are weighed with its inner steps.
		unsure := !c.Carrier && strings.Contains(key, shell.Unknown)
		for i := range j.Deny {
			switch r := &j.Deny[i]; {
			case r.tool != "Bash":
			case r.command.matchesDeny(key, home):
				f.add(denies, "denied by "+r.String())
				return
			case unsure && f.severity < guards && c.Args[0].Kind == shell.Literal && r.command.mayMatchDeny(key, home):
				f.add(guards, "once expanded it may be what "+r.String()+" denies")
			}
		}
	}
}

// applyProblems adds what is wrong with the command whatever paths it uses.
func (j *judge) applyProblems(f *finding, c shell.Command, use programs.Use) {
	switch {
	case c.Problem == "":
	case c.Opaque:
		f.add(j.severityUnchecked("Bash"), c.Problem)
	default:
		f.add(asks, c.Problem)
	}
	if at := slices.IndexFunc(c.Vars, secretVariable().MatchString); at >= 0 {
		f.add(guards, "$"+c.Vars[at]+" is protected")
	}
	switch {
	case use.Guarded && (!c.Remote() || c.Program() == "conduit"):
		f.add(guards, use.Problem)
	case use.Opaque:
		f.add(j.severityUnchecked("Bash"), use.Problem)
	}
}
