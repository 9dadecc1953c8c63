package conduit

import (
	"slices"
	"strings"

	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/md"
)

// ToolOutput is a tool's result as plain lines, with its secrets blanked. Claude Code shortens a
// long one, and knows no secrets, so any part of one that lies at such a cut is left off too.
func ToolOutput(renderer *md.Renderer, output string) string {
	pieces := claude.SplitAtCuts(renderer.Redact(output))
	for i, piece := range pieces {
		// An output that has lost its middle may have lost its end too, with no mark.
		pieces[i] = OutputPiece(renderer, piece, md.Cut{Start: i > 0, End: len(pieces) > 1})
	}
	return strings.TrimRight(strings.Join(pieces, "\n…\n"), "\n")
}

// OutputPiece is a part of a tool's output as plain lines, with its secrets blanked. The gate knows
// a secret file's lines by the header above them. So where the start is cut off, the lines that may
// belong to a header before the cut are left out.
func OutputPiece(renderer *md.Renderer, output string, cut md.Cut) string {
	// A private key's header is left for the gate, which then withholds all of the output.
	if !cut.Start || disk.SecretReason("", []byte(output)) != "" {
		return renderer.Terminal(output, cut)
	}
	// The first line has lost the sign that would say whether it is a diff's.
	end := strings.IndexAny(output, "\r\n")
	if end < 0 {
		return ""
	}
	lines := strings.Split(renderer.Terminal(output[end+1:], cut), "\n")
	lines = lines[slices.IndexFunc(lines, endsPrivateKey)+1:]
	return strings.Join(lines[restOfDiff(lines):], "\n")
}

func endsPrivateKey(line string) bool {
	return strings.Contains(line, "-----END ") && strings.Contains(line, "PRIVATE KEY")
}

// restOfDiff counts the first lines that may be the end of a file's diff.
func restOfDiff(lines []string) int {
	const context = 3 // So many unchanged lines follow the last change.
	count, hasChange := 0, false
	for _, line := range lines {
		if line != "" && line[0] != ' ' {
			if !strings.ContainsAny(line[:1], `+-@\`) {
				break
			}
			hasChange = true
		}
		count++
	}
	if hasChange {
		return count
	}
	return min(count, context)
}
