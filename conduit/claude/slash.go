package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
)

// SlashCommand is something that a leading slash runs: a skill, a custom command or a server's prompt.
type SlashCommand struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Arguments   string `json:"argumentHint"`
	IsBuiltIn   bool   `json:"builtin"`
}

// Skills lists those that the owner can run, their own first.
type Skills struct {
	Rescan bool // have the child look for new ones, even if it has been asked before
	List   []SlashCommand
}

func (s *Skills) ask(ctx context.Context, c *Child) error {
	if s.Rescan || c.modelSkills.Load() == nil {
		var answer struct {
			Skills []SlashCommand `json:"skills"`
		}
		if err := c.call(ctx, object{"subtype": "reload_skills"}, &answer); err != nil {
			return err
		}
		c.modelSkills.Store(&answer.Skills)
	}
	var own, builtIn []SlashCommand
	for _, command := range *cmp.Or(c.commands.Load(), new([]SlashCommand)) {
		switch {
		case !command.IsBuiltIn:
			own = append(own, command)
		case command.Name == "loop": // It needs the scheduling tools, which no child has.
		// The other commands of Claude Code's, such as /color, are no skills.
		case slices.ContainsFunc(*c.modelSkills.Load(), func(skill SlashCommand) bool { return skill.Name == command.Name }):
			builtIn = append(builtIn, command)
		}
	}
	s.List = append(own, builtIn...)
	return nil
}

// noteCommands keeps the list of commands from a message that has one. A child gives it on
// starting, and again whenever it changes.
func (c *Child) noteCommands(message json.RawMessage) {
	var list struct {
		Commands []SlashCommand `json:"commands"`
	}
	if json.Unmarshal(message, &list) == nil && list.Commands != nil {
		c.commands.Store(&list.Commands)
		c.firstCommands.CompareAndSwap(nil, &list.Commands)
	}
}
