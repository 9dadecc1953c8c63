package page

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"conduit/conduit/md"
	"conduit/views/changes"
	"conduit/views/patch"
)

// reviewSize bounds the markup of a review's list and files.
const reviewSize = 4 << 20

// Review is a diff whose lines take comments.
type Review struct {
	Changes changes.Set
	// Drafts is the name under which the browser keeps unsent comments. It must give no access to the page.
	Drafts string
}

// detail is how much of a file a page has room for. Each includes those before it.
type detail int

const (
	nameOnly detail = iota
	withLines
	withPictures
	withContext
)

// reviewFile is a file of a review.
type reviewFile struct {
	*diffFile
	change changes.File
	markup string
}

func (b *body) review() string {
	review := b.page.Review
	var files []*reviewFile
	for i, change := range review.Changes.Files {
		// More secrets may be known than when the diff was read.
		files = append(files, newReviewFile(i, change.Redacted(b.page.Renderer.Redact)))
	}
	ranked := slices.Clone(files)
	slices.SortStableFunc(ranked, func(a, b *reviewFile) int { return changes.Priority(a.change, b.change) })
	openRoom := openDiff
	for _, f := range ranked {
		if f.change.Generated == "" {
			f.openWithin(&openRoom)
		}
		f.colourHunks(b.colourer)
	}
	for _, f := range ranked {
		f.colourWhole(b.colourer)
	}

	var out strings.Builder
	writeFileList(&out, files, review.Changes.Count-len(files))
	fill(ranked, reviewSize-out.Len())
	sent := map[string][]string{}
	for place, comments := range b.page.Sent {
		for _, comment := range comments {
			sent[place] = append(sent[place], b.page.Renderer.Redact(comment))
		}
	}
	sentJSON, _ := json.Marshal(sent) // Strings always encode.
	fmt.Fprintf(&out, `<div id="review" data-view="%s" data-drafts="%s" data-sent="%s">`,
		html.EscapeString(b.page.View), html.EscapeString(review.Drafts), html.EscapeString(string(sentJSON)))
	for _, f := range files {
		out.WriteString(f.markup)
	}
	out.WriteString("</div>\n")
	return out.String()
}

func newReviewFile(index int, change changes.File) *reviewFile {
	file := patch.File{Identity: patch.Identity{Name: change.Name, State: change.State}, Added: change.Added, Removed: change.Removed}
	for line := range strings.Lines(change.Header) {
		file.Lines = append(file.Lines, patch.Line{Kind: patch.Header, Text: strings.TrimSuffix(line, "\n")})
	}
	file.Lines = append(file.Lines, change.Lines()...)
	f := &reviewFile{diffFile: newDiffFile(file), change: change}
	f.id = fmt.Sprint("f", index)
	if change.Generated != "" {
		f.badges = append(f.badges, html.EscapeString(change.Generated))
	}
	if f.hasOnlyCRLF() {
		f.badges = append(f.badges, "CRLF")
	}
	return f
}

// fill gives each file its markup. Every file gets its lines before any gets pictures, and those
// before any gets context, for as long as there is room.
func fill(ranked []*reviewFile, room int) {
	files := slices.Clone(ranked)
	for level := nameOnly; level <= withContext; level++ {
		files = slices.DeleteFunc(files, func(f *reviewFile) (isFull bool) {
			if !f.gains(level) {
				return false
			}
			markup := f.render(level)
			growth := len(markup) - len(f.markup)
			if growth > room && level > nameOnly {
				return true
			}
			f.markup = markup
			room -= growth
			return false
		})
	}
}

// gains says whether a level adds anything to the one before it.
func (f *reviewFile) gains(level detail) bool {
	switch level {
	case withPictures:
		return f.hasPictures()
	case withContext:
		return slices.ContainsFunc(f.Lines, isSkipped)
	}
	return true
}

func (f *reviewFile) hasPictures() bool {
	return f.change.Before.Type != "" || f.change.After.Type != ""
}

func (f *reviewFile) render(level detail) string {
	change := f.change
	whole := change.Header + change.Hunks
	// A clipboard holds only text.
	f.isExact = level >= withLines && !change.Withheld && utf8.ValidString(whole) && !strings.Contains(whole, "\x00") && !strings.Contains(whole, md.Blanked)
	var notes []string
	if change.OldName != "" {
		notes = append(notes, "Renamed from "+change.OldName)
	}
	switch {
	case level < withLines && change.Hunks != "":
		notes = append(notes, "Not shown: this page is full. “Show the rest”, in the chat, has its lines")
	case level < withPictures && f.hasPictures():
		notes = append(notes, "A picture for which this page has no room")
	case change.Note != "":
		notes = append(notes, change.Note)
	case change.Hunks == "" && change.OldName == "" && !f.hasPictures():
		notes = append(notes, "An empty file")
	}
	var out strings.Builder
	f.write(&out, func() {
		for _, note := range notes {
			out.WriteString(`<p class="about">` + oneLine(note) + "</p>")
		}
		if level >= withPictures && f.hasPictures() {
			out.WriteString(`<div class="pictures">` + picture("del", "Before", change.Before) + picture("add", "After", change.After) + "</div>")
		}
		if level >= withLines {
			f.writeLines(&out, level >= withContext)
		}
	})
	return out.String()
}

// picture uses an img element, in which an SVG runs no script and loads nothing.
func picture(class, caption string, p changes.Picture) string {
	if p.Type == "" {
		return ""
	}
	return fmt.Sprintf(`<figure class="%s"><img alt="%s" src="data:%s;base64,%s"><figcaption>%[2]s · %[5]s</figcaption></figure>`,
		class, caption, html.EscapeString(p.Type), base64.StdEncoding.EncodeToString(p.Data), humanize.Bytes(uint64(len(p.Data))))
}

func writeFileList(out *strings.Builder, files []*reviewFile, unlisted int) {
	if len(files) < 2 {
		return
	}
	out.WriteString(`<nav class="files"><details open><summary>Files</summary><ol>`)
	for _, f := range files {
		state := cmp.Or(f.State, "changed")
		fmt.Fprintf(out, `<li><a href="#%s"><span class="state %s" role="img" aria-label="%[2]s"></span>%s%s</a></li>`, f.id, html.EscapeString(state), f.name(), f.counts())
	}
	if unlisted > 0 {
		fmt.Fprintf(out, `<li class="unlisted">and %s, too many to list</li>`, md.Count(unlisted, "more file"))
	}
	out.WriteString("</ol></details></nav>\n")
}
