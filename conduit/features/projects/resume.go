package projects

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// mostOpened is how many of the newest transcripts are opened at most.
const mostOpened = 300

func (f *feature) resume(ctx context.Context, a *conduit.Action) error {
	// The id may come inside a pasted command, such as the one that /status gives.
	id := sessionID().FindString(strings.ToLower(a.Args))
	if id == "" {
		return f.slowListSessions(ctx, a)
	}
	for _, t := range f.history.transcripts() {
		if t.id != id {
			continue
		}
		if s, ok := t.read(); ok {
			return f.goTo(ctx, a, f.destination(s), false)
		}
	}
	return fmt.Errorf("there is no session `%s` on this machine: send /resume alone to choose a recent one", id)
}

func (f *feature) listSessions(ctx context.Context, a *conduit.Action) error {
	query := strings.ToLower(disk.Unquote(a.Args))
	sessions, err := f.find(ctx, a.Conversation, f.history.transcripts(), query)
	if err != nil {
		return err
	}
	if len(sessions) == 0 {
		text := md.Format("Claude Code has no other session to continue on this machine.")
		if query != "" {
			text = md.Format("No recent session has %s in its title or folder. Send /resume alone for the latest.", md.Code(md.Line(a.Args, 100)))
		}
		a.Say(outbox.Message{Text: text})
		return nil
	}
	var lines []md.Doc
	var destinations []store.Destination
	for i, s := range sessions {
		destinations = append(destinations, f.destination(s))
		lines = append(lines, md.Format("%d. %s · %s · %s ago", i+1, s.title, md.Code(filepath.Base(s.folder)), md.Elapsed(max(time.Since(s.changed), 0))))
	}
	text := md.Format("**Recent sessions**\n\n%s\n\nTap one to continue a copy of it here, in place of this session. To search, send `/resume words`.", md.Lines(lines...))
	return f.offerList(a, text, destinations, func(i int) md.Doc { return md.Format("%d. %s", i+1, md.Line(sessions[i].title, 36)) })
}

// find lists the newest sessions that have every word of query. It leaves out the conversation's
// own, and those of tasks, whose runs would crowd out all else.
func (f *feature) find(ctx context.Context, c store.Conversation, transcripts []transcript, query string) (found []session, err error) {
	conversations, err := f.DB.Conversations()
	if err != nil {
		return nil, err
	}
	skip := map[string]bool{}
	for _, other := range conversations {
		if !other.Fork && (other.ID == c.ID || !other.Bound) {
			skip[other.Session] = true
		}
	}
	opened := 0
	for _, t := range transcripts {
		if len(found) == mostListed || opened == mostOpened || ctx.Err() != nil {
			break
		}
		if skip[t.id] {
			continue
		}
		opened++
		if s, ok := t.read(); ok && f.matches(s, query) {
			found = append(found, s)
		}
	}
	return found, nil
}

func (f *feature) matches(s session, query string) bool {
	text := strings.ToLower(f.Renderer.Plain(s.title) + " " + s.folder)
	for word := range strings.FieldsSeq(query) {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}

func (f *feature) destination(s session) store.Destination {
	return store.Destination{Folder: s.folder, Session: s.id, Title: f.Renderer.Plain(s.title)}
}
