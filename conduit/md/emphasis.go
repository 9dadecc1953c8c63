package md

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"conduit/conduit/lazy"
)

// proseDelimiters corrects CommonMark's idea of which runs of *, _ and ~ open and close a style.
// It allows more in scripts that have no spaces, and less in paths, globs and formulas. Where a
// run can be read either way it stays as text, since a stray asterisk does less harm than a lost one.
type proseDelimiters struct{ parser.InlineParser }

func (p proseDelimiters) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	before := block.PrecendingCharacter()
	line, segment := block.PeekLine()
	d, ok := p.InlineParser.Parse(parent, block, pc).(*parser.Delimiter)
	if !ok {
		return nil
	}
	run := delimiterRun{before: before, after: ' ', head: block.Source()[:segment.Start], tail: line[d.Length:]}
	if len(run.tail) > 0 {
		run.after, _ = utf8.DecodeRune(run.tail)
	}
	if isUnspaced(run.before) || isUnspaced(run.after) {
		d.CanOpen = d.CanOpen || util.IsPunctRune(run.after)
		d.CanClose = d.CanClose || util.IsPunctRune(run.before)
	}
	switch {
	case d.Char == '_':
		d.CanOpen = d.CanOpen && run.underscoresOpen(d.Length)
		d.CanClose = d.CanClose && run.underscoresClose()
	case d.Char == '*' && d.Length == 1:
		d.CanOpen = d.CanOpen && run.asteriskOpens()
		d.CanClose = d.CanClose && run.asteriskCloses()
	case d.Char == '*':
		d.CanOpen = d.CanOpen && run.asterisksOpen()
		d.CanClose = d.CanClose && run.asterisksClose()
	}
	d.Processor = prosePairs{d.Processor, block.Source()}
	return d
}

// delimiterRun is what surrounds a run of one delimiter.
type delimiterRun struct {
	before, after rune
	head, tail    []byte // the source up to the run, and the rest of its line
}

// lookAhead is the start of the tail, which keeps a search of it from growing with the line.
func (r delimiterRun) lookAhead() []byte { return r.tail[:min(len(r.tail), 64)] }

// followsOperand is true in a*b and (a+b)*c.
func (r delimiterRun) followsOperand() bool { return isOperand(r.before) || isOneOf(r.before, ")]}") }

// continuesName is true in src/*, self._x and x^*. It is false between alternatives, as in *yes*/*no*.
func (r delimiterRun) continuesName() bool {
	if head, found := bytes.CutSuffix(r.head, []byte("/")); found {
		word := bytes.TrimSuffix(bytes.TrimSuffix(head, []byte("*")), []byte("_"))
		last, _ := utf8.DecodeLastRune(word)
		return len(word) == len(head) || !unicode.IsLetter(last)
	}
	return isOneOf(r.before, `\.^$=@`)
}

