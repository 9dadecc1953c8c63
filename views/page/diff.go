package page

import (
	"cmp"
	"fmt"
	"html"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"conduit/conduit/md"
	"conduit/views/patch"
)

// Files start folded past these numbers of lines, which keeps a large diff quick on a phone.
const (
	openFile = 400
	openDiff = 1500
)

// diffFile is one file of a diff, whether that is a review or a block in a reply.
type diffFile struct {
	patch.File
	id      string // of its element, if anything links to it
	badges  []string
	isOpen  bool
	isExact bool      // whether a copy of its lines is a patch
	colours [][]token // for each line, without its sign and its carriage return; nil where there was no time
}

func newDiffFile(file patch.File) *diffFile {
	f := &diffFile{File: file, isExact: true, colours: make([][]token, len(file.Lines))}
	if file.State != "" {
		f.badges = []string{file.State}
	}
	return f
}

func (b *body) diffBlock(diff string) string {
	var out strings.Builder
	room := openDiff
	for _, file := range patch.Parse(diff) {
		f := newDiffFile(file)
		f.openWithin(&room)
		f.colourHunks(b.colourer)
		f.write(&out, func() { f.writeLines(&out, false) })
	}
	return out.String()
}

// openWithin unfolds a file if it is short, and takes its lines from the room that is left.
func (f *diffFile) openWithin(room *int) {
	if lines := f.shownLines(); lines <= min(openFile, *room) {
		f.isOpen = true
		*room -= lines
	}
}

func (f *diffFile) shownLines() (count int) {
	for _, line := range f.Lines {
		if line.Kind != patch.Skipped && line.Kind != patch.Header {
			count++
		}
	}
	return count
}

// colourHunks colours each side of each hunk by itself, which is quick, but wrong where a hunk
// begins inside a comment or a string.
func (f *diffFile) colourHunks(c *colourer) {
	for from := 0; from < len(f.Lines); {
		to := from + 1
		for to < len(f.Lines) && f.Lines[to].Kind != patch.Hunk {
			to++
		}
		if slices.ContainsFunc(f.Lines[from:to], func(l patch.Line) bool { return l.Kind == patch.Removed }) {
			f.colour(c, from, to, patch.Context, patch.Removed)
		}
		f.colour(c, from, to, patch.Context, patch.Added)
		from = to
	}
}

// colourWhole colours the new file from its top, if its skipped lines are known.
func (f *diffFile) colourWhole(c *colourer) {
	if slices.ContainsFunc(f.Lines, isSkipped) {
		f.colour(c, 0, len(f.Lines), patch.Context, patch.Added, patch.Skipped)
	}
}

func isSkipped(l patch.Line) bool { return l.Kind == patch.Skipped }

// colour colours the lines of some kinds as one piece of code.
func (f *diffFile) colour(c *colourer, from, to int, kinds ...patch.Kind) {
	var indexes []int
	var texts []string
	for i := from; i < to; i++ {
		if slices.Contains(kinds, f.Lines[i].Kind) {
			_, code, _ := splitLine(f.Lines[i])
			indexes, texts = append(indexes, i), append(texts, code)
		}
	}
	if len(texts) == 0 || f.Name == "" {
		return
	}
	language := strings.ToLower(cmp.Or(strings.TrimPrefix(path.Ext(f.Name), "."), path.Base(f.Name)))
	for i, tokens := range c.lines(language, texts) {
		f.colours[indexes[i]] = tokens
	}
}

// splitLine takes off a line's sign, which a model may leave out of an unchanged one, and its carriage return.
func splitLine(l patch.Line) (sign, code string, hasReturn bool) {
	code, hasReturn = strings.CutSuffix(l.Text, "\r")
	if l.Kind == patch.Added || l.Kind == patch.Removed || strings.HasPrefix(code, " ") {
		return code[:1], code[1:], hasReturn
	}
	return "", code, hasReturn
}

// write writes the file's frame, around what inside writes.
func (f *diffFile) write(out *strings.Builder, inside func()) {
	out.WriteString(`<details class="diff"`)
	if f.id != "" {
		out.WriteString(` id="` + f.id + `"`)
	}
	if !f.isExact {
		out.WriteString(" data-inexact")
	}
	if f.isOpen {
		out.WriteString(" open")
	}
	out.WriteString(`><summary><span class="title">` + f.name())
	for _, badge := range f.badges {
		out.WriteString(` <span class="badge">` + badge + "</span>")
	}
	out.WriteString("</span>" + f.counts() + "</summary>")
	inside()
	out.WriteString("</details>\n")
}

func (f *diffFile) name() string {
	folder, name := path.Split(cmp.Or(f.Name, "diff"))
	return `<span class="name"><span class="folder">` + oneLine(folder) + "</span><wbr>" + oneLine(name) + "</span>"
}

// oneLine is the markup for outside text that must not pass for more lines, or for other text.
func oneLine(text string) string {
	return html.EscapeString(strings.ReplaceAll(md.Visible(text), "\n", "⏎"))
}

func (f *diffFile) counts() (markup string) {
	if f.Added > 0 {
		markup += fmt.Sprintf(`<span class="plus">+%d</span>`, f.Added)
	}
	if f.Removed > 0 {
		markup += fmt.Sprintf(`<span class="minus">−%d</span>`, f.Removed)
	}
	return markup
}

