package rules

import (
	"slices"
	"strings"

	"conduit/hooks/rules/programs"
	"conduit/hooks/rules/shell"
)

// shell judges a command line by its worst step.
func (j *judge) shell(line string) Verdict {
	commands, err := shell.Analyse(line, j.disk.place.Cwd, j.disk.place.Home)
	if err != nil {
		return j.uncheckable(err.Error(), "Bash")
	}
	if len(commands) == 0 {
		return j.uncheckable("it holds no command", "Bash")
	}
	j.line = commands
	for _, c := range commands {
		if makesLink(c) {
			j.links++
		}
	}
	var v Verdict
	var worst finding
	var reasons []string
	for _, c := range commands {
		step, f := j.step(c)
		// A wrapper is shown through its inner steps, unless it is at fault itself.
		if c.Carrier && f.severity == noObjection {
			continue
		}
		v.Steps = append(v.Steps, step)
		if step.Action != Allow {
			reason := step.Reason
			if len(commands) > 1 {
				reason = j.clip(step.Text) + ": " + reason
			}
			worst.add(max(f.severity, asks), reason)
		} else if by := strings.TrimPrefix(step.Reason, "allowed by "); len(reasons) < 10 && !slices.Contains(reasons, by) {
			reasons = append(reasons, by)
		}
	}
	steps := v.Steps
	switch {
	case worst.severity > noObjection:
		v = worst.verdict()
	case len(steps) == 0:
		v = j.uncheckable("it holds no command", "Bash")
	default:
		v = Verdict{Action: Allow, Reason: "allowed by " + strings.Join(reasons, ", ")}
	}
	v.Steps = steps
	return v
}

func (j *judge) step(c shell.Command) (Step, finding) {
	clear(j.followed)
	j.leavesFolder = false
	var f finding
	j.applyDenyRules(&f, c)
	var use programs.Use
	if len(c.Args) > 0 && !c.Carrier {
		use = programs.Describe(c.Args)
	}
	j.applyProblems(&f, c, use)
	level := j.applyPaths(&f, c, use)
	if f.severity > noObjection || c.Carrier {
		return Step{Text: c.Text, Action: f.verdict().Action, Reason: f.reason}, f
	}
	key := commandKey(c)
	v := j.allowed(level, func(r *Rule) bool { return r.tool == "Bash" && r.command.matchesAllow(key, j.disk.place.Home) })
	return Step{Text: c.Text, Action: v.Action, Reason: v.Reason, Key: key}, f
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
	weigh := func(opaque bool) int {
		if opaque && j.mayBeDenied("Bash") {
			return guards
		}
		return asks
	}
	if c.Problem != "" {
		f.add(weigh(c.Opaque), c.Problem)
	}
	if at := slices.IndexFunc(c.Vars, secretVariable().MatchString); at >= 0 {
		f.add(guards, "$"+c.Vars[at]+" is protected")
	}
	switch {
	case use.Guarded && (!c.Remote() || c.Program() == "conduit"):
		f.add(guards, use.Problem)
	case use.Opaque:
		f.add(weigh(true), use.Problem)
	}
}
