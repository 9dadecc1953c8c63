// Package form finds the <action> tags in a reply, and checks answers against them.
package form

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"conduit/conduit/lazy"
	"conduit/conduit/md"
)

// A tag past one of these limits is no field, and so shows as it was written.
const (
	maxFields  = 20
	maxOptions = 50
	maxLabel   = 200     // characters
	maxTag     = 4 << 10 // bytes, from "<" to ">"
	maxBody    = 16 << 10
	maxTries   = 200 // tags outside code that are looked at
)

// Kind is a field's type attribute.
type Kind string

// A Button sends the form at once. The other kinds share one Submit.
const (
	Button   Kind = "button"
	Select   Kind = "select"
	Checkbox Kind = "checkbox"
	Text     Kind = "text"
)

// Field is one tag. Its texts are single lines, with no invisible characters.
type Field struct {
	ID          string
	Kind        Kind
	Label       string // the question, if any
	Placeholder string
	Options     []string // a Button has one, which is what it says

	start, end int // in the source
}

// Form is a reply and the fields in it.
type Form struct {
	Fields []Field
	source string
}

const attributeSyntax = `\s+([\w-]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'>/]+)))?`

var (
	tagStart   = lazy.Regexp(`<(?i:action)\s`)
	openingTag = lazy.Regexp(`^(?i)<action((?:` + attributeSyntax + `)+)\s*/?>`)
	closingTag = lazy.Regexp(`(?i)</action\s*>`)
	attribute  = lazy.Regexp(attributeSyntax)
	bullet     = lazy.Regexp(`^(?:[-*+•]|\d+[.)])\s+(?:\[[ xX]\]\s+)?`)
	shortName  = lazy.Regexp(`^[\w-]{1,32}$`)
)

// Parse finds the fields of a reply. Tags in code, and malformed ones, are just text.
func Parse(markdown string) Form {
	f := Form{source: markdown}
	if !strings.Contains(markdown, "<") {
		return f
	}
	tags := tagStart().FindAllStringIndex(markdown, -1)
	if tags == nil {
		return f
	}
	code := findCode(markdown)
	tags = slices.DeleteFunc(tags, func(tag []int) bool { return code.holds(tag[0]) || strings.HasSuffix(markdown[:tag[0]], `\`) })
	for i, tag := range tags[:min(len(tags), maxTries)] {
		start, limit := tag[0], len(markdown)
		if i+1 < len(tags) {
			limit = tags[i+1][0]
		}
		opening := openingTag().FindStringSubmatch(markdown[start:min(limit, start+maxTag)])
		if opening == nil {
			continue
		}
		body, end := "", start+len(opening[0])
		if !strings.HasSuffix(opening[0], "/>") {
			closing := closingTag().FindStringIndex(markdown[end:min(limit, end+maxBody)])
			if closing == nil || code.holds(end+closing[0]) {
				continue
			}
			body, end = markdown[end:end+closing[0]], end+closing[1]
		}
		field, ok := read(opening[1], body)
		if !ok {
			continue
		}
		field.start, field.end, field.ID = start, end, f.distinct(field.ID)
		f.Fields = append(f.Fields, field)
		if len(f.Fields) == maxFields {
			break
		}
	}
	return f
}

// distinct keeps an id only if it is a short name: the owner never sees it, so it must not carry words.
func (f Form) distinct(id string) string {
	if !shortName().MatchString(id) {
		id = fmt.Sprint("field", len(f.Fields)+1)
	}
	free := id
	for n := 2; slices.ContainsFunc(f.Fields, func(other Field) bool { return other.ID == free }); n++ {
		free = fmt.Sprint(id, "-", n)
	}
	return free
}

func read(attributeText, body string) (Field, bool) {
	attributes := map[string]string{}
	for _, m := range attribute().FindAllStringSubmatch(attributeText, -1) {
		attributes[strings.ToLower(m[1])] = clean(m[2] + m[3] + m[4])
	}
	f := Field{
		ID: attributes["id"], Kind: cmp.Or(Kind(strings.ToLower(attributes["type"])), Button),
		Label: attributes["label"], Placeholder: attributes["placeholder"],
	}
	switch f.Kind {
	case Button:
		f.Label, f.Options = "", []string{cmp.Or(clean(body), f.Label)}
	case Text:
		f.Label = cmp.Or(clean(body), f.Label)
	case Select, Checkbox:
		if strings.Count(body, "\n") > 4*maxOptions {
			return f, false
		}
		f.readOptions(body)
	default:
		return f, false
	}
	tooLong := func(s string) bool { return utf8.RuneCountInString(s) > maxLabel }
	isOurs := attributes["id"]+attributes["type"] != ""
	hasOptions := f.Kind == Text || len(f.Options) > 0 && f.Options[0] != ""
	fits := len(f.Options) <= maxOptions && !tooLong(f.Label) && !tooLong(f.Placeholder) && !slices.ContainsFunc(f.Options, tooLong)
	return f, isOurs && hasOptions && fits
}

// readOptions takes the lines before the first bullet for the question. With no bullets, each line is an option.
func (f *Field) readOptions(body string) {
	lines := strings.Split(body, "\n")
	for i, line := range lines {
		lines[i] = clean(line)
	}
	first := max(0, slices.IndexFunc(lines, bullet().MatchString))
	f.Label = cmp.Or(strings.TrimSpace(strings.Join(lines[:first], " ")), f.Label, f.Placeholder)
	for _, line := range lines[first:] {
		if option := bullet().ReplaceAllString(line, ""); option != "" && !slices.Contains(f.Options, option) {
			f.Options = append(f.Options, option)
		}
	}
}

// clean drops what cannot be seen, so that an option holds no more than its reader saw.
func clean(s string) string {
	s = strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return ' '
		}
		if c := string(r); md.Visible(c) != c {
			return -1
		}
		return r
	}, html.UnescapeString(s))
	return strings.Join(strings.Fields(s), " ")
}

// Replace is the reply with something else in place of each field's tag.
func (f Form) Replace(with func(index int, field Field) string) string {
	if len(f.Fields) == 0 {
		return f.source
	}
	var b strings.Builder
	from := 0
	for i, field := range f.Fields {
		b.WriteString(f.source[from:field.start])
		b.WriteString(with(i, field))
		from = field.end
	}
	b.WriteString(f.source[from:])
	return b.String()
}

// Inputs counts the fields that wait for Submit.
func (f Form) Inputs() (n int) {
	for _, field := range f.Fields {
		if field.Kind != Button {
			n++
		}
	}
	return n
}
