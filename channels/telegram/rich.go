package telegram

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"conduit/conduit/md"
)

// This file turns a rich message into Markdown. It reads the JSON for itself, because the library
// drops all that is in a kind of block which it does not know, and Telegram keeps adding kinds.

// object is a JSON object whose numbers are of the type json.Number.
type object = map[string]any

// flattenRich gives a message with a rich_message the Markdown of it as its text, and leaves only
// the files among its blocks.
func flattenRich(message object) {
	if rich, ok := message["rich_message"].(object); ok {
		var r richReader
		message["text"] = r.blocks(rich["blocks"])
		message["rich_message"] = object{"blocks": r.files}
		delete(message, "entities")
	}
	if quote, ok := message["quote"].(object); ok && len(listOf(quote["rich_texts"])) > 0 {
		var parts []string
		for _, part := range listOf(quote["rich_texts"]) {
			parts = append(parts, inline(part))
		}
		message["quote"] = object{"text": strings.Join(parts, "\n")}
	}
}

// richReader collects the files of the blocks that it has read.
type richReader struct{ files []any }

// blocks reads a block, a list of them, or text that stands in their place.
func (r *richReader) blocks(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case []any:
		var all []string
		for _, item := range value {
			all = append(all, r.blocks(item))
		}
		return md.JoinParagraphs(all...)
	case object:
		if _, isSpan := spanMarks(value); isSpan {
			return span(value)
		}
		return r.block(value)
	}
	return ""
}

func (r *richReader) block(b object) string {
	switch kind := stringOf(b["type"]); kind {
	case "heading":
		return strings.Repeat("#", int(min(max(numberOf(b["size"]), 1), 6))) + " " + inline(b["text"])
	case "pre":
		return fenced(stringOf(b["language"]), inline(b["text"]))
	case "divider":
		return "---"
	case "anchor":
		return ""
	case "mathematical_expression":
		return "$$" + stringOf(b["expression"]) + "$$"
	case "list":
		return r.list(b)
	case "table":
		return md.JoinParagraphs(inline(b["caption"]), table(listOf(b["cells"])))
	case "blockquote", "expandable_blockquote", "pullquote":
		return quoteLines(r.fields(b))
	case "buttons":
		var buttons []string
		for _, button := range listOf(b["buttons"]) {
			buttons = append(buttons, richButton(button))
		}
		return strings.Join(buttons, " ")
	case "map":
		at, _ := b["location"].(object)
		return md.JoinParagraphs(fmt.Sprintf("[a map: latitude %v, longitude %v]", at["latitude"], at["longitude"]), r.blocks(b["caption"]))
	case "photo", "video", "animation", "audio", "document", "voice_note":
		r.files = append(r.files, object{"type": kind, kind: b[kind]})
		return md.JoinParagraphs("[attached: "+strings.ReplaceAll(kind, "_", " ")+"]", r.blocks(b["caption"]))
	}
	return r.fields(b)
}

// fields keeps the words of a block that needs no marks, or whose kind is not known.
func (r *richReader) fields(b object) string {
	var all []string
	for _, name := range wordFields(b) {
		if slices.Contains([]string{"text", "title", "summary", "credit"}, name) {
			all = append(all, inline(b[name]))
		} else {
			all = append(all, r.blocks(b[name]))
		}
	}
	return md.JoinParagraphs(all...)
}

func (r *richReader) list(b object) string {
	var items []string
	for _, value := range listOf(b["items"]) {
		item, _ := value.(object)
		marker := stringOf(item["label"])
		if !strings.ContainsFunc(marker, isAlphanumeric) { // a bullet of any shape
			marker = "-"
		}
		indent := "\n" + strings.Repeat(" ", min(len(marker), 8)+1)
		if item["has_checkbox"] == true {
			marker += " " + checkbox(item["is_checked"] == true)
		}
		items = append(items, marker+" "+strings.ReplaceAll(r.blocks(item["blocks"]), "\n", indent))
	}
	return strings.Join(items, "\n")
}

