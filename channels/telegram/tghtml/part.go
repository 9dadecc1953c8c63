package tghtml

import (
	"html"
	"slices"
	"strings"
)

const plainQuote = "> "

func plainTarget(href string) string { return " (" + href + ")" }

// tag is one entity. Its argument is a link's target, code's language or a quote's attribute.
type tag struct{ name, argument string }

// tags lists a style's entities from the outside in. Telegram splits styles at
// the edges of quotes and links, so in this order one tag is one entity.
func (s style) tags() []tag {
	var tags []tag
	add := func(on bool, name, argument string) {
		if on {
			tags = append(tags, tag{name, argument})
		}
	}
	add(s.quote != 0 && !s.folded, "blockquote", "")
	add(s.folded, "blockquote", "expandable")
	add(s.href != "", "a", s.href)
	add(s.bold, "b", "")
	add(s.italic, "i", "")
	add(s.strike, "s", "")
	add(s.code, "code", "")
	add(s.pre, "pre", s.language)
	return tags
}

// transition returns the tags that close and open between two styles.
func transition(from, to style) (closed, opened []tag) {
	closed, opened = from.tags(), to.tags()
	for len(closed) > 0 && len(opened) > 0 && closed[0] == opened[0] {
		closed, opened = closed[1:], opened[1:]
	}
	slices.Reverse(closed)
	return closed, opened
}

func (t tag) open() string {
	switch {
	case t.argument == "":
		return "<" + t.name + ">"
	case t.name == "blockquote":
		return "<blockquote " + t.argument + ">"
	case t.name == "a":
		return `<a href="` + html.EscapeString(t.argument) + `">`
	default:
		return `<pre><code class="language-` + t.argument + `">`
	}
}

func (t tag) close() string {
	if t.name == "pre" && t.argument != "" {
		return "</code></pre>"
	}
	return "</" + t.name + ">"
}

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func (d *document) html(start, end int) string {
	var b strings.Builder
	var current style
	change := func(s style) {
		closed, opened := transition(current, s)
		for _, t := range closed {
			b.WriteString(t.close())
		}
		for _, t := range opened {
			b.WriteString(t.open())
		}
		current = s
	}
	for run, s := range d.runs(start, end) {
		change(s)
		b.WriteString(escaper.Replace(string(run)))
	}
	change(style{})
	return b.String()
}

// plain marks quotes as mail does, and puts a link's target after its label.
func (d *document) plain(start, end int) string {
	var b strings.Builder
	var current style
	label := 0 // where the current link begins
	change := func(s style) {
		if current.href != "" && current.href != s.href && current.href != b.String()[label:] {
			b.WriteString(plainTarget(current.href))
		}
		if s.quote != 0 && s.quote != current.quote {
			b.WriteString(plainQuote)
		}
		if s.href != current.href {
			label = b.Len()
		}
		current = s
	}
	for run, s := range d.runs(start, end) {
		change(s)
		if s.quote != 0 {
			b.WriteString(strings.ReplaceAll(string(run), "\n", "\n"+plainQuote))
		} else {
			b.Write(run)
		}
	}
	change(style{})
	return b.String()
}
