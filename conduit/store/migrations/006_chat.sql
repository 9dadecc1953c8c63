-- What each terminal chat shows. Rows are only added: a change to a message is a new row.
CREATE TABLE transcript (
    seq        INTEGER PRIMARY KEY AUTOINCREMENT,
    chat       TEXT NOT NULL,
    thread     TEXT NOT NULL,
    source     TEXT NOT NULL, -- what it was made from, so that a second try adds nothing
    message    TEXT NOT NULL,
    op         TEXT NOT NULL CHECK (op IN ('post', 'update', 'remove')),
    part       TEXT NOT NULL,
    written_at INTEGER NOT NULL,
    file       BLOB,
    UNIQUE (chat, source)
) STRICT;
CREATE INDEX transcript_chat ON transcript (chat);
CREATE INDEX transcript_message ON transcript (chat, message);

-- How far each chat's clients are known to have read.
CREATE TABLE transcript_marks (
    chat TEXT PRIMARY KEY,
    seq  INTEGER NOT NULL
) STRICT;