// writeLines keeps every character, the hidden headers too, so that a copy is still a patch.
// Skipped lines, if wanted, go in gaps that open even where no script runs.
func (f *diffFile) writeLines(out *strings.Builder, withSkipped bool) {
	partners, marksReturns := pair(f.Lines), !f.hasOnlyCRLF()
	out.WriteString(`<div class="lines">`)
	for i := 0; i < len(f.Lines); i++ {
		line := f.Lines[i]
		switch {
		case line.Kind == patch.Skipped && withSkipped:
			i = f.writeGap(out, i) - 1
		case line.Kind == patch.Skipped:
		case line.Kind == patch.Header, line.Kind == patch.Hunk && withSkipped && i > 0 && isSkipped(f.Lines[i-1]), startsFile(line):
			out.WriteString(`<p class="head">` + exactly(line.Text) + "\n</p>")
		case line.Kind == patch.Hunk:
			out.WriteString(`<p class="hunk">` + exactly(line.Text) + "\n</p>")
		case line.Kind == patch.Note:
			out.WriteString(`<p class="note">` + exactly(line.Text) + "\n</p>")
		default:
			f.writeLine(out, i, partners[i], marksReturns)
		}
	}
	out.WriteString("</div>")
}

// startsFile holds for the header of a hunk at the very top, which tells the reader nothing.
func startsFile(l patch.Line) bool {
	return l.Kind == patch.Hunk && slices.ContainsFunc([]string{"@@ -0,0 ", "@@ -1,", "@@ -1 "}, func(start string) bool { return strings.HasPrefix(l.Text, start) })
}

// hasOnlyCRLF says whether all lines that the diff shows end so.
func (f *diffFile) hasOnlyCRLF() (found bool) {
	for _, line := range f.Lines {
		switch {
		case line.Kind != patch.Context && line.Kind != patch.Added && line.Kind != patch.Removed:
		case !strings.HasSuffix(line.Text, "\r"):
			return false
		default:
			found = true
		}
	}
	return found
}

// writeGap writes the run of skipped lines that begins at an index, and returns the index after it.
func (f *diffFile) writeGap(out *strings.Builder, from int) (to int) {
	for to = from; to < len(f.Lines) && isSkipped(f.Lines[to]); {
		to++
	}
	section := "" // the function that the next hunk is in, as git guesses it
	if to < len(f.Lines) {
		_, section, _ = strings.Cut(f.Lines[to].Text, " @@ ")
	}
	fmt.Fprintf(out, `<details class="gap"><summary><span class="count">%s</span><span class="section">%s</span></summary>`, md.Count(to-from, "line"), oneLine(section))
	for i := from; i < to; i++ {
		f.writeLine(out, i, "", false)
	}
	out.WriteString("</details>")
	return to
}

func (f *diffFile) writeLine(out *strings.Builder, i int, partner string, marksReturns bool) {
	line := f.Lines[i]
	sign, code, hasReturn := splitLine(line)
	out.WriteString(`<p class="` + [...]string{patch.Context: "same", patch.Added: "add", patch.Removed: "del", patch.Skipped: "skip"}[line.Kind])
	if hasReturn && marksReturns {
		out.WriteString(" cr")
	}
	if step := hangingIndent(code); step > 0 {
		fmt.Fprintf(out, " i%d", step)
	}
	if line.Number > 0 {
		fmt.Fprintf(out, `" data-n="%d`, line.Number)
	}
	out.WriteString(`"><i>` + sign + "</i>")
	tokens := f.colours[i]
	if tokens == nil {
		tokens = []token{{text: code}}
	}
	from, to := changed(sign+code, strings.TrimSuffix(partner, "\r"))
	if from < to {
		before, rest := splitTokens(tokens, from-len(sign))
		marked, after := splitTokens(rest, to-from)
		writeTokens(out, before)
		out.WriteString("<mark>")
		writeTokens(out, marked)
		out.WriteString("</mark>")
		tokens = after
	}
	writeTokens(out, tokens)
	if hasReturn {
		out.WriteString(`<b hidden>&#13;</b>`)
	}
	out.WriteString("\n</p>")
}

// hangingIndent is how far in a long line goes on when it wraps, in the steps of page.css, which are two columns each.
func hangingIndent(code string) int {
	const wrapsAfter, mostSteps = 30, 7
	indent := code[:len(code)-len(strings.TrimLeft(code, " \t"))]
	columns := len(indent) + strings.Count(indent, "\t")
	if len(code)-len(indent)+columns <= wrapsAfter {
		return 0
	}
	return min(columns/2+1, mostSteps)
}

// splitTokens divides tokens after so many bytes.
func splitTokens(tokens []token, at int) (before, after []token) {
	for i, t := range tokens {
		if at < len(t.text) {
			return append(slices.Clone(tokens[:i]), token{t.text[:at], t.class}), append([]token{{t.text[at:], t.class}}, tokens[i+1:]...)
		}
		at -= len(t.text)
	}
	return tokens, nil
}

func writeTokens(out *strings.Builder, tokens []token) {
	for _, t := range tokens {
		writeColoured(out, t.class, exactly(t.text))
	}
}

// exactly is the markup for a piece of a line. A character that would not show, or that would
// reorder the text, is spelt out for the reader and kept for a copy.
func exactly(text string) string {
	if utf8.ValidString(text) && md.Visible(text) == text {
		return html.EscapeString(text)
	}
	var out strings.Builder
	for _, r := range text {
		character := string(r)
		switch name := md.Visible(character); {
		case name == character:
			out.WriteString(html.EscapeString(character))
		case r == '\r': // HTML would make a line feed of it.
			out.WriteString(`<u data-name="␍"><b hidden>&#13;</b></u>`)
		default:
			out.WriteString(`<u data-name="` + name + `"><b hidden>` + character + "</b></u>")
		}
	}
	return out.String()
}
