package md

import (
	"bytes"
	"iter"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"conduit/conduit/lazy"
)

// Goldmark's time grows with the square of each of these. Markup past a limit
// is not parsed, and so shows as it was written.
const (
	maxDepth           = 24   // of quotes and lists, where a list and its item count as two
	maxMarks           = 1000 // of each kind of emphasis or code, in one paragraph
	maxBrackets        = 500  // opening ones and the links they make, in one paragraph
	maxDefinitionLines = 500  // in one paragraph
)

// maxPadding is how many empty cells may fill out the short rows of all tables. Each is a node that no markup stands for.
const maxPadding = 20_000

// Parse reads GitHub-flavoured Markdown in linear time. It departs from that where paths, globs
// and formulas would lose characters, and where CJK text would lose its styles: see proseDelimiters,
// backslashes and subscripts. The tree's size is bounded, as a huge source ends in a Remainder.
func Parse(source []byte) ast.Node {
	end := parsedLength(source)
	root := newParser().Parse(text.NewReader(source[:end:end]))
	if end < len(source) {
		rest := new(Remainder)
		rest.SetPos(end)
		rest.Lines().Append(text.NewSegment(end, len(source)))
		root.AppendChild(root, rest)
	}
	return root
}

// Descendants yields a node and all that is under it, in the order of the source.
func Descendants(root ast.Node) iter.Seq[ast.Node] {
	return func(yield func(ast.Node) bool) {
		_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
			if entering && !yield(n) {
				return ast.WalkStop, nil
			}
			return ast.WalkContinue, nil
		})
	}
}

// newParser makes a parser for one source. The priorities are goldmark's own.
func newParser() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100),
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(shallow{parser.NewListParser()}, 300),
			util.Prioritized(numbered{parser.NewListItemParser()}, 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
			util.Prioritized(shallow{parser.NewBlockquoteParser()}, 800),
			util.Prioritized(parser.NewHTMLBlockParser(), 900),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(gated{extension.NewTaskCheckBoxParser(), startsTask}, 0),
			util.Prioritized(&rationed{InlineParser: parser.NewCodeSpanParser(), limit: maxMarks}, 100),
			util.Prioritized(&rationed{InlineParser: subscripts{parser.NewLinkParser()}, limit: maxBrackets}, 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300),
			util.Prioritized(parser.NewRawHTMLParser(), 400),
			util.Prioritized(&rationed{InlineParser: proseDelimiters{parser.NewEmphasisParser()}, limit: maxMarks}, 500),
			util.Prioritized(&rationed{InlineParser: gated{proseDelimiters{extension.NewStrikethroughParser()}, startsStrike}, limit: maxMarks}, 500),
			util.Prioritized(newBackslashes(), 600),
			util.Prioritized(gated{extension.NewLinkifyParser(), startsURL}, 999),
		),
		parser.WithParagraphTransformers(
			util.Prioritized(definitions{}, 100),
			util.Prioritized(new(tables), 200),
		),
	)
}

// shallow opens no container deeper than maxDepth.
type shallow struct{ parser.BlockParser }

func (p shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		depth++
	}
	if depth > maxDepth && parent.Kind() != ast.KindList { // a list's next item is no deeper
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

// numbersAttribute is kept on the list, since attributes on each item would take twice the items' memory.
const numbersAttribute = "numbers"

// ItemNumbers returns the numbers that the items of an ordered list were written with.
func ItemNumbers(list *ast.List) []string {
	attribute, _ := list.AttributeString(numbersAttribute)
	numbers, _ := attribute.([]string)
	return numbers
}

// numbered notes the number that a list item was written with.
type numbered struct{ parser.BlockParser }

func (p numbered) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	line, _ := reader.PeekLine()
	item, state := p.BlockParser.Open(parent, reader, pc)
	if list, ok := parent.(*ast.List); ok && item != nil && list.IsOrdered() {
		line = util.TrimLeftSpace(line)
		digits, _ := util.ReadWhile(line, [2]int{0, len(line)}, util.IsNumeric)
		list.SetAttributeString(numbersAttribute, append(ItemNumbers(list), string(line[:digits])))
	}
	return item, state
}

// rationed stops making nodes once a block has had its limit of them.
type rationed struct {
	parser.InlineParser
	limit, made int
}

func (p *rationed) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	if p.made >= p.limit {
		return nil
	}
	n := p.InlineParser.Parse(parent, block, pc)
	if n != nil {
		p.made++
	}
	return n
}

