package claude

import (
	"encoding/json"
	"strings"
)

// ToolName is a tool's name for people: mcp__github__list_issues becomes "github: list_issues".
func ToolName(tool string) string {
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
	for _, key := range []string{"command", "file_path", "notebook_path", "url", "query", "pattern", "skill", "description", "path", "name"} {
		if text, ok := fields[key].(string); ok && text != "" {
			return text, strings.HasSuffix(key, "path")
		}
	}
	return "", false
}
