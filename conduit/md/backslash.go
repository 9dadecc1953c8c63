package md

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"conduit/conduit/lazy"
)

// backslashes keeps the backslashes of Windows paths, regular expressions and TeX, which CommonMark
// drops before punctuation. One that escapes nothing, as in C:\work, shows that its writer was not
// escaping, so the others in that word or formula are text too. The function escape never writes such a one.
type backslashes struct {
	start    int    // of the block, in the source
	kept     []bool // for each byte of the block; nil until it is needed
	standIns map[ast.Node]text.Segment
}

func newBackslashes() *backslashes { return &backslashes{standIns: map[ast.Node]text.Segment{}} }

func (*backslashes) Trigger() []byte { return []byte{'\\'} }

// Parse returns a stand-in. Goldmark would merge a Text with what follows, which makes an escape of it again.
func (p *backslashes) Parse(parent ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, segment := block.PeekLine()
	escapesCellEnd := parent.Kind() == extast.KindTableCell && bytes.HasPrefix(line, []byte(`\|`))
	if escapesCellEnd || !p.keeps(parent, block.Source(), segment.Start) {
		return nil
	}
	block.Advance(1)
	standIn := ast.NewString(line[:1])
	p.standIns[standIn] = segment.WithStop(segment.Start + 1)
	return standIn
}

func (p *backslashes) keeps(block ast.Node, source []byte, offset int) bool {
	if p.kept == nil {
		p.start = block.Lines().At(0).Start
		p.kept = unescapedStretches(sourceOf(block, source))
	}
	return p.kept[offset-p.start]
}

// CloseBlock makes a Text of each stand-in, and mends what goldmark reads without asking a parser:
// the end of a line, and the target of a link.
func (p *backslashes) CloseBlock(block ast.Node, reader text.Reader, _ parser.Context) {
	source := reader.Source()
	if !bytes.ContainsRune(sourceOf(block, source), '\\') {
		return
	}
	for node := range Descendants(block) {
		switch n := node.(type) {
		case *ast.Text:
			if n.HardLineBreak() && source[n.Segment.Stop] == '\\' && p.keeps(block, source, n.Segment.Stop) {
				n.Segment.Stop++
			}
		case *ast.Link:
			n.Destination = keepBackslashes(n.Destination, n.Reference)
		case *ast.Image:
			n.Destination = keepBackslashes(n.Destination, n.Reference)
		}
	}
	for n, segment := range p.standIns {
		n.Parent().ReplaceChild(n.Parent(), n, ast.NewTextSegment(segment))
	}
	*p = *newBackslashes()
}

// keepBackslashes escapes a target that is a Windows path. A reference's target is left, as
// many links may share it, and a web address escapes its brackets in earnest.
func keepBackslashes(target []byte, reference *ast.ReferenceLink) []byte {
	if reference != nil || bytes.Contains(target, []byte("://")) || !hasBareBackslash(target) {
		return target
	}
	return bytes.ReplaceAll(target, []byte(`\`), []byte(`\\`))
}

func sourceOf(block ast.Node, source []byte) []byte {
	lines := block.Lines()
	if lines.Len() == 0 {
		return nil
	}
	return source[lines.At(0).Start:lines.At(lines.Len()-1).Stop]
}

// unescapedStretches marks the words and the formulas of a block that were written without escapes.
// Neither holds a backtick, since a backslash in code says nothing of the prose beside it.
func unescapedStretches(block []byte) []bool {
	kept := make([]bool, len(block))
	for _, s := range slices.Concat(wordsOf(block), formulasOf(block)) {
		stretch := s.Value(block)
		continuesCommand := string(stretch) == `\` // as in a shell
		if continuesCommand || !bytes.ContainsRune(stretch, '`') && hasBareBackslash(stretch) {
			for i := s.Start; i < s.Stop; i++ {
				kept[i] = true
			}
		}
	}
	return kept
}

// restOfFolderName is what parts the two words of C:\Program Files (x86)\_old that have a backslash.
var restOfFolderName = lazy.Regexp("^[^.,;:]( [^\\s.,;:`]+){0,2} [^\\\\]$")

// wordsOf finds the words that have a backslash. A path with spaces in a folder's name counts as one.
func wordsOf(block []byte) (words []text.Segment) {
	start := 0
	for end := range len(block) + 1 {
		if end < len(block) && !util.IsSpace(block[end]) && block[end] != '`' {
			continue
		}
		escapesBacktick := end < len(block) && block[end] == '`' && end-start == 1
		if !escapesBacktick && bytes.ContainsRune(block[start:end], '\\') {
			words = append(words, text.NewSegment(start, end))
			if last := len(words) - 1; last > 0 && continuesPath(block, words[last-1], words[last]) {
				words = append(words[:last-1], words[last-1].WithStop(end))
			}
		}
		start = end + 1
	}
	return words
}

func continuesPath(block []byte, path, word text.Segment) bool {
	const longest = 260 // Windows' own limit, which also keeps the search linear
	return word.Start-path.Start < longest && path.Len() > 1 &&
		restOfFolderName().Match(block[path.Stop-1:word.Start+1]) && hasBareBackslash(path.Value(block))
}

// formulasOf finds what stands between TeX's delimiters, with those delimiters.
func formulasOf(block []byte) (formulas []text.Segment) {
	for _, delimiters := range [][2]string{{"$$", "$$"}, {"$", "$"}, {`\(`, `\)`}, {`\[`, `\]`}} {
		opening, closing := []byte(delimiters[0]), []byte(delimiters[1])
		for rest := block; ; {
			before, inside, _ := bytes.Cut(rest, opening)
			_, after, isClosed := bytes.Cut(inside, closing)
			if !isClosed {
				break
			}
			if isEscaped := bytes.HasSuffix(before, []byte(`\`)); !isEscaped {
				formulas = append(formulas, text.NewSegment(len(block)-len(rest)+len(before), len(block)-len(after)))
			}
			rest = after
		}
	}
	return formulas
}

// hasBareBackslash says whether text has a backslash that nobody would write as an escape.
func hasBareBackslash(text []byte) bool {
	for i := 0; i < len(text); i++ {
		if text[i] != '\\' {
			continue
		}
		if isBare(text[:i], text[i+1:]) {
			return true
		}
		i++ // what it escapes may be another backslash
	}
	return false
}

// isBare judges a backslash by what stands before and after it.
func isBare(before, after []byte) bool {
	previous, _ := utf8.DecodeLastRune(before)
	next, size := utf8.DecodeRune(after)
	switch {
	case next == '\\':
		return false
	case endsInDrive(before):
		return true
	case size == 0 || unicode.IsSpace(next):
		return false
	case next == '.' || next == ')': // an escape only in a list's number
		following, _ := utf8.DecodeRune(after[size:])
		return !unicode.IsDigit(previous) || next == '.' && isOperand(following)
	case bytes.HasPrefix(after, []byte("__")): // as in pkg\__init__.py
		following, _ := utf8.DecodeRune(after[2:])
		return isOperand(following)
	}
	return !isOneOf(next, "`*_[]<>&~|#+=:-!$")
}

// endsInDrive is true of "C:" that is not the end of a longer word.
func endsInDrive(text []byte) bool {
	n := len(text)
	return n >= 2 && text[n-1] == ':' && text[n-2] >= 'A' && text[n-2] <= 'Z' && (n == 2 || !util.IsAlphaNumeric(text[n-3]))
}
