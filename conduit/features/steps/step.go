package steps

import (
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// step is a stored step with its place in its list, from 1.
type step struct {
	store.Step
	number int
}

// room is how many characters of a step are shown.
type room struct{ input, output int }

// wholeStep allows for hidden characters, which take more room once they are spelt out.
var wholeStep = room{input: 2 * keptInput, output: 2 * keptOutput}

func (r room) half() room { return room{input: r.input / 2, output: r.output / 2} }

// roomInMessage is as much of the step as makes one message, which can then be replaced by another.
func (s step) roomInMessage(renderer *md.Renderer) room {
	const longest = 3900 // Telegram takes 4,096 UTF-16 units.
	r := room{input: 800, output: 2400}
	for r.input > 0 && len(utf16.Encode([]rune(md.Visible(renderer.Plain(s.doc(renderer, r)))))) > longest {
		r = r.half()
	}
	return r
}

// total is how many characters the inputs and outputs of steps take up.
func (r room) total(steps []step) (n int) {
	for _, s := range steps {
		n += min(utf8.RuneCountInString(s.Input), r.input) + min(utf8.RuneCountInString(s.Output), r.output)
	}
	return n
}

func (s step) fits(r room) bool {
	return utf8.RuneCountInString(md.Visible(s.Input)) <= r.input && utf8.RuneCountInString(md.Visible(s.Output)) <= r.output
}

func (s step) isUnfinished() bool {
	return s.State == store.StepRunning || s.State == store.StepBackground
}

func (s step) wentWrong() bool { return !s.isUnfinished() && s.State != store.StepSucceeded }

// mark is the same as in the status.
func (s step) mark() string {
	mark := "✓"
	switch {
	case s.isUnfinished():
		mark = "▸"
	case s.wentWrong():
		mark = "✗"
	}
	if s.Subagent {
		mark += " ↳"
	}
	return mark
}

// outcome is empty for a success that has no exit code.
func (s step) outcome() md.Doc {
	switch {
	case s.State == store.StepRunning: // It may also be waiting for its card.
		return md.Format("not finished")
	case s.State == store.StepBackground:
		return md.Format("in the background")
	case s.State == store.StepCutOff:
		return md.Format("cut off")
	case s.State == store.StepDenied:
		return md.Format("denied")
	case s.ExitCode != "":
		return md.Format("exit %s", s.ExitCode)
	case s.State == store.StepFailed:
		return md.Format("failed")
	}
	return md.Doc{}
}

// line is the step in a list. A command has the last line of its output under it.
func (s step) line() md.Doc {
	const width = 60
	var subject md.Doc
	switch {
	case s.IsPath:
		subject = md.Code(md.Tail(md.Visible(s.Subject), width))
	case s.Subject != "":
		subject = md.Code(md.Line(md.Visible(s.Subject), width))
	}
	line := md.Join(" · ", md.Join(" ", md.Format("%s %s", s.mark(), md.Bold(fmt.Sprint(s.number))), md.Line(md.Visible(s.Tool), 40), subject), s.outcome())
	last := strings.TrimSpace(s.Output[strings.LastIndexByte(s.Output, '\n')+1:])
	if s.Tool != "Bash" || s.State == store.StepDenied || last == "" {
		return line
	}
	return md.Lines(line, md.Format("└ %s", md.Code(md.Line(md.Visible(last), width))))
}

// doc is the step with its input and output. Both are in code blocks, where no tag makes a form.
func (s step) doc(renderer *md.Renderer, r room) md.Doc {
	// Hidden characters are spelt out before the cut, as that makes the text longer.
	block := func(language, text string, limit int) md.Doc {
		if text == "" {
			return md.Doc{}
		}
		return md.Block(language, bothEnds(renderer, md.Visible(text), limit))
	}
	heading := md.Join(" · ", md.Format("%s %s", s.mark(), md.Bold(md.Format("Step %d", s.number))), md.Text(md.Visible(s.Tool)), s.outcome())
	if s.Subject != "" {
		heading = md.Lines(heading, md.Code(s.Subject))
	}
	var note md.Doc
	switch {
	case s.Withheld != "" && s.Input != "":
		note = md.Format("🔒 Its output is not kept, because %s.", s.Withheld)
	case s.Withheld != "":
		note = md.Format("🔒 Its input and output are not kept, because %s.", s.Withheld)
	case s.State == store.StepCutOff:
		note = md.Format("It was stopped before it had a result, and may have done some or all of its work.")
	case !s.isUnfinished() && s.Input == "" && s.Output == "":
		note = md.Format("No output.")
	}
	return md.Paragraphs(heading, block(s.Language, s.Input, r.input), block("", s.Output, r.output), note)
}
