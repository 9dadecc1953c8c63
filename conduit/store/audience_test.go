package store

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestWhatTheFirstReleaseQueuedIsWidenedOnlyWhereItWasPublic(t *testing.T) {
	data, err := os.ReadFile("testdata/0.1.0.db")
	path := filepath.Join(t.TempDir(), "conduit.db")
	check(t, errors.Join(err, os.WriteFile(path, data, 0o600)))
	old, err := sql.Open("sqlite", path)
	check(t, err)
	_, err = old.Exec(`
		INSERT INTO conversations VALUES (9, 'telegram', 'shared', '', 1, '', 1, 'session', 1, 0, '', '', '', 0);
		INSERT INTO outbox (channel, chat, thread, tag, message, remove, part, conversation, route, request, doubt, failure, aside, queued_at) VALUES
			('telegram', 'shared', '', '', '', 0, '{"body":"public"}', 9, '', '', 0, '', 0, 0),
			('telegram', 'shared', '', '', '', 0, '{"body":"private","private":true}', 1, '', '', 0, '', 0, 0),
			('telegram', 'moved', '', '', '', 0, '{"body":"unknown"}', 1, '', '', 0, '', 0, 0);
		INSERT INTO requests VALUES
			('open', 9, '', 'tool', '', '[]', '{}', '{}', 'lapsed', '{}', 0, 0, 0),
			('earlier', 9, '', 'tool', '', '[]', '{}', '{}', 'withdrawn', '{}', 0, 0, 0),
			('owners', 1, '', 'tool', '', '[]', '{}', '{}', 'lapsed', '{}', 0, 0, 0)`)
	check(t, errors.Join(err, old.Close()))

	db, err := Open(path)
	check(t, err)
	defer db.Close()
	for body, want := range map[string]Audience{"public": Group, "private": Owner, "unknown": Owner} {
		row, err := one(db.Reader, "find a row", (*Outgoing).fields, `SELECT `+outgoingColumns+` FROM outbox WHERE part ->> 'body' = ?`, body)
		if err != nil || row.Audience != want {
			t.Errorf("the %s message has the audience %d (%v)", body, row.Audience, err)
		}
	}
	// Its transcript has the owner's CLAUDE.md and skills.
	if shared, err := db.Conversation(9); err != nil || shared.Session != "" || shared.Answered {
		t.Errorf("the group goes on as %+v (%v)", shared, err)
	}
	for id, want := range map[string]Audience{"open": Group, "earlier": Owner, "owners": Owner} {
		if q, err := db.Request(id); err != nil || q.Audience != want {
			t.Errorf("the request %q has the audience %d (%v)", id, q.Audience, err)
		}
	}
}