func (p *rationed) CloseBlock(parent ast.Node, block text.Reader, pc parser.Context) {
	p.made = 0
	if closer, ok := p.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, block, pc)
	}
}

// gated tries a parser only where the rest of the line starts as it should.
type gated struct {
	parser.InlineParser
	starts func(line []byte) bool
}

func (p gated) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	if line, _ := block.PeekLine(); !p.starts(line) {
		return nil
	}
	return p.InlineParser.Parse(parent, block, pc)
}

// subscripts keeps the link parser from a call such as handlers[name](request).
type subscripts struct{ parser.InlineParser }

var subscriptAndCall = lazy.Regexp(`^\[[^\[\]]*\]\((https?:)?`)

func (p subscripts) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	if before := block.PrecendingCharacter(); isOperand(before) || before == ']' {
		line, _ := block.PeekLine()
		if match := subscriptAndCall().FindSubmatch(line[:min(len(line), 64)]); match != nil && match[1] == nil {
			return nil
		}
	}
	return p.InlineParser.Parse(parent, block, pc)
}

func (p subscripts) CloseBlock(parent ast.Node, block text.Reader, pc parser.Context) {
	p.InlineParser.(parser.CloseBlocker).CloseBlock(parent, block, pc)
}

// startsTask leaves "[x](url)" to be a link.
func startsTask(line []byte) bool { return len(line) == 3 || len(line) > 3 && util.IsSpace(line[3]) }

// startsStrike leaves a single tilde alone, as in "~/a" or "~5 s".
func startsStrike(line []byte) bool { return bytes.HasPrefix(line, []byte("~~")) }

var urlStart = lazy.Regexp(`^.?(https?://|www\.)`)

// startsURL finds bare URLs, so that their underscores are not read as
// emphasis. It leaves out the search for mail addresses, which is quadratic.
func startsURL(line []byte) bool {
	return bytes.ContainsAny(line[:min(len(line), 2)], "hw") && urlStart().Match(line[:min(len(line), 10)])
}

// definitions finds link reference definitions.
type definitions struct{}

func (definitions) Transform(p *ast.Paragraph, reader text.Reader, pc parser.Context) {
	if p.Lines().Len() <= maxDefinitionLines {
		parser.LinkReferenceParagraphTransformer.Transform(p, reader, pc)
	}
}

// tables finds tables, and keeps the surplus cells that GFM would drop.
type tables struct {
	padding int // the empty cells that have been added
}

func (t *tables) Transform(p *ast.Paragraph, reader text.Reader, pc parser.Context) {
	source := reader.Source()
	padding := paddingOf(p.Lines(), source)
	if mostlyPadding(p.Lines(), source) || t.padding+padding > maxPadding {
		return
	}
	parent, next := p.Parent(), p.NextSibling()
	extension.NewTableParagraphTransformer().Transform(p, reader, pc)
	made := parent.LastChild()
	if next != nil {
		made = next.PreviousSibling()
	}
	if table, ok := made.(*extast.Table); ok {
		t.padding += padding
		for row := table.FirstChild(); row != nil; row = row.NextSibling() {
			stretch(row.LastChild(), source)
		}
	}
}

// mostlyPadding reports whether filling each line out to the widest one would
// make far more cells than there are bytes.
func mostlyPadding(lines *text.Segments, source []byte) bool {
	const slack = 256
	size, widest := 0, 0
	for _, line := range lines.Sliced(0, lines.Len()) {
		size += line.Len()
		widest = max(widest, bytes.Count(line.Value(source), []byte("|")))
	}
	return widest*lines.Len() > 2*size+slack
}

// paddingOf estimates the empty cells that would fill out the rows under a table's line of dashes.
func paddingOf(lines *text.Segments, source []byte) (padding int) {
	width := 0
	for _, segment := range lines.Sliced(0, lines.Len()) {
		line := segment.Value(source)
		pipes := bytes.Count(line, []byte("|")) - bytes.Count(line, []byte(`\|`))
		if len(bytes.Trim(line, "|-: \t\r\n")) == 0 {
			width = max(width, pipes)
		}
		padding += max(0, width-pipes)
	}
	return padding
}

// stretch extends a row's last cell over whatever follows it on the line.
func stretch(cell ast.Node, source []byte) {
	if cell == nil || cell.Lines().Len() == 0 {
		return
	}
	content := cell.Lines().At(0)
	rest, _, _ := bytes.Cut(source[content.Stop:], []byte("\n"))
	content.Stop += len(bytes.TrimRight(rest, "| \t"))
	cell.Lines().Set(0, content)
}
