package hooks

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// sheet is all that a call would do, made ready to read. It leaves out no part of the input.
type sheet []conduit.Detail

// arguments are a call's input. Each is taken out as it is shown, so that the rest can be listed.
type arguments map[string]json.RawMessage

func (a arguments) take(key string) (string, bool) {
	var text *string
	if json.Unmarshal(a[key], &text) != nil || text == nil {
		return "", false
	}
	delete(a, key)
	return *text, true
}

func describe(call store.ToolCall) sheet {
	var args arguments
	if json.Unmarshal(call.Input, &args) != nil {
		return sheet{{Language: "json", Text: string(call.Input)}}
	}
	var s sheet
	if !strings.HasPrefix(call.Tool, "mcp__") {
		if description, _ := args.take("description"); description != "" {
			s = append(s, conduit.Detail{Text: description, Prose: true})
		}
		if command, ok := args.take("command"); ok {
			s = append(s, conduit.Detail{Language: "bash", Text: command})
			if call.Cwd != "" && call.Cwd != call.Folder {
				s = append(s, conduit.Detail{Label: "In", Text: call.Cwd})
			}
		}
		if path, ok := args.take("file_path"); ok {
			s = append(s, describeFile(call, path, args)...)
		}
		if source, ok := args.take("new_source"); ok {
			s = append(s, conduit.Detail{Label: "New cell source", Language: "diff", Text: diff("cell", "", source)})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(args)) {
		e := conduit.Detail{Label: key}
		var isText bool
		if e.Text, isText = args.take(key); !isText {
			var indented bytes.Buffer
			_ = json.Indent(&indented, args[key], "", "  ") // it has been parsed
			e.Text = indented.String()
		}
		if strings.Contains(e.Text, "\n") || len(e.Text) > 200 {
			e.Language = "text"
			if key == "diff" {
				e.Language = "diff"
			}
		}
		s = append(s, e)
	}
	return s
}

func describeFile(call store.ToolCall, path string, args arguments) sheet {
	s := sheet{{Text: path}}
	if !filepath.IsAbs(path) {
		path = filepath.Join(call.Folder, path)
	}
	read, unseen := readText, "Replaces a file that cannot be shown"
	if elsewhere(call) {
		read, unseen = func(string) (string, bool) { return "", false }, "Replaces whatever that machine has there"
	} else if target := resolve(path); target != filepath.Clean(path) {
		s = append(s, conduit.Detail{Label: "Which is really", Text: target})
	}
	name := filepath.Base(path)
	if content, ok := args.take("content"); ok {
		before, readable := read(path)
		label := ""
		if !readable {
			label = unseen
		}
		return append(s, conduit.Detail{Label: label, Language: "diff", Text: diff(name, before, content)})
	}
	if args["old_string"] == nil || args["new_string"] == nil {
		return s
	}
	old, _ := args.take("old_string")
	replacement, _ := args.take("new_string")
	everywhere := string(args["replace_all"]) == "true"
	if string(args["replace_all"]) == "false" {
		delete(args, "replace_all")
	}
	// Claude Code matches loosely (line ends, quotes). Where we cannot, the two strings are the change.
	if whole, _ := read(path); old != "" && strings.Contains(whole, old) && (everywhere || strings.Count(whole, old) == 1) {
		old, replacement = whole, strings.ReplaceAll(whole, old, replacement)
	} else {
		old, replacement = old+"\n", replacement+"\n"
	}
	return append(s, conduit.Detail{Language: "diff", Text: diff(name, old, replacement)})
}

// resolve follows the links in as much of a path as exists.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(resolve(dir), filepath.Base(path))
	}
	return path
}

// readText counts a missing file as empty, and opens no device or pipe, which could block.
func readText(path string) (text string, readable bool) {
	const largest = 4 << 20
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return "", errors.Is(err, fs.ErrNotExist)
	}
	data, err := os.ReadFile(path)
	if err != nil || !utf8.Valid(data) {
		return "", false
	}
	return string(data), true
}

func diff(name, before, after string) string {
	if before == after {
		return "(no change)"
	}
	name = strings.ReplaceAll(name, "\n", "⏎")
	return udiff.Unified("a/"+name, "b/"+name, before, after)
}

func (s sheet) markdown() string {
	var pieces []string
	for _, e := range s {
		label := ""
		if e.Label != "" {
			label = md.Text(md.Visible(strings.ReplaceAll(e.Label, "\n", "⏎"))) + ":"
		}
		switch {
		case e.Prose:
			// Set apart as a quote, since Claude wrote it and it could imitate the card.
			pieces = append(pieces, md.Quote(md.Visible(e.Text)))
		case e.Language != "":
			pieces = append(pieces, label, md.Block(e.Language, e.Text))
		default:
			pieces = append(pieces, strings.TrimSpace(label+" "+md.Code(e.Text)))
		}
	}
	return md.Paragraphs(pieces...)
}

func (s sheet) plain() string {
	var out strings.Builder
	for _, e := range s {
		if e.Label != "" {
			out.WriteString(e.Label + ":\n")
		}
		out.WriteString(e.Text + "\n\n")
	}
	return md.Visible(out.String())
}

// width is how much of a message text takes up, as Telegram counts once tabs are spaces.
func width(text string) int { return len(utf16.Encode([]rune(text))) + 3*strings.Count(text, "\t") }
