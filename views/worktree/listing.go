package worktree

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"conduit/conduit/disk"
	"conduit/views/patch"
)

// listing collects a diff file by file, and decides whose lines it shows.
type listing struct {
	folder   string
	isDenied func(name string) bool
	entries  []entry
	size     int // the bytes of all the entries' bodies
}

// entry is one file's part of the diff.
type entry struct {
	header string
	body   string // the hunks
	note   string // If set, it is shown in place of the body.
	state  string // as in patch.File
	secret bool
}

const (
	tooLarge   = "Not shown: too large\n"
	denied     = "Not shown: it is protected, or a rule denies reading it\n"
	unreadable = "Not shown: it cannot be read\n"
)

func (p *listing) hasRoom(size int) bool { return size <= maxFile && p.size+size <= maxPatch }

// add takes an entry with all the names that its file has had.
func (p *listing) add(e entry, names ...string) {
	if e.body == "" {
		p.entries = append(p.entries, e)
		return
	}
	if !p.hasRoom(len(e.body)) {
		p.entries = append(p.entries, entry{header: e.header, note: tooLarge})
		return
	}
	for _, name := range names {
		if note := p.hidingNote(name, e.body); note != "" {
			e.note, e.secret = note, true
			break
		}
	}
	p.size += len(e.body)
	p.entries = append(p.entries, e)
}

// hidingNote returns the note that stands in place of a secret file's lines, or "" for any other file.
func (p *listing) hidingNote(name, body string) string {
	if p.isDenied(name) {
		return denied
	}
	if reason := disk.SecretReason(filepath.Join(p.folder, name), []byte(body)); reason != "" {
		return "Not shown: " + quote(reason) + "\n"
	}
	return ""
}

func (p *listing) addTracked(header, body string) {
	file := patch.Parse(header)[0]
	names := []string{realName(file.Name, file.State != "renamed")}
	if file.OldName != "" {
		names = append(names, realName(file.OldName, false))
	}
	p.add(entry{header: header, body: body, state: file.State}, names...)
}

// realName unquotes a name that patch.Parse has left as git wrote it, because it has a line
// break. Such a name still has git's "a/" or "b/" before it, except in a rename.
func realName(name string, prefixed bool) string {
	plain, err := strconv.Unquote(name)
	if err != nil || !strings.ContainsAny(plain, "\n\r") {
		return name
	}
	if prefixed {
		_, plain, _ = strings.Cut(plain, "/")
	}
	return plain
}

// addNew writes the diff itself, as git would have to be given the file in its index.
func (p *listing) addNew(root *os.Root, name string) {
	mode, content, note := p.readNew(root, name)
	e := entry{note: note, state: "new"}
	e.header = fmt.Sprintf("diff --git %s %s\nnew file mode %s\n", quote("a/"+name), quote("b/"+name), mode)
	if content != "" {
		whole, ended := strings.CutSuffix(content, "\n")
		e.body = fmt.Sprintf("--- /dev/null\n+++ %s\n@@ -0,0 +1,%d @@\n+%s\n", quote("b/"+name), strings.Count(whole, "\n")+1, strings.ReplaceAll(whole, "\n", "\n+"))
		if !ended {
			e.body += "\\ No newline at end of file\n"
		}
	}
	p.add(e, name)
}

// readNew gives a file's content, or else a note. A link is never followed.
func (p *listing) readNew(root *os.Root, name string) (mode, content, note string) {
	const plain = "100644"
	info, err := root.Lstat(name)
	switch {
	case err != nil:
		return plain, "", unreadable
	case info.IsDir():
		return "160000", "", "A repository of its own\n"
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := root.Readlink(name)
		if err != nil {
			return plain, "", unreadable
		}
		return "120000", "", "A link to " + quote(target) + "\n"
	case !info.Mode().IsRegular():
		return plain, "", unreadable
	case !p.hasRoom(int(info.Size())):
		return plain, "", tooLarge
	case p.isDenied(name): // Such a file is not even opened.
		return plain, "", denied
	}
	mode = plain
	if info.Mode()&0o100 != 0 {
		mode = "100755"
	}
	data, err := root.ReadFile(name)
	switch {
	case err != nil:
		return mode, "", unreadable
	case bytes.IndexByte(data, 0) >= 0:
		return mode, "", "Binary file\n"
	}
	return mode, string(data), ""
}

// String returns the whole diff.
func (p *listing) String() string {
	p.hideUnstagedRenames("deleted", "new")
	p.hideUnstagedRenames("new", "deleted")
	var out strings.Builder
	for _, e := range p.entries {
		out.WriteString(e.header)
		if e.note != "" {
			out.WriteString(e.note)
		} else {
			out.WriteString(e.body)
		}
	}
	return out.String()
}

// hideUnstagedRenames covers a secret file that was moved with mv, which git lists as one deleted
// file and one new file. It hides each file in otherState that has at least half of its lines
// from the secret files in secretState. Half is also git's own threshold for a rename.
func (p *listing) hideUnstagedRenames(secretState, otherState string) {
	secretLines := map[string]bool{}
	for _, e := range p.entries {
		if e.secret && e.state == secretState {
			for _, line := range changedLines(e.body) {
				secretLines[line] = true
			}
		}
	}
	if len(secretLines) == 0 {
		return
	}
	for i, e := range p.entries {
		if e.note != "" || e.state != otherState {
			continue
		}
		lines, shared := changedLines(e.body), 0
		for _, line := range lines {
			if secretLines[line] {
				shared++
			}
		}
		if shared > 0 && 2*shared >= len(lines) {
			p.entries[i].note = "Not shown: it seems to be a secret file under another name\n"
		}
	}
}

// changedLines lists the added and removed lines that are not blank, without their signs.
func changedLines(body string) (lines []string) {
	for _, file := range patch.Parse(body) {
		for _, line := range file.Lines {
			if line.Kind != patch.Added && line.Kind != patch.Removed {
				continue
			}
			if text := strings.TrimSpace(line.Text[1:]); text != "" {
				lines = append(lines, text)
			}
		}
	}
	return lines
}

// quote keeps a name on one line, as git does.
func quote(name string) string {
	if quoted := strconv.Quote(name); quoted != `"`+name+`"` {
		return quoted
	}
	return name
}
