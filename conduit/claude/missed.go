package claude

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"
)

// A child never rereads its transcript, so it misses the turns that another process adds to its
// session, as the owner's own Claude Code does at the desk. This file finds those.

// MissedTurns is what others have added to a child's session since it was last asked. Asking reads
// only the new part of the transcript, and does not wait for the child.
type MissedTurns struct {
	Messages []Message // empty if nothing was missed
	// Diverged says that the child has gone on from before them, so that resuming the session
	// would not bring back both its turns and theirs.
	Diverged bool
}

func (m *MissedTurns) ask(_ context.Context, c *Child) (err error) {
	*m, err = c.transcript.readOn()
	return err
}

// transcriptWatch tells a child's own messages in its transcript from those of others.
type transcriptWatch struct {
	transcripts string    // see TranscriptFolder
	since       time.Time // the child has all that is older

	mu      sync.Mutex
	session string
	path    string // empty until the file has been found
	offset  int64  // how much of it has been read
	own     map[string]bool
	prompts []Message // of others, since the model last answered
}

// watchTranscript must be called before the child starts.
func watchTranscript(o Options) *transcriptWatch {
	home, _ := os.UserHomeDir() // It counts only if the child's environment has none.
	w := &transcriptWatch{transcripts: TranscriptFolder(home, o.Env), since: time.Now(), own: map[string]bool{}}
	if o.Resume == "" || o.Fork {
		return w
	}
	w.session, w.path = o.Resume, findTranscript(w.transcripts, o.Resume)
	if info, err := os.Stat(w.path); err == nil {
		w.offset = info.Size()
	}
	return w
}

// note follows a line of the child's output.
func (w *transcriptWatch) note(line *wireLine) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case line.Subtype == "init" && line.Session != w.session:
		w.session, w.path, w.offset = line.Session, "", 0
	case line.Parent != "": // A subagent has a transcript of its own.
	case line.Type == "command_lifecycle":
		w.own[line.Command] = true
	case line.Type == "assistant", line.Subtype == compactBoundary:
		w.own[line.UUID] = true
	}
}

func (w *transcriptWatch) readOn() (MissedTurns, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.session == "" {
		return MissedTurns{}, nil
	}
	file, err := os.Open(w.path)
	if errors.Is(err, fs.ErrNotExist) { // It is new, or has moved with the session's folder.
		w.path = findTranscript(w.transcripts, w.session)
		file, err = os.Open(w.path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return MissedTurns{}, nil
	}
	if err != nil {
		return MissedTurns{}, fmt.Errorf("open the transcript: %w", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return MissedTurns{}, fmt.Errorf("look at the transcript: %w", err)
	}
	// Claude Code sometimes cuts a transcript's last message off again.
	w.offset = min(w.offset, info.Size())
	return w.scan(bufio.NewReader(io.NewSectionReader(file, w.offset, info.Size()-w.offset)))
}

// scan takes only the model's work for a sign of another process, since a child writes much in
// the user's name that it never reports.
func (w *transcriptWatch) scan(lines *bufio.Reader) (missed MissedTurns, _ error) {
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) { // A line that is half written is left for the next time.
			return missed, nil
		}
		if err != nil {
			return missed, fmt.Errorf("read the transcript: %w", err)
		}
		w.offset += int64(len(line))
		var e messageEntry
		if !mayBeMessage(line) || json.Unmarshal(line, &e) != nil || e.IsSidechain || e.At.Before(w.since.Truncate(time.Millisecond)) {
			continue
		}
		switch isOwn := w.own[e.UUID]; {
		case e.isModelsWork() && isOwn:
			missed.Diverged, w.prompts = len(missed.Messages) > 0, nil
		case e.isModelsWork():
			missed.Messages = append(append(missed.Messages, w.prompts...), e.message())
			w.prompts = nil
		case !isOwn && e.message().Text != "":
			w.prompts = append(w.prompts, e.message())
		}
	}
}

// mayBeMessage spares the decoder most of a transcript's bytes, which are records of other kinds.
func mayBeMessage(line []byte) bool {
	for _, mark := range []string{`"type":"user"`, `"type":"assistant"`, compactBoundary} {
		if bytes.Contains(line, []byte(mark)) {
			return true
		}
	}
	return false
}
