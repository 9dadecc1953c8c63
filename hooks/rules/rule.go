package rules

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"conduit/conduit/lazy"
	"conduit/hooks/rules/shell"
)

// maxRuleBytes is the longest rule that Parse accepts.
const maxRuleBytes = 8192

// Rule names a tool, and optionally which of its calls. Rules are comparable,
// and equal when they are written the same. The zero Rule matches nothing.
type Rule struct {
	tool    string
	spec    string // canonical; empty for every call of the tool
	command commandPattern
	path    pathPattern
}

// String returns the rule in its canonical form, which Parse accepts.
func (r Rule) String() string {
	if r.spec == "" {
		return r.tool
	}
	return r.tool + "(" + r.spec + ")"
}

const (
	readTools  = "Read Grep Glob"
	editTools  = "Edit Write MultiEdit NotebookEdit"
	otherTools = "Bash Network WebFetch WebSearch Agent Skill Monitor PowerShell Workflow Artifact TodoWrite ToolSearch " +
		"AskUserQuestion EnterPlanMode ExitPlanMode EnterWorktree ExitWorktree RemoteTrigger PushNotification " +
		"TaskCreate TaskGet TaskList TaskUpdate TaskStop CronCreate CronDelete CronList ScheduleWakeup"
)

var (
	ruleForm = lazy.Regexp(`(?s)^([\w*.-]+)\s*(?:\((.*)\))?$`)
	toolName = lazy.Regexp(`^[A-Z][A-Za-z0-9]*$`)
	mcpName  = lazy.Regexp(`^(?i:mcp)__[A-Za-z0-9*]([\w*.-]*[A-Za-z0-9*])?$`)
)

// Parse reads a rule in Claude Code's syntax, such as "Bash(git *)".
func Parse(text string) (Rule, error) {
	if len(text) > maxRuleBytes {
		return Rule{}, fmt.Errorf("a rule can be at most %d bytes long, such as Bash(git status *)", maxRuleBytes)
	}
	r, example, err := parse(strings.TrimSpace(text))
	if err != nil {
		return Rule{}, fmt.Errorf("%q is not a rule: %w. Write it like %s", strings.TrimSpace(text), err, example)
	}
	return r, nil
}

func parse(text string) (r Rule, example string, err error) {
	example = "Bash(git status *), Edit(src/**), WebFetch(domain:example.com) or mcp__server"
	form := ruleForm().FindStringSubmatch(text)
	if form == nil {
		return r, example, errors.New("a rule is a tool's name, with an optional pattern in parentheses")
	}
	if r.tool, err = canonicalTool(form[1]); err != nil {
		return r, example, err
	}
	spec := strings.TrimSpace(form[2])
	if spec == "" && strings.HasSuffix(text, ")") {
		return r, example, errors.New("its parentheses are empty")
	}
	switch {
	case r.tool == "Bash":
		if spec == "" {
			spec = "*"
		}
		example = "Bash(git status *)"
		r.command, r.spec, err = parseCommand(spec)
	case spec == "":
	case shell.Among(r.tool, readTools), shell.Among(r.tool, editTools):
		example = r.tool + "(src/**) or " + r.tool + "(*.py)"
		r.path, r.spec, err = parsePath(spec)
	case spec == "*":
	case r.tool == "WebFetch":
		example = "WebFetch(domain:example.com)"
		r.spec, err = parseSite(spec)
	case r.tool == networkTool:
		example = "Network(example.com) or Network(pypi.org, *.example.com)"
		r.spec, err = parseHosts(spec)
	case nameField(r.tool) != "":
		r.spec = spec
	default:
		example, err = r.tool, errors.New("this tool takes no pattern")
	}
	return r, example, err
}

func canonicalTool(name string) (string, error) {
	if mcpName().MatchString(name) {
		rest := name[len("mcp__"):]
		if server, tool, _ := strings.Cut(rest, "__"); tool == "*" && mcpName().MatchString("mcp__"+server) {
			rest = server
		}
		return "mcp__" + rest, nil
	}
	if strings.EqualFold(name, "Task") { // Agent's earlier name
		return "Agent", nil
	}
	for known := range strings.FieldsSeq(readTools + " " + editTools + " " + otherTools) {
		if strings.EqualFold(name, known) {
			return known, nil
		}
	}
	// Claude Code gains tools, so any name in their style is accepted.
	if !toolName().MatchString(name) {
		return "", fmt.Errorf("%s is not the name of a tool", name)
	}
	return name, nil
}

// nameField is the input field that a pattern for the tool is compared with.
func nameField(tool string) string {
	switch tool {
	case "Agent":
		return "subagent_type"
	case "Skill":
		return "skill"
	}
	return ""
}

// names reports whether the rule is for the tool, or for its MCP server.
func (r Rule) names(tool string) bool {
	if !strings.HasPrefix(r.tool, "mcp__") || !strings.HasPrefix(tool, "mcp__") {
		return r.tool != "" && strings.EqualFold(r.tool, tool)
	}
	if !strings.Contains(r.tool[len("mcp__"):], "__") {
		tool = mcpServer(tool)
	}
	if !strings.Contains(r.tool, "*") {
		return strings.EqualFold(r.tool, tool)
	}
	return doublestar.MatchUnvalidated(strings.ToLower(r.tool), strings.ToLower(tool))
}

// mcpServer turns mcp__server__tool into mcp__server.
func mcpServer(tool string) string {
	server, _, _ := strings.Cut(strings.TrimPrefix(tool, "mcp__"), "__")
	return "mcp__" + server
}
