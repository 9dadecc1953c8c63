package page

import (
	"cmp"
	"fmt"
	"html"
	"path"
	"strings"
	"unicode/utf8"

	"conduit/views/patch"
)

// Files start folded past these numbers of lines, which keeps a large diff quick on a phone.
const (
	openFile = 400
	openDiff = 1500
)

func renderDiff(diff string) string {
	var out strings.Builder
	shown := 0
	for _, file := range patch.Parse(diff) {
		open := ""
		if len(file.Lines) <= openFile && shown+len(file.Lines) <= openDiff {
			open, shown = " open", shown+len(file.Lines)
		}
		folder, name := path.Split(cmp.Or(file.Name, "diff"))
		fmt.Fprintf(&out, `<details class="diff"%s><summary><span class="name"><span class="folder">%s</span><wbr>%s</span>`,
			open, html.EscapeString(folder), html.EscapeString(name))
		if file.State != "" {
			fmt.Fprintf(&out, `<span class="badge">%s</span>`, file.State)
		}
		if file.Added > 0 {
			fmt.Fprintf(&out, `<span class="plus">+%d</span>`, file.Added)
		}
		if file.Removed > 0 {
			fmt.Fprintf(&out, `<span class="minus">−%d</span>`, file.Removed)
		}
		out.WriteString("</summary><pre>")
		writeLines(&out, file.Lines)
		out.WriteString("</pre></details>\n")
	}
	return out.String()
}

// writeLines keeps every character, the hidden headers too, so that a copy is still a patch.
func writeLines(out *strings.Builder, lines []patch.Line) {
	classes := [...]string{patch.Context: "same", patch.Added: "add", patch.Removed: "del", patch.Hunk: "hunk", patch.Header: "head", patch.Note: "note"}
	partners := pair(lines)
	for i, line := range lines {
		out.WriteString(`<span class="` + classes[line.Kind] + `"`)
		if line.Number > 0 {
			fmt.Fprintf(out, ` data-n="%d"`, line.Number)
		}
		out.WriteString(">")
		if from, to := changed(line.Text, partners[i]); from < to {
			out.WriteString(html.EscapeString(line.Text[:from]) + "<mark>" + html.EscapeString(line.Text[from:to]) + "</mark>")
			line.Text = line.Text[to:]
		}
		out.WriteString(html.EscapeString(line.Text) + "\n</span>")
	}
}

// pair gives each line its counterpart, where as many lines were added as were removed just before.
func pair(lines []patch.Line) []string {
	partners := make([]string, len(lines))
	run := func(from int, kind patch.Kind) (n int) {
		for from+n < len(lines) && lines[from+n].Kind == kind {
			n++
		}
		return n
	}
	for i := 0; i < len(lines); {
		removed := run(i, patch.Removed)
		if removed > 0 && run(i+removed, patch.Added) == removed {
			for j := i; j < i+removed; j++ {
				partners[j], partners[j+removed] = lines[j+removed].Text, lines[j].Text
			}
		}
		i += max(removed, 1)
	}
	return partners
}

// changed finds the words in which a line differs from its partner, unless that is most of it.
func changed(line, partner string) (from, to int) {
	if partner == "" {
		return 0, 0
	}
	shorter, tail := min(len(line), len(partner)), 0
	for from = 1; from < shorter && line[from] == partner[from]; { // past the sign
		from++
	}
	for from+tail < shorter && line[len(line)-1-tail] == partner[len(partner)-1-tail] {
		tail++
	}
	to = len(line) - tail
	if from == to {
		return 0, 0
	}
	for from > 1 && inWord(line[from-1]) && inWord(line[from]) {
		from--
	}
	for to < len(line) && inWord(line[to-1]) && inWord(line[to]) {
		to++
	}
	if 3*(to-from) > 2*len(strings.TrimSpace(line[1:])) {
		return 0, 0
	}
	return from, to
}

// inWord holds for every byte of a multi-byte character, so that none is cut.
func inWord(c byte) bool {
	return c >= utf8.RuneSelf || c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