// table keeps each cell in its column, which a cell that spans others would otherwise shift.
func table(rows []any) string {
	const maxColumns = 20 // Telegram's limit, which here bounds a span
	escape := strings.NewReplacer("|", `\|`, "\n", "<br>")
	var grid [][]string
	coveredUntil := map[int]int{} // by column: the first row that no cell from above reaches into
	width := 0
	for y, row := range rows {
		var line []string
		for _, value := range listOf(row) {
			for coveredUntil[len(line)] > y {
				line = append(line, "")
			}
			cell, _ := value.(object)
			words := escape.Replace(inline(value))
			for range min(max(numberOf(cell["colspan"]), 1), maxColumns) {
				coveredUntil[len(line)] = y + int(numberOf(cell["rowspan"]))
				line, words = append(line, words), ""
			}
		}
		grid, width = append(grid, line), max(width, len(line))
	}
	if width == 0 {
		return ""
	}
	grid[0] = append(grid[0], make([]string, width-len(grid[0]))...) // Markdown drops what is wider than the first row
	var lines []string
	for _, line := range slices.Insert(grid, 1, slices.Repeat([]string{"---"}, width)) {
		lines = append(lines, "| "+strings.Join(line, " | ")+" |")
	}
	return strings.Join(lines, "\n")
}

// inline reads rich text, which is a string, a list of rich texts, or an object with a kind.
func inline(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case []any:
		var out strings.Builder
		for _, part := range value {
			out.WriteString(inline(part))
		}
		return out.String()
	case object:
		return span(value)
	}
	return ""
}

func span(s object) string {
	if m, ok := spanMarks(s); ok {
		t := newMarkedText(inline(s["text"]))
		t.wrapLines(0, len(t.units), m)
		return t.String()
	}
	switch kind := stringOf(s["type"]); {
	case kind == "anchor":
		return ""
	case kind == "mathematical_expression":
		return "$" + stringOf(s["expression"]) + "$"
	case kind == "button":
		return richButton(s["button"])
	case s["text"] != nil:
		return inline(s["text"])
	}
	var words []string
	for _, name := range wordFields(s) {
		words = append(words, inline(s[name]))
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

func spanMarks(s object) (marks, bool) {
	kind := stringOf(s["type"])
	switch kind {
	case "code":
		return marks{"`", "`"}, true
	case "marked":
		return marks{"==", "=="}, true
	case "subscript":
		return marks{"<sub>", "</sub>"}, true
	case "superscript":
		return marks{"<sup>", "</sup>"}, true
	case "date_time":
		return momentMarks(numberOf(s["unix_time"])), true
	case "url", "email_address", "phone_number":
		target := stringOf(s[kind])
		return linkMarks(target), target != "" && target != stringOf(s["text"])
	}
	return styleMarks(kind)
}

func richButton(value any) string {
	button, _ := value.(object)
	return describeButton(inline(button["text"]), stringOf(button["url"]))
}

// wordFields names the fields of an object that may hold words, in the order in which they are read.
func wordFields(o object) []string {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(o)), func(name string) bool {
		return strings.HasSuffix(name, "_id") || slices.Contains([]string{"type", "id", "align", "valign", "style"}, name)
	})
	place := map[string]int{"title": -3, "summary": -3, "label": -3, "text": -2, "blocks": -1, "caption": 1, "credit": 2}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(place[a]-place[b], strings.Compare(a, b)) })
	return names
}

func fenced(language, code string) string {
	fence := "```"
	for strings.Contains(code, fence) {
		fence += fence
	}
	return fence + language + "\n" + code + "\n" + fence
}

func listOf(value any) []any {
	list, _ := value.([]any)
	return list
}

func stringOf(value any) string {
	s, _ := value.(string)
	return s
}

func numberOf(value any) int64 {
	number, _ := value.(json.Number)
	n, _ := number.Int64()
	return n
}
