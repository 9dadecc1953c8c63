package conduit

import (
	"context"
	"strings"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

// This file keeps a session's history whole.

// catchUp deals with the turns that another process has added to the child's session. If it can,
// it stops the child, since the next one resumes the session with them. That would end background
// work, or leave out what the child has done since, so Claude then gets them in a note. It says
// whether it has left one.
func (c *conversation) catchUp() (noted bool) {
	ch := c.child
	if c.current() != nil { // The child's own latest message may be in the file before it has been read here.
		return false
	}
	var missed claude.MissedTurns
	if err := ch.Ask(c.all.closing, &missed); err != nil {
		c.Log.Warn("look for turns that were taken elsewhere", "conversation", c.id, "error", err)
	}
	if len(missed.Messages) == 0 {
		return false
	}
	if !missed.Diverged && !c.childIsBusy() && len(ch.family.Detached) == 0 {
		c.stopChild(because("the session was continued in a terminal"))
		return false
	}
	note := store.Note{
		Conversation: c.id, Audience: ch.audience,
		Text:     "The owner has meanwhile continued this session in a terminal. What was said and done there is attached.",
		Material: []store.Material{{Source: "this session, as it went on in a terminal", Text: c.retell(missed.Messages)}},
	}
	return c.save(func(tx *store.Tx) error { return tx.AddNote(note) })
}

// retell puts messages in plain lines. Of a long stretch, it keeps the end.
func (c *conversation) retell(messages []claude.Message) string {
	const longestMessage, longest = 8000, 60_000
	var lines []md.Doc
	for _, m := range messages {
		if m.Text != "" {
			lines = append(lines, md.Format("%s: %s", m.Role, md.Head(m.Text, longestMessage)))
		}
		for _, call := range m.Calls {
			lines = append(lines, md.Format("tool call: %s %s", call.Tool, md.Line(claude.Subject(call.Input), 300)))
		}
	}
	return strings.TrimSpace(c.Renderer.Plain(md.Tail(md.Lines(lines...), longest)))
}

// keepTranscripts saves the sessions of all stored conversations from Claude Code's sweep, hourly.
func (cs *Conversations) keepTranscripts(ctx context.Context) error {
	var due time.Time
	for {
		// The wall clock decides, as a sweep may follow soon after the machine has slept for weeks.
		if now := time.Now().Round(0); now.After(due) {
			due = now.Add(time.Hour)
			if err := cs.deps.touchTranscripts(); err != nil {
				cs.deps.Log.Warn("keep the transcripts", "error", err)
			}
		}
		if !retry.Sleep(ctx, longestWait) {
			return nil
		}
	}
}

func (d *Deps) touchTranscripts() error {
	rows, err := d.DB.Conversations()
	if err != nil {
		return err
	}
	runs, err := d.DB.LatestRuns()
	if err != nil {
		return err
	}
	isLatestRun, sessions := map[int64]bool{}, map[string]bool{}
	for _, run := range runs {
		isLatestRun[run.Conversation] = true
	}
	for _, row := range rows {
		if row.Session != "" && (row.Bound || isLatestRun[row.ID]) {
			sessions[row.Session] = true
		}
	}
	return claude.KeepTranscripts(claude.TranscriptFolder(d.Paths.Home, d.ChildEnv), sessions)
}
