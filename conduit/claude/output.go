package claude

import (
	"regexp"
	"sync"
)

// This file reads the words that Claude Code puts around a tool's output.

type outputPatterns struct{ exitLine, backgroundExit, exitMark, cut *regexp.Regexp }

// The patterns are compiled at first use, because the hook program starts around every tool call.
var outputSyntax = sync.OnceValue(func() outputPatterns {
	return outputPatterns{
		exitLine:       regexp.MustCompile(`^Exit code (\d{1,3})(\n|$)`),
		backgroundExit: regexp.MustCompile(`(?s)^Background command .*exit code (\d{1,3})\)?$`),
		exitMark:       regexp.MustCompile(`\s*\[exited with code \d{1,3}\]\s*$`),
		cut:            regexp.MustCompile(`\n\n?\.\.\.( \[\d+ (characters|lines) truncated\] \.\.\.\n?\n?|\n</persisted-output>)`),
	}
})

// CutExitCode takes the exit code off the output of a command that failed. The code is empty if there is none.
func CutExitCode(output string) (code, rest string) {
	line := outputSyntax().exitLine.FindStringSubmatch(output)
	if line == nil {
		return "", output
	}
	return line[1], output[len(line[0]):]
}

func backgroundExitCode(summary string) string {
	if found := outputSyntax().backgroundExit.FindStringSubmatch(summary); found != nil {
		return found[1]
	}
	return ""
}

// TrimExitMark takes off the line with which Claude Code ends a background command's output file.
func TrimExitMark(output string) string { return outputSyntax().exitMark.ReplaceAllString(output, "") }

// SplitAtCuts divides a tool's output at the places where Claude Code has left some of it out.
func SplitAtCuts(output string) []string { return outputSyntax().cut.Split(output, -1) }
