package claude

import (
	"conduit/conduit/lazy"
)

// This file reads the words that Claude Code puts around a tool's output.

var (
	exitLine       = lazy.Regexp(`^Exit code (\d{1,3})(\n|$)`)
	backgroundExit = lazy.Regexp(`(?s)^Background command .*exit code (\d{1,3})\)?$`)
	exitMark       = lazy.Regexp(`\s*\[exited with code \d{1,3}\]\s*$`)
	cutMark        = lazy.Regexp(`\n\n?\.\.\.( \[\d+ (characters|lines) truncated\] \.\.\.\n?\n?|\n</persisted-output>)`)
)

// CutExitCode takes the exit code off the output of a command that failed. The code is empty if there is none.
func CutExitCode(output string) (code, rest string) {
	line := exitLine().FindStringSubmatch(output)
	if line == nil {
		return "", output
	}
	return line[1], output[len(line[0]):]
}

func backgroundExitCode(summary string) string {
	if found := backgroundExit().FindStringSubmatch(summary); found != nil {
		return found[1]
	}
	return ""
}

// TrimExitMark takes off the line with which Claude Code ends a background command's output file.
func TrimExitMark(output string) string { return exitMark().ReplaceAllString(output, "") }

// SplitAtCuts divides a tool's output at the places where Claude Code has left some of it out.
func SplitAtCuts(output string) []string { return cutMark().Split(output, -1) }
