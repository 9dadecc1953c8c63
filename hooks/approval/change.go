package approval

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"conduit/conduit"
	"conduit/conduit/disk"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// This file has the part of a sheet that shows what a call would do to a file.

const (
	largestFile = 4 << 20 // that a diff is made from
	longestPath = 4096    // that can name a file
)

// describeFile takes the arguments that name a file and change it. Only for Claude Code's own
// tools is their meaning known, so only they get a diff.
func describeFile(call store.ToolCall, place rules.Place, args arguments) sheet {
	key := "file_path"
	if call.Tool == "NotebookEdit" {
		key = "notebook_path"
	}
	written, ok := args.take(key)
	if !ok {
		return nil
	}
	s, path := sheet{{Text: written}}, locate(call, written)
	if path != "" {
		if target := resolve(path); target != path {
			s = append(s, conduit.Detail{Label: "Which is really", Text: target})
		}
		if isSecret(place, path) {
			path = "" // a diff would send what it holds to the chat
		}
	}
	name := filepath.Base(written)
	switch call.Tool {
	case "Write":
		if content, ok := args.take("content"); ok {
			s = append(s, describeWrite(name, path, content))
		}
	case "Edit":
		s = append(s, describeEdit(name, path, args)...)
	case "NotebookEdit":
		if source, _ := args.text("new_source"); source != "" {
			delete(args, "new_source")
			s = append(s, conduit.Detail{Label: "New cell source", Language: "diff", Text: diff("cell", "", source)})
		}
	}
	return s
}

// locate is empty for a file that cannot be looked at from here.
func locate(call store.ToolCall, path string) string {
	if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
		path = filepath.Join(cmp.Or(call.Cwd, call.Folder), path)
	}
	if elsewhere(call) || !filepath.IsAbs(path) || len(path) > longestPath {
		return ""
	}
	return filepath.Clean(path)
}

func isSecret(place rules.Place, path string) bool {
	input, _ := json.Marshal(map[string]string{"file_path": path}) // strings always encode
	return rules.Set{}.Judge(place, rules.Call{Tool: "Read", Input: input}).Guarded
}

func describeWrite(name, path, content string) conduit.Detail {
	before, err := readText(path)
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case missing && content == "":
		return conduit.Detail{Label: "Creates the file", Text: "(empty)"}
	case missing, err == nil:
		return conduit.Detail{Language: "diff", Text: diff(name, before, content)}
	}
	e := conduit.Detail{Label: "Replaces whatever is there, which cannot be shown", Text: "(an empty file)"}
	if content != "" {
		e.Language, e.Text = "diff", diff(name, "", content)
	}
	return e
}

// describeEdit does to the file what Claude Code would.
func describeEdit(name, path string, args arguments) sheet {
	old, hasOld := args.text("old_string")
	replacement, hasNew := args.text("new_string")
	if !hasOld || !hasNew {
		return nil
	}
	delete(args, "old_string")
	delete(args, "new_string")
	everywhere := string(args["replace_all"]) == "true"
	if string(args["replace_all"]) == "false" {
		delete(args, "replace_all")
	}
	whole, _ := readText(path)
	whole = strings.ReplaceAll(whole, "\r\n", "\n")
	// A deletion takes the line break after it too, which can join two lines.
	joins := replacement == "" && !strings.HasSuffix(old, "\n")
	if n := strings.Count(whole, old); old != "" && (n == 1 || n > 1 && everywhere) && n*len(replacement) <= largestFile {
		if joins && strings.Contains(whole, old+"\n") {
			old += "\n"
		}
		return sheet{{Language: "diff", Text: diff(name, whole, strings.ReplaceAll(whole, old, replacement))}}
	}
	// Claude Code matches quotes loosely. Where the place cannot be found here, the two strings are the change.
	label := "Without the file around it"
	if joins {
		label += ". A line break that follows is deleted too"
	}
	return sheet{{Label: label, Language: "diff", Text: diff(name, old+"\n", replacement+"\n")}}
}

// resolve follows the links in a path, also one whose target a write would create.
func resolve(path string) string {
	const mostLinks = 40 // the system gives up there too
	for range mostLinks {
		path = disk.RealPath(path)
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return path
}

var errUnseen = errors.New("the file cannot be shown")

// readText opens no device or pipe, which could block.
func readText(path string) (string, error) {
	if path == "" {
		return "", errUnseen
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > largestFile {
		return "", errUnseen
	}
	data, err := os.ReadFile(path)
	if err != nil || !utf8.Valid(data) {
		return "", errUnseen
	}
	return string(data), nil
}

func diff(name, before, after string) string {
	if before == after {
		return "(no change)"
	}
	name = strings.ReplaceAll(name, "\n", "⏎")
	return udiff.Unified("a/"+name, "b/"+name, before, after)
}
