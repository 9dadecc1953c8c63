package steps

import (
	"cmp"
	"io"
	"strings"
	"unicode/utf8"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// This file decides what a step keeps of a call's input and output.

// In characters.
const (
	keptSubject = 200
	keptInput   = 4000
	keptOutput  = 8000
)

// subject is a call in one line. It has no later line of a command, which may be a file's content.
func (r *recorder) subject(call store.ToolCall) (subject string, isPath bool) {
	subject, isPath = claude.SubjectOf(call.Input)
	subject = r.Renderer.Redact(subject)
	if isPath {
		return r.Renderer.Plain(md.Tail(strings.TrimPrefix(subject, call.Folder+"/"), keptSubject)), true
	}
	first, _, hasMore := strings.Cut(strings.TrimSpace(subject), "\n")
	if hasMore {
		first += " …"
	}
	return r.Renderer.Plain(md.Head(first, keptSubject)), false
}

// keepInput adds what a card would show beyond the subject. It must run before the call does.
func (r *recorder) keepInput(c *call) {
	var lines []string
	language := ""
	for _, detail := range r.options.Describe(c.request) {
		isSubject := detail.Text == c.Subject || c.IsPath && detail.Text == claude.Subject(c.request.Call.Input)
		switch {
		case detail.Prose, isSubject:
			continue
		case detail.Label == "":
			lines = append(lines, detail.Text)
		case detail.Language == "":
			lines = append(lines, detail.Label+": "+detail.Text)
		default:
			lines = append(lines, detail.Label+":", detail.Text)
		}
		language = cmp.Or(language, detail.Language)
	}
	if input := strings.Join(lines, "\n"); r.mayKeep(c, input) {
		c.Language, c.Input = language, bothEnds(r.Renderer, input, keptInput)
	}
}

func (r *recorder) keepOutput(c *call, output string) {
	if r.mayKeep(c, output) {
		c.Output = bothEnds(r.Renderer, output, keptOutput)
	}
}

// keepRefusal withholds nothing: the call never ran, so the result can only say who refused, and why.
func (r *recorder) keepRefusal(c *call, result string) {
	result = strings.TrimPrefix(result, "PreToolUse:"+c.request.Call.Tool+" hook error: ")
	c.Withheld, c.Output = "", bothEnds(r.Renderer, conduit.ToolOutput(r.Renderer, result), keptOutput)
}

// mayKeep asks whether a call's text may be stored. Once the answer is no, it stays so.
func (r *recorder) mayKeep(c *call, text string) bool {
	if c.Withheld == "" {
		c.Withheld = r.options.ReasonToWithhold(c.request, text)
	}
	return c.Withheld == ""
}

// resultText is a call's result as plain lines, less what only the model needs to be told.
func (r *recorder) resultText(c *call, e claude.ToolEnded) string {
	tool := c.request.Call.Tool
	switch {
	case e.Failed:
		_, output := claude.CutExitCode(e.Output)
		return conduit.ToolOutput(r.Renderer, output)
	case tool == "Edit", tool == "Write", e.Output == "(Bash completed with no output)":
		return ""
	case tool == "Bash": // Another tool's result is not Claude Code's own, and could name any file.
		if output, found := readOutputFile(r.Renderer, e.OutputFile); found {
			return output
		}
	}
	return conduit.ToolOutput(r.Renderer, e.Output)
}

// readOutputFile reads the file in which Claude Code has put a command's output. Of a large one it reads
// both ends, and far more of them than is kept, so that a diff's header is seen with its lines.
func readOutputFile(renderer *md.Renderer, path string) (output string, found bool) {
	const eachEnd = 128 << 10
	file, err := disk.OpenUntrusted(path)
	if err != nil {
		return "", false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	read := func(from, length int64, cut md.Cut) string {
		data, _ := io.ReadAll(io.NewSectionReader(file, from, length)) // Whatever could be read is worth showing.
		return conduit.OutputPiece(renderer, claude.TrimExitMark(string(data)), cut)
	}
	if info.Size() <= 2*eachEnd {
		return read(0, info.Size(), md.Cut{}), true
	}
	return read(0, eachEnd, md.Cut{End: true}) + "\n…\n" + read(info.Size()-eachEnd, eachEnd, md.Cut{Start: true}), true
}

// bothEnds shortens text to about limit characters. Most go to its end, where a command says how it went.
func bothEnds(renderer *md.Renderer, text string, limit int) string {
	text = renderer.Redact(text)
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	head, tail := renderer.Plain(md.Head(text, limit/4)), renderer.Plain(md.Tail(text, limit-limit/4))
	// A cut moves to the end of a line if one is near.
	if i := strings.LastIndexByte(head, '\n'); i > len(head)/2 {
		head = head[:i]
	}
	if i := strings.IndexByte(tail, '\n'); i >= 0 && i < len(tail)/2 {
		tail = tail[i+1:]
	}
	return head + "\n[… the middle is left out …]\n" + tail
}
