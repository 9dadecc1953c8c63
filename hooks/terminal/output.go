package terminal

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/hooks/approval"
)

// This file carries a tool's output from the hook to the daemon. The hook knows no secrets, so its
// cut may fall inside one, and the daemon cannot recognise what is left. It drops that edge instead.

const (
	// sentOutput is how many characters the hook sends. A card shows fewer, but colours are yet to be taken out.
	sentOutput = 4 * approval.ResultLength
	// cutMargin is how many characters after a cut are never shown. It is far longer than a token or a password.
	cutMargin = 1000
)

// toolOutput is a tool's response as text.
func toolOutput(response json.RawMessage) string {
	var text string
	var shell struct{ Stdout, Stderr *string }
	switch {
	case json.Unmarshal(response, &text) == nil:
		return text
	case json.Unmarshal(response, &shell) == nil && shell.Stdout != nil && shell.Stderr != nil:
		return strings.TrimSpace(*shell.Stdout + "\n" + *shell.Stderr)
	}
	return string(response)
}

// cutOutput is the end of a tool's output, as the hook sends it.
func cutOutput(output string) string { return md.Tail(output, sentOutput).Unredacted() }

// dropCutEdge leaves out what follows the hook's cut, if there was one.
func dropCutEdge(renderer *md.Renderer, output string) string {
	if utf8.RuneCountInString(output) <= sentOutput { // The ellipsis makes an output that was cut one longer.
		return output
	}
	// The margin is counted in what a card could show. Blanking comes first, since this is a cut too.
	shown := renderer.Plain(md.Text(ansi.Strip(renderer.Redact(output))))
	shown = renderer.Plain(md.Tail(shown, max(0, utf8.RuneCountInString(shown)-cutMargin)))
	if !strings.Contains(strings.TrimSpace(shown), "\n") { // One long line, such as JSON, is no diff.
		return shown
	}
	return conduit.OutputPiece(renderer, shown, md.Cut{Start: true})
}