// isInsideName is true of the last run in *test*.go, __tests__/a and __call__(x).
func (r delimiterRun) isInsideName() bool {
	if !isOneOf(r.after, `./\`) {
		return isOneOf(r.after, "({")
	}
	next, _ := utf8.DecodeRune(r.tail[1:])
	endsFolder := r.after == '/' && !isOneOf(next, "*_")
	return isOperand(next) || endsFolder
}

// secondWildcard is the rest of *test*.go.
var secondWildcard = lazy.Regexp(`^[\w-]+\*[./]\w`)

func (r delimiterRun) asteriskOpens() bool {
	isEllipsis := bytes.HasPrefix(r.tail, []byte("..."))
	startsGlob := isOneOf(r.after, "./_-,)") && !isEllipsis || secondWildcard().Match(r.lookAhead())
	return !startsGlob && !r.followsOperand() && !r.continuesName() && !r.joinsUnspacedWords() && !r.declaresPointer()
}

// lookBehind is the end of the head, which keeps a search of it from growing with the source.
func (r delimiterRun) lookBehind() []byte { return r.head[max(0, len(r.head)-32):] }

// cType matches the names of C's types, less those that are everyday words, such as long and double.
const cType = `(char|int|void|bool|float|FILE|\w+_t)`

var (
	endsInTypeAndSpace = lazy.Regexp(`\b` + cType + ` $`)
	endsInType         = lazy.Regexp(`[\s(]` + cType + `$`)
	oneItalicWord      = lazy.Regexp(`^\w+\*`)
)

// declaresPointer is true in "char *p", but not in "an int *must* fit".
func (r delimiterRun) declaresPointer() bool {
	return r.before == ' ' && endsInTypeAndSpace().Match(r.lookBehind()) && !oneItalicWord().Match(r.lookAhead())
}

// endsPointerType is true in "int* y", but not in "*int*" or "*an int*.".
func (r delimiterRun) endsPointerType() bool {
	return bytes.HasPrefix(r.tail, []byte(" ")) && endsInType().Match(r.lookBehind())
}

// joinsUnspacedWords is true in 长*宽*高. Italics inside such a phrase look the same, but are rare.
func (r delimiterRun) joinsUnspacedWords() bool {
	startsFactor := unicode.IsLetter(r.after) || unicode.IsDigit(r.after) || r.after == '('
	return startsFactor && isUnspaced(r.before) && unicode.IsLetter(r.before)
}

func (r delimiterRun) asteriskCloses() bool {
	endsGlob := isOneOf(r.before, `/\_-(^`) || bytes.HasSuffix(r.head, []byte("*."))
	return !endsGlob && !isOperand(r.after) && !r.isInsideName() && !r.endsPointerType()
}

var (
	boldSyllable = lazy.Regexp(`^\pL{2,}\*`)
	// restOfGlob is a path with a single asterisk in it.
	restOfGlob = lazy.Regexp(`^/[^\s*\\]*\*[^*]`)
)

// asterisksOpen leaves x**2, **/*.go and a/**/b alone, but not un**believ**able.
func (r delimiterRun) asterisksOpen() bool {
	if r.followsOperand() {
		return isUnspaced(r.after) || boldSyllable().Match(r.lookAhead())
	}
	isGlob := restOfGlob().Match(r.lookAhead()) || r.before == '/' && r.after == '/' && !bytes.HasSuffix(r.head, []byte("**/"))
	return !isGlob
}

func (r delimiterRun) asterisksClose() bool {
	isPower := r.followsOperand() && unicode.IsDigit(r.after)
	isGlob := r.after == '/' && isOneOf(r.before, `/([`) || restOfGlob().Match(r.lookAhead())
	return !isPower && !isGlob
}

var doubleUnderscored = lazy.Regexp(`^([A-Za-z]\w*?)__`)

// specialNames are those of Python, JavaScript and their tools that are often written alone.
// Nothing but a list can tell __init__ from __bold__.
var specialNames = strings.Fields(`
	abs add aenter aexit aiter all and anext annotations author await bases bool builtins bytes call cause
	class contains context copy debug deepcopy defaults del delattr delete delitem dict dir doc enter eq
	exit file fixtures float floordiv format fspath future ge get getattr getattribute getitem getstate gt
	hash iadd import imul index init instancecheck int invert isub iter le len loader lshift lt main matmul
	metaclass missing mocks mod module mro mul name ne neg new next or package path pos pow prepare proto
	pycache qualname radd reduce repr reversed rmul round rshift rsub self set setattr setitem setstate
	sizeof slots snapshots spec str sub subclasscheck subclasses tablename tests traceback truediv version
	weakref wrapped xor`)

func (r delimiterRun) underscoresOpen(length int) bool {
	followsWildcard := r.before == '*' && !bytes.HasSuffix(r.head, []byte("**"))
	if followsWildcard || r.followsOperand() || r.continuesName() {
		return false
	}
	if match := doubleUnderscored().FindSubmatch(r.lookAhead()); length == 2 && match != nil {
		name := string(match[1])
		return !slices.Contains(specialNames, name) && !strings.Contains(name, "_") && name != strings.ToUpper(name)
	}
	return true
}

func (r delimiterRun) underscoresClose() bool {
	precedesWildcard := r.after == '*' && !bytes.HasPrefix(r.tail, []byte("**"))
	return !precedesWildcard && !r.isInsideName()
}

// prosePairs refuses the pairs that are only such by chance.
type prosePairs struct {
	parser.DelimiterProcessor
	source []byte
}

// CanOpenCloser refuses one asterisk with two, and **/build/**, though not **/clear**.
func (p prosePairs) CanOpenCloser(opener, closer *parser.Delimiter) bool {
	isUneven := opener.OriginalLength+closer.OriginalLength == 3
	isGlob := opener.Char == '*' && p.source[opener.Segment.Start+opener.OriginalLength] == '/' && p.source[closer.Segment.Start-1] == '/'
	return !isUneven && !isGlob && p.DelimiterProcessor.CanOpenCloser(opener, closer)
}

// isOperand is true of what a variable or a file is usually named with. Arabic, Hebrew and
// Korean join particles to a styled word, so their letters do not count.
func isOperand(r rune) bool {
	return unicode.IsDigit(r) || unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic)
}

// isUnspaced is true of the letters and punctuation of scripts that put no space beside a styled phrase.
func isUnspaced(r rune) bool {
	if r < utf8.RuneSelf || unicode.IsSpace(r) {
		return false
	}
	isPunctuationOrKana := r >= 0x3000 && r <= 0x30ff
	isFullWidthForm := r >= 0xfe30 && r <= 0xfe6f || r >= 0xff00 && r <= 0xffef
	return isPunctuationOrKana || isFullWidthForm ||
		unicode.In(r, unicode.Han, unicode.Hangul, unicode.Bopomofo, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

func isOneOf(r rune, set string) bool { return strings.ContainsRune(set, r) }
