package store

import "time"

// EntryOp is what an entry does to its message.
type EntryOp string

// A message is Posted once, and may then be Updated or Removed.
const (
	Posted  EntryOp = "post"
	Updated EntryOp = "update"
	Removed EntryOp = "remove"
)

// Entry is a row of a terminal chat's transcript.
type Entry struct {
	Seq          int64
	Chat, Thread string
	Source       string // unique in its chat
	Message      string
	Op           EntryOp
	Part         Part // when read, its File has no Data: see EntryFile
	At           time.Time
	FileSize     int
}

const entryColumns = `seq, chat, thread, source, message, op, part, written_at, coalesce(length(file), 0)`

func (e *Entry) fields() []any {
	return []any{&e.Seq, &e.Chat, &e.Thread, &e.Source, &e.Message, &e.Op, asJSON{&e.Part}, millis{&e.At}, &e.FileSize}
}

// AddEntry appends e, unless its chat has one from the same source.
func (tx *Tx) AddEntry(e Entry) error {
	var data []byte
	if file := e.Part.File; file != nil {
		data, e.Part.File = file.Data, &File{Name: file.Name, Picture: file.Picture}
	}
	return tx.exec("add to a transcript",
		`INSERT INTO transcript (chat, thread, source, message, op, part, written_at, file) VALUES `+marks(8)+` ON CONFLICT DO NOTHING`,
		e.Chat, e.Thread, e.Source, e.Message, e.Op, asJSON{e.Part}, millis{&e.At}, data)
}

// EntriesAfter lists the next few entries of a chat or, if thread is set, those in that
// part of it and those that end one of its messages, as a stop from elsewhere does.
func (r Reader) EntriesAfter(chat, thread string, seq int64, limit int) ([]Entry, error) {
	return all(r, "read a transcript", (*Entry).fields,
		`SELECT `+entryColumns+` FROM transcript t WHERE chat = ?1 AND seq > ?3 AND (?2 IN ('', thread) OR EXISTS (
			SELECT 1 FROM json_each(t.part, '$.ends') e CROSS JOIN transcript own
			WHERE own.chat = ?1 AND own.message = e.value AND own.thread = ?2))
		 ORDER BY seq LIMIT ?4`, chat, thread, seq, limit)
}

// LatestEntry is a message as it now stands.
func (r Reader) LatestEntry(chat, message string) (Entry, error) {
	return one(r, "find a message", (*Entry).fields,
		`SELECT `+entryColumns+` FROM transcript WHERE chat = ? AND message = ? ORDER BY seq DESC LIMIT 1`, chat, message)
}

// EntryFile is the content of a message's file.
func (r Reader) EntryFile(chat, message string) ([]byte, error) {
	return one(r, "read a message's file", scalar[[]byte], `SELECT coalesce(
		(SELECT file FROM transcript WHERE chat = ? AND message = ? AND file IS NOT NULL ORDER BY seq DESC LIMIT 1), x'')`, chat, message)
}

// SeqBeforeLast is the place that a chat's last n entries follow.
func (r Reader) SeqBeforeLast(chat string, n int) (int64, error) {
	return one(r, "find a place in a transcript", scalar[int64],
		`SELECT coalesce((SELECT seq FROM transcript WHERE chat = ? ORDER BY seq DESC LIMIT 1 OFFSET ?), 0)`, chat, n)
}

// SeqBeforeTime is the place that a chat's entries from t on follow. A later entry may have an earlier time.
func (r Reader) SeqBeforeTime(chat string, t time.Time) (int64, error) {
	return one(r, "find a place in a transcript", scalar[int64],
		`SELECT coalesce(min(seq) FILTER (WHERE written_at >= ?) - 1, max(seq), 0) FROM transcript WHERE chat = ?`, millis{&t}, chat)
}

// ReadMark is how far a chat's clients are known to have read.
func (r Reader) ReadMark(chat string) (int64, error) {
	return one(r, "load a read mark", scalar[int64], `SELECT coalesce((SELECT seq FROM transcript_marks WHERE chat = ?), 0)`, chat)
}

// AdvanceReadMark never moves the mark back.
func (tx *Tx) AdvanceReadMark(chat string, seq int64) error {
	return tx.exec("save a read mark", `INSERT INTO transcript_marks VALUES (?, ?) ON CONFLICT DO UPDATE SET seq = max(seq, excluded.seq)`, chat, seq)
}

// PruneTranscripts deletes entries from before cutoff. Unread ones stay, unless a script
// asked for them, and so do the cards of a request that is still pending.
func (tx *Tx) PruneTranscripts(cutoff time.Time) error {
	return tx.exec("prune the transcripts", `DELETE FROM transcript
		WHERE written_at < min(?1, coalesce((SELECT min(created_at) FROM requests WHERE state = 'pending'), ?1))
		AND (thread != '' OR seq <= (SELECT seq FROM transcript_marks m WHERE m.chat = transcript.chat))`, cutoff.UnixMilli())
}

// TurnsElsewhere lists the latest few that a conversation has had outside a chat, oldest
// first. Jobs are left out: only their feature knows whether they were shown.
func (r Reader) TurnsElsewhere(conversation int64, here Address, limit int) ([]Turn, error) {
	return all(r, "list the latest turns", (*Turn).fields, `SELECT * FROM (
		SELECT `+turnColumns+` FROM turns t WHERE conversation = ? AND outcome != ? AND NOT (channel = ? AND chat = ?)
		AND NOT EXISTS (SELECT 1 FROM inbox WHERE turn = t.id AND content ->> 'errand' IS NOT NULL)
		ORDER BY started_at DESC LIMIT ?) ORDER BY started_at`, conversation, Retried, here.Channel, here.Chat, limit)
}
