package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"conduit/conduit/lazy"
)

const largestFile = 256 << 10

// A document is the settings file with the place of each key, which decoding
// alone would lose. Errors and edits both need it.
type document struct {
	path    string
	data    []byte
	headers []header
	entries []entry
}

// A header is a [table] line.
type header struct {
	name  string
	start int
}

// An entry is a key with its value.
type entry struct {
	key        string // in full and folded
	text       string
	scalar     bool     // not a list
	items      []string // a list's
	literal    bool     // in single quotes
	start      int
	valueStart int
	end        int
}

// readDocument gives an empty document for an absent file.
func readDocument(path string) (document, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return document{path: path}, nil
	}
	if err != nil {
		return document{}, fmt.Errorf("read the settings: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, largestFile+1))
	switch {
	case err != nil:
		return document{}, fmt.Errorf("read the settings: %w", err)
	case len(data) > largestFile:
		return document{}, fmt.Errorf("%s is over %d KiB, too large for a settings file", path, largestFile>>10)
	case !utf8.Valid(data):
		return document{}, fmt.Errorf("%s is not UTF-8 text: save it as UTF-8", path)
	}
	return parseDocument(path, bytes.TrimPrefix(data, []byte("\ufeff")))
}

func parseDocument(path string, data []byte) (document, error) {
	d := document{path: path, data: data}
	var parser unstable.Parser
	parser.Reset(data)
	for parser.NextExpression() {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			d.addEntry(d.tableAt(len(data)), node)
			continue
		}
		name, start := keyOf(node)
		d.headers = append(d.headers, header{foldKey(name), start})
	}
	// The decoder reports the parser's errors, and also checks what the parser
	// does not, such as a table that is opened twice.
	if err := toml.Unmarshal(data, new(map[string]any)); err != nil {
		return document{}, d.syntaxProblem(err)
	}
	return d, nil
}

func (d *document) addEntry(table string, node *unstable.Node) {
	name, start := keyOf(node)
	key, v := foldKey(joinKey(table, name)), node.Value()
	if v.Kind == unstable.InlineTable {
		for children := v.Children(); children.Next(); {
			d.addEntry(key, children.Node())
		}
		return
	}
	e := entry{
		key: key, text: string(v.Data), scalar: v.Kind != unstable.Array,
		start: start, valueStart: int(v.Raw.Offset), end: int(node.Raw.Offset + node.Raw.Length),
	}
	switch v.Kind {
	case unstable.Array: // the parser gives it no place
		e.valueStart = start + bytes.IndexByte(d.data[start:], '[')
		for children := v.Children(); children.Next(); {
			e.items = append(e.items, string(children.Node().Data))
		}
	case unstable.String:
		e.literal = d.data[e.valueStart] == '\''
	case unstable.Integer:
		if n, err := strconv.ParseInt(e.text, 0, 64); err == nil { // such as 8_099
			e.text = strconv.FormatInt(n, 10)
		}
	}
	d.entries = append(d.entries, e)
}

func keyOf(node *unstable.Node) (key string, start int) {
	var parts []string
	for it := node.Key(); it.Next(); {
		if parts == nil {
			start = int(it.Node().Raw.Offset)
		}
		parts = append(parts, strings.TrimSpace(string(it.Node().Data)))
	}
	return strings.Join(parts, "."), start
}

// tableAt names the table in force at an offset.
func (d document) tableAt(offset int) string {
	next := sort.Search(len(d.headers), func(i int) bool { return d.headers[i].start > offset })
	if next == 0 {
		return ""
	}
	return d.headers[next-1].name
}

func (d document) line(offset int) int {
	return 1 + bytes.Count(d.data[:offset], []byte("\n"))
}

// plainKey matches what can be shown in an error: it has no control characters,
// and is too short or too plain to be a token that was pasted as a key.
var plainKey = lazy.Regexp(`^[\w -]{1,29}(\.[\w -]{1,29}){0,3}$`)

func (d document) problem(offset int, key string, err error) error {
	if plainKey().MatchString(key) {
		err = fmt.Errorf("%s: %w", key, err)
	}
	return fmt.Errorf("%s, line %d: %w", d.path, d.line(offset), err)
}

// syntaxProblem words the decoder's error afresh, since its own text can quote
// the file.
func (d document) syntaxProblem(err error) error {
	decodeErr, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s is not valid TOML", d.path)
	}
	row, _ := decodeErr.Position()
	lines := bytes.SplitAfter(d.data, []byte("\n"))
	row = min(max(row, 1), len(lines))
	offset := len(bytes.Join(lines[:row-1], nil))
	line := strings.TrimSpace(string(lines[row-1]))

	var key string
	name, _, assigns := strings.Cut(line, "=")
	if assigns {
		key = foldKey(joinKey(d.tableAt(offset), strings.TrimSpace(name)))
	}
	s, known := findSetting(settingsOf(new(Config).tables("")), key)
	advice := `expected name = "value", with text in straight quotes`
	switch {
	case strings.Contains(err.Error(), "already"):
		advice = "this is given twice; keep one"
	case bytes.ContainsRune(lines[row-1], '\u00a0'):
		advice = "this line has a non-breaking space, as pasted from a web page; type its spaces again"
	case strings.Contains(line, "\r"):
		advice = "lines end in CR alone; save the file with LF or CRLF line ends"
	case strings.HasPrefix(line, "```"):
		advice = "this is a code fence, as pasted from a page or a chat; remove each line of backticks"
	case strings.HasPrefix(line, "["):
		advice = "expected a table's name in brackets, alone on its line, such as [telegram]"
	case known && s.value.bare:
		advice = "expected " + s.value.expected
	case known:
		advice = "expected, in straight quotes, " + s.value.expected
	}
	return d.problem(offset, key, errors.New(advice))
}
