package projects

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/lazy"
	"conduit/conduit/md"
)

// A transcript can have hundreds of megabytes, so only its ends are read. The head is read just
// as far as the first prompt, which is long only if it holds pictures. A line that a limit cuts
// is no longer JSON, so nothing of it is shown.
const (
	headLimit = 4 << 20
	tailLimit = 64 << 10
)

var sessionID = lazy.Regexp(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// history is the folder in which Claude Code keeps a folder of transcripts for each project.
// Claude Code writes and prunes them at any time, so whatever cannot be read is passed over.
type history string

// findHistory goes by the children's environment.
func findHistory(home string, env []string) history {
	return history(claude.TranscriptFolder(home, env))
}

// transcript is a session's file.
type transcript struct {
	id, path string
	changed  time.Time
}

// transcripts lists them newest first, and opens none.
func (h history) transcripts() (all []transcript) {
	projects, _ := os.ReadDir(string(h))
	for _, project := range projects {
		dir := filepath.Join(string(h), project.Name())
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			id, ok := strings.CutSuffix(entry.Name(), ".jsonl")
			if !ok || id == "" || sessionID().FindString(id) != id {
				continue
			}
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
				all = append(all, transcript{id, filepath.Join(dir, entry.Name()), info.ModTime()})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b transcript) int { return b.changed.Compare(a.changed) })
	return all
}

// folders lists where the latest sessions ran, the newest first.
func (h history) folders(ctx context.Context, most int) (folders []string) {
	done, opened := map[string]bool{}, 0
	for _, t := range h.transcripts() {
		if len(folders) == most || opened == mostOpened || ctx.Err() != nil {
			break
		}
		if project := filepath.Dir(t.path); !done[project] {
			opened++
			if s, ok := t.read(); ok && s.folder != "" {
				done[project] = true
				folders = append(folders, s.folder)
			}
		}
	}
	return folders
}

// session is what a transcript tells. Its folder is empty if it does not.
type session struct {
	transcript
	folder string
	title  md.Doc
}

// entry is what is wanted of a transcript's lines, which are of many kinds.
type entry struct {
	Type, Cwd                                 string
	IsMeta, IsSidechain                       bool
	CustomTitle, AITitle, Summary, LastPrompt string
	Timestamp                                 time.Time
	Message                                   struct{ Content json.RawMessage }
}

// findings is what the lines that have been read of a transcript say.
type findings struct {
	folder      string
	hasMessages bool
	firstPrompt string
	latest      entry // the latest of each kind of title, and the latest prompt
}

// read says false if nobody ever spoke in the session, which then cannot be resumed.
func (t transcript) read() (session, bool) {
	file, err := os.Open(t.path)
	if err != nil {
		return session{}, false
	}
	defer file.Close()
	var found findings
	found.readHead(file)
	s := session{transcript: t}
	for line := range bytes.Lines(readTail(file)) {
		// The file's date may have been moved up, to keep Claude Code from deleting it.
		if at := found.add(line).Timestamp; !at.IsZero() && at.Before(t.changed) {
			s.changed = at
		}
	}
	latest := found.latest
	s.folder = found.folder
	s.title = title(cmp.Or(latest.CustomTitle, latest.AITitle, latest.Summary, found.firstPrompt, unlessTagged(latest.LastPrompt), "Untitled"))
	return s, found.hasMessages
}

// readHead reads up to the first prompt that has words of the owner's. It gives up soon after one
// that has none, such as a picture.
func (f *findings) readHead(file io.Reader) {
	head := bufio.NewReader(io.LimitReader(file, headLimit))
	for pastFirst := 0; f.firstPrompt == "" && pastFirst < tailLimit; {
		line, err := head.ReadBytes('\n')
		if f.hasMessages {
			pastFirst += len(line)
		}
		if e := f.add(line); e.Type == "user" && !e.IsMeta {
			f.firstPrompt = ownWords(e.Message.Content)
		}
		if err != nil {
			return
		}
	}
}

func readTail(file *os.File) []byte {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil
	}
	tail, _ := io.ReadAll(io.NewSectionReader(file, max(size-tailLimit, 0), tailLimit)) // what was read is still of use
	return tail
}

// add takes in a line, and gives its entry. That is zero for a subagent's line, or one that is not JSON.
func (f *findings) add(line []byte) entry {
	var e entry
	if json.Unmarshal(line, &e) != nil || e.IsSidechain {
		return entry{}
	}
	if f.folder == "" && filepath.IsAbs(e.Cwd) { // later lines have the folder that the shell has moved to
		f.folder = e.Cwd
	}
	if e.Type == "user" || e.Type == "assistant" || e.LastPrompt != "" {
		f.hasMessages = true
	}
	f.latest.CustomTitle = cmp.Or(e.CustomTitle, f.latest.CustomTitle)
	f.latest.AITitle = cmp.Or(e.AITitle, f.latest.AITitle)
	f.latest.Summary = cmp.Or(e.Summary, f.latest.Summary)
	f.latest.LastPrompt = cmp.Or(e.LastPrompt, f.latest.LastPrompt)
	return e
}

// title shortens a session's name. Claude Code may have cut it already, as it does the last
// prompt, and so have left the start of a secret before its ellipsis.
func title(name string) md.Doc {
	const length = 80
	if start, wasCut := strings.CutSuffix(name, "…"); wasCut {
		return md.Line(md.Format("%s…", md.Draft(start)), length)
	}
	return md.Line(name, length)
}

// ownWords finds what was typed in a user message, whose content is text or blocks.
func ownWords(content json.RawMessage) string {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return unlessTagged(text)
	}
	var blocks []struct{ Text string }
	_ = json.Unmarshal(content, &blocks) // anything else has no words
	for _, block := range blocks {
		if words := unlessTagged(block.Text); words != "" {
			return words
		}
	}
	return ""
}

// unlessTagged drops what Claude Code or Conduit added to a prompt, which opens with a tag.
func unlessTagged(text string) string {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "<") {
		return ""
	}
	return text
}
