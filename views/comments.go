package views

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/views/changes"
	"conduit/views/form"
	"conduit/views/patch"
)

const (
	mostComments = 100 // in one turn
	quotedLines  = 40  // for each comment
	quotedWidth  = 500 // characters of each line
)

var errCommentsSent = errors.New("these comments have been sent before")

// comments are the answer to a diff's page. They come as a form's answer whose ids are places:
// "3:n12:n14" is the fourth file, from one patch.Line.Place to another, and "3::" is all of that
// file. The page says only where a comment is. What is quoted comes from the stored diff.
type comments struct {
	changes  changes.Set
	title    string
	sent     form.Answer
	renderer *md.Renderer
	lines    map[int][]patch.Line // of the files that have been looked at
}

// place is what a comment is about.
type place struct {
	id    string
	file  int
	first int          // the index of its first line
	lines []patch.Line // none for a whole file
}

func (c comments) locate(id string) (place, bool) {
	parts := strings.Split(id, ":")
	file, err := strconv.Atoi(parts[0])
	if err != nil || len(parts) != 3 || parts[0] != strconv.Itoa(file) || file < 0 || file >= len(c.changes.Files) {
		return place{}, false
	}
	if parts[1] == "" || parts[2] == "" {
		return place{id: id, file: file, first: -1}, parts[1] == parts[2]
	}
	if c.lines[file] == nil {
		all := c.changes.Files[file].Redacted(c.renderer.Redact).Lines()
		c.lines[file] = slices.DeleteFunc(all, func(l patch.Line) bool { return l.Number == 0 })
	}
	lines := c.lines[file]
	first := slices.IndexFunc(lines, func(l patch.Line) bool { return l.Place() == parts[1] })
	last := slices.IndexFunc(lines, func(l patch.Line) bool { return l.Place() == parts[2] })
	if first < 0 || last < first {
		return place{}, false
	}
	return place{id: id, file: file, first: first, lines: lines[first : last+1]}, true
}

// places lists those of a checked answer, in the order of the page.
func (c comments) places(answer form.Answer) (places []place) {
	for id := range answer {
		p, _ := c.locate(id)
		places = append(places, p)
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(a.file-b.file, a.first-b.first, len(a.lines)-len(b.lines)) })
	return places
}

// String names the lines by their numbers in the new file, or in the old one if all were removed.
func (p place) String() string {
	if len(p.lines) == 0 {
		return "whole file"
	}
	lines, removed := slices.DeleteFunc(slices.Clone(p.lines), func(l patch.Line) bool { return l.Kind == patch.Removed }), ""
	if len(lines) == 0 {
		lines, removed = p.lines, "removed "
	}
	if len(lines) == 1 {
		return fmt.Sprintf("%sline %d", removed, lines[0].Number)
	}
	return fmt.Sprintf("%slines %d–%d", removed, lines[0].Number, lines[len(lines)-1].Number)
}

// check leaves out what has been sent before, so that sending again after a lost response repeats nothing.
func (c comments) check(given form.Answer) (form.Answer, error) {
	count := 0
	for _, texts := range given {
		count += max(1, len(texts))
	}
	if count > mostComments {
		return nil, refusedError(fmt.Sprintf("That is over %d comments. Delete some, or copy them into the chat.", mostComments))
	}
	answer, isRepeat := form.Answer{}, false
	for id, texts := range given {
		if _, ok := c.locate(id); !ok {
			return nil, refusedError("A comment is on a line that this diff does not have.")
		}
		for _, text := range texts {
			text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
			switch {
			case utf8.RuneCountInString(text) > form.MaxText:
				return nil, refusedError(fmt.Sprintf("A comment is over %d characters. Shorten it, or send it as a message.", form.MaxText))
			case slices.Contains(c.sent[id], text):
				isRepeat = true
			case text != "":
				answer[id] = append(answer[id], text)
			}
		}
	}
	switch {
	case len(answer) > 0:
		return answer, nil
	case isRepeat:
		return nil, errCommentsSent
	}
	return nil, refusedError("Write a comment first.")
}

// record adds to the earlier comments, since a diff takes any number of rounds.
func (c comments) record(answer form.Answer) form.Answer {
	all := form.Answer{}
	maps.Copy(all, c.sent)
	for id, texts := range answer {
		all[id] = slices.Concat(all[id], texts)
	}
	return all
}

// content has the comments as the owner's words, and the lines that they are on as material.
func (c comments) content(answer form.Answer) store.Content {
	content := store.Content{Composed: true}
	pieces := []string{fmt.Sprintf("I reviewed the diff %q, of the folder %q. Line numbers are as they were in that diff. My comments:", c.title, c.changes.Folder)}
	for i, p := range c.places(answer) {
		where := fmt.Sprintf("%q, %s", c.changes.Files[p.file].Name, p)
		pieces = append(pieces, fmt.Sprintf("%d. %s:\n%s", i+1, where, strings.Join(answer[p.id], "\n\n")))
		if len(p.lines) > 0 {
			source := fmt.Sprintf("the lines of comment %d: %s, %s", i+1, c.changes.Files[p.file].Name, p)
			content.Material = append(content.Material, store.Material{Source: source, Text: p.quote()})
		}
	}
	content.Text = md.JoinParagraphs(pieces...)
	return content
}

func (p place) quote() string {
	var quoted []string
	for _, line := range p.lines[:min(len(p.lines), quotedLines)] {
		text := []rune(strings.TrimSuffix(line.Text, "\r")) // It has been blanked, and so may be cut.
		if len(text) > quotedWidth {
			text = append(text[:quotedWidth], '…')
		}
		quoted = append(quoted, string(text))
	}
	if more := len(p.lines) - quotedLines; more > 0 {
		quoted = append(quoted, "… and "+md.Count(more, "more line"))
	}
	return strings.Join(quoted, "\n")
}

func (c comments) describe(answer form.Answer) md.Doc {
	var pieces []md.Doc
	for _, p := range c.places(answer) {
		pieces = append(pieces, md.Lines(md.Format("%s, %s", md.Code(c.changes.Files[p.file].Name), p.String()), md.Block("", strings.Join(answer[p.id], "\n\n"))))
	}
	return md.Paragraphs(pieces...)
}

func (c comments) receipt(answer form.Answer) md.Doc {
	return md.Format("☑️ You commented on %s:\n\n%s", md.Bold(c.title), c.describe(answer))
}

func (c comments) proposal(answer form.Answer) md.Doc {
	return md.Format("📝 These comments were written on the page %s. If they are yours, send them to Claude.\n\n%s", md.Bold(c.title), c.describe(answer))
}
