package conduit

import (
	"strings"

	"conduit/conduit/claude"
	"conduit/conduit/md"
)

// ToolOutput is a tool's result as plain lines, with its secrets blanked. Claude Code shortens a
// long one, and knows no secrets, so any part of one that lies at such a cut is left off too.
func ToolOutput(renderer *md.Renderer, output string) string {
	pieces := claude.SplitAtCuts(renderer.Redact(output))
	for i, piece := range pieces {
		// An output that has lost its middle may have lost its end too, with no mark.
		pieces[i] = renderer.Terminal(piece, md.Cut{Start: i > 0, End: len(pieces) > 1})
	}
	return strings.TrimRight(strings.Join(pieces, "\n…\n"), "\n")
}
