package rules

import (
	"cmp"
	"slices"

	"conduit/hooks/rules/programs"
)

// Sandbox is what a verdict needs to know of the sandbox that a command can run in.
type Sandbox struct {
	// Readable and Writable are the places outside the folder that a command inside may name.
	Readable, Writable []string
	// Excluded are the commands that Claude Code runs outside, whatever it is told.
	Excluded []Rule
	// HasCheckpoint means that what the command does to the folder can be undone.
	HasCheckpoint bool
	// Unrecorded lists the paths in the folder that the checkpoint does not hold. It may be nil.
	Unrecorded func() []string
}

// Side is where a command runs.
type Side int

// The sides. A call that is no command, or has no sandbox, has none.
const (
	NoSide Side = iota
	Inside
	Outside
)

// exit says whether a call can leave the sandbox, and whether it asks to.
type exit int

const (
	mayLeave exit = iota
	wantsOut
	cannotLeave
)

const outsideField = "dangerouslyDisableSandbox"

func exitOf(tool string, in input) exit {
	switch {
	case tool != "Bash":
		return cannotLeave
	case in[outsideField] == true:
		return wantsOut
	}
	return mayLeave
}

const asksToLeave = "Claude asks to leave the sandbox"

// chooseSide judges a line where there is a sandbox. The first case that applies decides.
func (j *judge) chooseSide(steps []assessment, exit exit) Verdict {
	if slices.ContainsFunc(steps, func(a assessment) bool { return a.severity == denies }) {
		return j.combine(steps, j.withFullRights)
	}
	if slices.ContainsFunc(steps, func(a assessment) bool { return a.severity == guards }) {
		return on(exit.side(), j.combine(steps, j.withFullRights))
	}
	need := j.needOfLine(steps)
	switch {
	case exit == cannotLeave && need != "":
		return Verdict{Action: Deny, Reason: need, Side: Outside}
	case need != "":
		return j.leave(steps, need, j.leavingByPreset(steps))
	case exit == wantsOut && slices.ContainsFunc(steps, j.hasFullRights):
		return j.leave(steps, asksToLeave, j.withFullRights)
	case exit == wantsOut:
		return j.leave(steps, asksToLeave, alwaysAsking)
	case exit == mayLeave && slices.ContainsFunc(steps, j.expectsFullRights):
		return j.leave(steps, "", j.withFullRights)
	}
	return on(Inside, j.stayInside(steps))
}

// side is where the call runs if the owner allows it.
func (e exit) side() Side {
	if e == cannotLeave {
		return Inside
	}
	return Outside
}

func on(side Side, v Verdict) Verdict {
	v.Side = side
	return v
}

// expectsFullRights is true of a step that a full-rights rule covers. A plain read of the folder
// gains nothing outside, so a rule for one does not take the rest of its line there.
func (j *judge) expectsFullRights(a assessment) bool {
	return a.level != programs.Reads && j.hasFullRights(a)
}

func (j *judge) hasFullRights(a assessment) bool { return j.fullRightsRule(a) != "" }

// leave judges a line that is to run outside. If it asks, need is given as the reason.
func (j *judge) leave(steps []assessment, need string, rule func(assessment) ruling) Verdict {
	v := j.combine(steps, rule)
	switch {
	case v.Action == Allow || v.Guarded:
	case need == "":
		v.Reason = "a rule gives one of its steps full rights, but " + v.Reason
	default:
		v.Reason = need
	}
	return on(Outside, v)
}

// alwaysAsking allows no step, and keeps an objection that the card should warn of.
func alwaysAsking(a assessment) ruling {
	if a.severity > noObjection {
		return ruling{finding: a.finding}
	}
	return allowedBy()
}

// withFullRights rules on a step of a line that runs outside by the owner's rules.
func (j *judge) withFullRights(a assessment) ruling {
	if a.severity > noObjection {
		return ruling{finding: a.finding}
	}
	preset := ""
	if a.level == programs.Reads {
		preset = j.presetFor(a.level)
	}
	return j.unlessPlanted(a, allowedBy(j.fullRightsRule(a), preset))
}

// leavingByPreset is withFullRights, and also allows what a preset lets out of the sandbox.
func (j *judge) leavingByPreset(steps []assessment) func(assessment) ruling {
	permissive := j.presetFor(programs.Reaches)
	byRulesAlone := !slices.ContainsFunc(steps, func(a assessment) bool { return j.needOf(a) != "" && !j.hasFullRights(a) })
	return func(a assessment) ruling {
		switch {
		case a.severity > noObjection, byRulesAlone, j.hasFullRights(a):
			return j.withFullRights(a)
		case permissive != "" && a.level != programs.Unknown && !programs.RunsProjectCode(a.Args):
			return j.unlessPlanted(a, allowedBy(permissive))
		case j.readsOwnRemote(a), j.isTextFilter(a):
			return j.unlessPlanted(a, allowedBy(j.presetFor(programs.Builds)))
		}
		return allowedBy()
	}
}

// stayInside judges a line that nothing takes out of the sandbox.
func (j *judge) stayInside(steps []assessment) Verdict {
	var losses []string
	v := j.combine(steps, func(a assessment) ruling {
		by := cmp.Or(j.fullRightsRule(a), j.offeredRule(j.Confined, a))
		if a.level == programs.Reads {
			by = cmp.Or(by, j.presetFor(a.level))
		}
		if by != "" {
			return allowedBy(by)
		}
		if loss := j.lossOf(a); loss != "" {
			losses = append(losses, j.ofStep(a, loss))
			return ruling{finding: finding{asks, loss}}
		}
		preset := j.presetFor(programs.Builds)
		switch {
		case preset != "" && j.disk.place.Sandbox.HasCheckpoint:
			return allowedBy(preset)
		case a.severity == doubts, preset == "" && a.severity == asks: // A tap would run it outside.
			return ruling{finding: a.finding}
		case preset != "":
			return ruling{finding: finding{asks, "the folder has no checkpoint, so /undo could not take it back"}}
		}
		return allowedBy()
	})
	if len(losses) > 0 {
		v.Irreversible, v.Reason = true, losses[0]
	}
	return v
}
