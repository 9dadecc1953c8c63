package tui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"

	"conduit/channels/websocket/protocol"
	"conduit/conduit/md"
)

// kindTool is the kind of an item that the client makes of a tool call in a status.
const kindTool = "tool"

// item is one message of the transcript, as it now stands.
type item struct {
	protocol.Out
	tool    protocol.Tool
	draft   *markdown // set while it is streamed text that no entry has replaced
	past    bool      // its turn has ended
	removed bool
	asked   bool // it has had buttons

	changedAt time.Time // when it arrived, was edited or was pressed

	width int // that body was laid out for; zero once the item has changed
	body  []string
}

// choice is something that a key can do with an item.
type choice struct {
	protocol.Action
	saves bool
}

func (it *item) choices() (all []choice) {
	if it.removed {
		return nil
	}
	for _, a := range it.Actions {
		all = append(all, choice{Action: a})
	}
	if it.File != nil && it.Kind != protocol.KindCard {
		all = append(all, choice{Action: protocol.Action{Label: "Save"}, saves: true})
	}
	return all
}

// waits says whether the item is a card that can still be answered.
func (it *item) waits() bool { return it.Kind == protocol.KindCard && len(it.choices()) > 0 }

// approves says whether the item is a waiting card that takes a yes or a no.
func (it *item) approves() bool { return it.waits() && strings.HasPrefix(it.Actions[0].Label, "✅") }

// lines start with the gap above the item. selected is a choice, or -1.
func (it *item) lines(width int, focused bool, selected int) []string {
	if it.removed {
		return nil
	}
	if it.Kind == kindTool {
		return append([]string{fit(it.toolLine(), width)}, it.outputLines(width)...)
	}
	first, rest := it.margin(focused)
	if room := width - 2; it.width != room {
		it.width, it.body = room, it.layOut(room)
	}
	lines := append([]string{""}, hang(first, rest, it.body)...)
	if buttons := buttonLines(it.choices(), it.width, focused, selected); len(buttons) > 0 {
		lines = append(append(lines, rest), hang(rest, rest, buttons)...)
	}
	return lines
}

// margin is two cells that no message can draw for itself, so none can pass for a card.
func (it *item) margin(focused bool) (first, rest string) {
	switch it.Kind {
	case protocol.KindCard:
		bar := faint.on("│ ")
		if it.waits() {
			bar = yellow.on("┃ ")
		}
		if focused {
			bar = cyan.on("█ ")
		}
		return bar, bar
	case protocol.KindOwn:
		return cyan.on("> "), "  "
	case protocol.KindFailure:
		return red.on("! "), "  "
	case protocol.KindAnswer, protocol.KindRemark:
		return "● ", "  "
	}
	return faint.on("· "), "  "
}

func (it *item) layOut(width int) []string {
	if it.Kind == protocol.KindOwn {
		return ownLines(it.Text, width, bold)
	}
	lines := cmp.Or(it.draft, new(markdown)).lines(it.Text, width)
	if f := it.File; f != nil {
		lines = append(lines, wrap(fmt.Sprintf("📎 %s (%s)", oneLine(f.Name), humanize.Bytes(uint64(f.Size))), width)...)
		if len(f.Data) > 0 {
			lines = append(lines, codeLines(displayable(string(f.Data)), "", width)...)
		}
	}
	for _, a := range it.Actions {
		if a.URL != "" {
			lines = append(lines, blue.onEach(strings.Split(ansi.Hardwrap(oneLine(a.URL), width, true), "\n"))...)
		}
	}
	return lines
}

// ownLines shows no more than the start of a long paste.
func ownLines(text string, width int, s style) []string {
	const most = 12
	lines := wrap(displayable(md.Head(strings.TrimSpace(text), (most+1)*width).Unredacted()), width)
	if len(lines) > most {
		lines = append(lines[:most], "…")
	}
	return s.onEach(lines)
}

func buttonLines(choices []choice, width int, focused bool, selected int) (lines []string) {
	const gap = "  "
	for i, c := range choices {
		label, s := oneLine(c.Label), plain
		if c.URL != "" {
			label += " (copy the link)"
		}
		if focused && i < 9 {
			// A question's options come numbered.
			label, s = fmt.Sprint(i+1, ": ", strings.TrimPrefix(label, fmt.Sprint(i+1, ". "))), bold
		}
		if focused && i == selected {
			s = reversed
		}
		pieces := s.onEach(wrap("["+label+"]", width))
		if last := len(lines) - 1; last >= 0 && len(pieces) == 1 && ansi.StringWidth(lines[last]+gap+pieces[0]) <= width {
			lines[last] += gap + pieces[0]
		} else {
			lines = append(lines, pieces...)
		}
	}
	return lines
}

func (it *item) toolLine() string {
	t, mark := it.tool, yellow.on("▸")
	switch {
	case t.Failed:
		mark = red.on("✗")
	case t.Ended:
		mark = green.on("✓")
	case it.past: // stopped, or the answer overtook the status that had its outcome
		mark = faint.on("·")
	}
	if t.Subagent {
		mark += " ↳"
	}
	return "  " + mark + " " + oneLine(t.Tool) + " " + faint.on(oneLine(t.Subject))
}

// outputLines are what a command has printed last, for as long as it runs.
func (it *item) outputLines(width int) (lines []string) {
	if it.tool.Output == "" || it.tool.Ended || it.past {
		return nil
	}
	for line := range strings.SplitSeq(displayable(it.tool.Output), "\n") {
		lines = append(lines, faint.on(fit("    │ "+line, width)))
	}
	return lines
}
