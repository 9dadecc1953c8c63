package claude

import (
	"encoding/json"
	"strings"
)

// These calls are to no tool that the model has.
const (
	// HostTool asks whether a command in the sandbox may reach a host.
	HostTool = "SandboxNetworkAccess"
	// InlineTool is Conduit's name for a command in a skill's text.
	InlineTool = "SkillCommand"
)

// ToolSearch is the tool with which Claude loads the descriptions of other tools.
const ToolSearch = "ToolSearch"

// RunsCommand is true of the tools whose input is a shell command.
func RunsCommand(tool string) bool { return tool == "Bash" || tool == "Monitor" || tool == InlineTool }

// ToolName is a tool's name for people: mcp__github__list_issues becomes "github: list_issues".
func ToolName(tool string) string {
	if tool == HostTool {
		return "Network"
	}
	if tool == ElicitationTool {
		return "MCP question"
	}
	if rest, ok := strings.CutPrefix(tool, "mcp__"); ok {
		return strings.Replace(rest, "__", ": ", 1)
	}
	return tool
}

// Subject is what a tool call is about: its command, file, address or query.
func Subject(input json.RawMessage) string {
	subject, _ := SubjectOf(input)
	return subject
}

// SubjectOf is Subject, and also says whether that is a path.
func SubjectOf(input json.RawMessage) (subject string, isPath bool) {
	var fields map[string]any
	_ = json.Unmarshal(input, &fields) // anything else has no subject
	for _, key := range []string{"command", "file_path", "notebook_path", "url", "host", "query", "pattern", "skill", "description", "path", "name"} {
		if text, ok := fields[key].(string); ok && text != "" {
			return text, strings.HasSuffix(key, "path")
		}
	}
	return "", false
}
