package approval

import (
	"cmp"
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
)

// This file has the part of a card that shows what a call would do to a file.

const (
	largestFile = 4 << 20 // No diff is made from a larger file.
	longestPath = 4096    // A longer path cannot name a file.
)

// describeFile takes the arguments that name a file and change it. Only for Claude Code's own
// tools is their meaning known, so only they get a diff.
func (p *Policy) describeFile(q store.Request, args arguments) callDetails {
	call := q.Call
	written, ok := args.take(pathField(call.Tool))
	if !ok {
		return nil
	}
	s := callDetails{{Text: written}}
	before := fileText{err: errNotShown}
	if path := p.localPath(call, written); path != "" {
		chain := disk.LinkChain(path)
		if target := chain[len(chain)-1]; target != path {
			s = append(s, conduit.Detail{Label: "A link leads this path to", Text: target})
		}
		reason := p.reasonToHide(q, path)
		_, err := os.Stat(path)
		switch {
		case err != nil:
			before.err = err
		case reason != "":
			s = append(s, conduit.Detail{Label: "Its current content is not shown, because", Text: reason})
		default:
			before.text, before.err = readText(path)
		}
	}
	name := filepath.Base(p.Renderer.Redact(written))
	switch call.Tool {
	case "Write":
		if content, ok := args.take("content"); ok {
			s = append(s, p.describeWrite(name, before, content))
		}
	case "Edit":
		s = append(s, p.describeEdit(name, before, args)...)
	case "NotebookEdit":
		if source, _ := args.text("new_source"); source != "" {
			delete(args, "new_source")
			s = append(s, conduit.Detail{Label: "New cell source", Language: "diff", Text: p.diff("cell", "", source)})
		}
	}
	return s
}

func pathField(tool string) string {
	if tool == "NotebookEdit" {
		return "notebook_path"
	}
	return "file_path"
}

// localPath makes a call's path absolute. It returns "" for a file that cannot be read from here.
func (p *Policy) localPath(call store.ToolCall, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(p.ruleStore.home, rest)
	}
	if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
		path = filepath.Join(cmp.Or(call.Cwd, call.Folder), path)
	}
	if isRemote(call) || !filepath.IsAbs(path) || len(path) > longestPath {
		return ""
	}
	return filepath.Clean(path)
}

// reasonToHide says why a card must not quote a file's present lines, or returns "" if it may.
func (p *Policy) reasonToHide(q store.Request, path string) string {
	reason, err := p.checkRead(q, path)
	if err != nil {
		return err.Error()
	}
	if reason != "" {
		return reason // A protected file is not even opened.
	}
	return disk.SecretReason(path)
}

// fileText is what a card may show of a file as it is now. With an error, the text is empty.
type fileText struct {
	text string
	err  error
}

func (p *Policy) describeWrite(name string, before fileText, content string) conduit.Detail {
	missing := errors.Is(before.err, fs.ErrNotExist)
	switch {
	case missing && content == "":
		return conduit.Detail{Label: "Creates the file", Text: "(empty)"}
	case missing, before.err == nil:
		return conduit.Detail{Language: "diff", Text: p.diff(name, before.text, content)}
	}
	e := conduit.Detail{Label: "Replaces whatever is there, which cannot be shown", Text: "(an empty file)"}
	if content != "" {
		e.Language, e.Text = "diff", p.diff(name, "", content)
	}
	return e
}

// describeEdit shows the diff that results from applying the edit as Claude Code would.
func (p *Policy) describeEdit(name string, before fileText, args arguments) callDetails {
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
	whole := strings.ReplaceAll(before.text, "\r\n", "\n")
	// A deletion takes the line break after it too, which can join two lines.
	joins := replacement == "" && !strings.HasSuffix(old, "\n")
	matches := strings.Count(whole, old)
	// An edit inside a secret would leave the rest of it in the new line, where it is not recognised.
	cutsSecret := matches != strings.Count(p.Renderer.Redact(whole), p.Renderer.Redact(old))
	if old != "" && !cutsSecret && (matches == 1 || matches > 1 && everywhere) && matches*len(replacement) <= largestFile {
		if joins && strings.Contains(whole, old+"\n") {
			old += "\n"
		}
		return callDetails{{Language: "diff", Text: p.diff(name, whole, strings.ReplaceAll(whole, old, replacement))}}
	}
	// Claude Code matches quotes loosely. Where the place cannot be found here, the two strings are the change.
	label := "The change alone, without the lines around it"
	if joins {
		label += ". A line break that follows is deleted too"
	}
	return callDetails{{Label: label, Language: "diff", Text: p.diff(name, old+"\n", replacement+"\n")}}
}

var errNotShown = errors.New("the file cannot be shown")

// readText opens only regular files, since a device or a pipe could block.
func readText(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > largestFile {
		return "", errNotShown
	}
	data, err := os.ReadFile(path)
	if err != nil || !utf8.Valid(data) {
		return "", errNotShown
	}
	return string(data), nil
}

func (p *Policy) diff(name, before, after string) string {
	if before == after {
		return "(no change)"
	}
	// A diff takes lines apart, so a secret of several lines is blanked first. Any other is left to
	// the renderer, so that a line in which only a secret changes is still shown.
	both := before + after
	if strings.Count(p.Renderer.Redact(both), "\n") != strings.Count(both, "\n") {
		before, after = p.Renderer.Redact(before), p.Renderer.Redact(after)
	}
	name = strings.ReplaceAll(name, "\n", "⏎")
	return cmp.Or(udiff.Unified("a/"+name, "b/"+name, before, after), "(only a secret changes)")
}
