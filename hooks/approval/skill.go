package approval

import (
	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/store"
)

// describeSkill shows the commands that loading a skill will run.
func describeSkill(call store.ToolCall) (s callDetails) {
	if call.Tool != claude.SkillTool {
		return nil
	}
	label := "Loading it runs"
	for _, command := range call.Commands {
		s = append(s, conduit.Detail{Label: label, Language: "bash", Text: command})
		label = ""
	}
	return s
}
