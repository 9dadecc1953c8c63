package page

import (
	"fmt"

	"github.com/yuin/goldmark/ast"

	"conduit/conduit/md"
)

// A note becomes a list item where it was written, and marks hold the places of the links.
const (
	noteScheme      = markPrefix + "note:"
	referenceScheme = markPrefix + "reference:"
)

type footnote struct {
	number     string
	isReferred bool // whether a reference to it has been written
}

// markFootnotes rewrites the notes of a source, and the references that have a note.
func markFootnotes(source string) (string, []footnote) {
	source, found := md.RewriteFootnotes(source,
		func(note md.Footnote) string { return "1)  " + mark(noteScheme, note.Index) },
		func(note md.Footnote) string { return mark(referenceScheme, note.Index) })
	notes := make([]footnote, len(found))
	for i, note := range found {
		notes[i].number = note.Number
	}
	return source, notes
}

// numberFootnotes gives each note's list item its number, and moves its mark, which links back, to the end.
func (b *body) numberFootnotes(root ast.Node) {
	if len(b.notes) == 0 {
		return
	}
	var autoLinks []ast.Node // They are listed first, as moving one would upset the walk.
	for n := range md.Descendants(root) {
		if n.Kind() == ast.KindAutoLink {
			autoLinks = append(autoLinks, n)
		}
	}
	for _, n := range autoLinks {
		index, isNote := b.markIndex(n, noteScheme, len(b.notes))
		if !isNote || n.Parent().Parent().Kind() != ast.KindListItem {
			continue
		}
		block, item := n.Parent(), n.Parent().Parent()
		item.SetAttributeString("id", fmt.Append(nil, "note", index))
		item.SetAttributeString("value", []byte(b.notes[index].number))
		item.Parent().SetAttributeString("class", []byte("notes"))
		if last := item.LastChild(); last.Kind() == ast.KindParagraph {
			block = last
		}
		block.AppendChild(block, n)
	}
}

// reference links to a note. The first one is where the note links back to.
func (b *body) reference(n ast.Node, index int) string {
	note, id := &b.notes[index], ""
	if !note.isReferred {
		note.isReferred, id = true, fmt.Sprintf(` id="ref%d"`, index)
	}
	if within(n, ast.KindLink) {
		return fmt.Sprintf(`<sup%s>[%s]</sup>`, id, note.number)
	}
	return fmt.Sprintf(`<sup%s><a href="#note%d">[%s]</a></sup>`, id, index, note.number)
}

func (b *body) backLink(index int) string {
	if !b.notes[index].isReferred {
		return ""
	}
	return fmt.Sprintf(` <a class="back" href="#ref%d" aria-label="Back to the text">↑</a>`, index)
}
