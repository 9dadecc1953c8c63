package conduit

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/store"
)

// This file puts to the gate what a skill does as it is loaded, which is no tool call of Claude's.

// inlineStarting screens a command in a skill's text. Such a command can neither wait for a card
// nor leave the sandbox, so Claude is told to run by itself one that needs either.
func (c *conversation) inlineStarting(e claude.InlineStarting) {
	refuse := func(reason string) claude.Command {
		return claude.ScreenInline{RequestID: e.RequestID, Refusal: reason}
	}
	if skill := c.child.calls[e.SkillCallID()]; skill != nil && skill.card != "" && !skill.showed(claude.Subject(e.Input)) {
		c.child.Send(refuse("This was not on the card that the owner approved. Run it with the Bash tool."))
		return
	}
	screening, reason := c.screen(e.ToolStarting)
	use := c.child.calls[e.ID]
	delete(c.child.calls, e.ID) // no result comes for it
	switch screening {
	case claude.Forbid:
		c.child.Send(refuse(reason))
	case claude.ForceAsk:
		c.child.Send(refuse("This needs the owner's approval, because " + reason + ". Run it with the Bash tool."))
	case claude.Pass:
		c.letCallGoOn(use.Call, false, claude.ScreenInline{RequestID: e.RequestID}, refuse(refusedAsStopped))
	}
}

// showed says whether a skill's card had a command.
func (use *toolUse) showed(command string) bool {
	return slices.ContainsFunc(use.Call.Commands, func(written string) bool { return claude.IsWrittenAs(command, written) })
}

// screenSkill refuses a skill that would attach a file which may not be read, and otherwise
// returns the commands that it will run. The owner's skills only have deny rules to obey. A
// project's may attach no more than Claude could read unasked.
func (c *conversation) screenSkill(call claude.SkillCall) (commands []string, err error) {
	caller := c.caller()
	if c.child.audience == store.Group { // It has only the built-in skills, so only the arguments count.
		call.Name = ""
	}
	if err := c.child.Ask(context.Background(), &call); err != nil {
		return nil, err
	}
	skill, err := claude.ReadSkill(caller.Folder, c.ChildEnv, call)
	if err != nil {
		return nil, err
	}
	for i, path := range slices.Concat(skill.ProjectFiles, skill.OwnersFiles) {
		input, _ := json.Marshal(map[string]string{"file_path": path}) // Strings always encode.
		screening, _, err := c.all.tools.gate.Screen(c.requestFor(claude.Call{Tool: "Read", Input: input}, caller.Folder), nil)
		switch isProjects := i < len(skill.ProjectFiles); {
		case err != nil:
			return nil, err
		case screening == claude.Forbid:
			return nil, fmt.Errorf("the skill was not loaded: it attaches %s, which a deny rule covers", path)
		case isProjects && (screening == claude.ForceAsk || !disk.IsWithin(disk.RealPath(caller.Folder), disk.RealPath(path))):
			return nil, fmt.Errorf("the skill was not loaded: it attaches %s, and a project's skill may attach only that project's ordinary files", path)
		}
	}
	return skill.Commands, nil
}
