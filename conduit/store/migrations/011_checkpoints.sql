-- If set, the session goes on from this message of its transcript, and forgets all after it.
ALTER TABLE conversations ADD COLUMN resume_at TEXT NOT NULL DEFAULT '';

-- What a conversation's Claude is told with its next turn.
CREATE TABLE notes (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    audience     INTEGER NOT NULL,
    text         TEXT NOT NULL,
    material     TEXT NOT NULL
) STRICT;
CREATE INDEX notes_conversation ON notes (conversation);

-- What one turn did to its folder. The files themselves are in a git store beside the database.
CREATE TABLE checkpoints (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL,
    turn         TEXT NOT NULL, -- empty while it has only work that ran between turns
    channel      TEXT NOT NULL,
    chat         TEXT NOT NULL,
    thread       TEXT NOT NULL,
    audience     INTEGER NOT NULL,
    folder       TEXT NOT NULL,
    title        TEXT NOT NULL,
    input        TEXT NOT NULL, -- the id of the turn's message in Claude Code's transcript
    before       TEXT NOT NULL,
    after        TEXT NOT NULL, -- empty while the work goes on
    late         INTEGER NOT NULL, -- the folder could not be recorded when the work ended
    changes      TEXT NOT NULL,
    receipt      TEXT NOT NULL CHECK (receipt IN ('with answer', 'apart', 'sent')),
    undone       INTEGER NOT NULL,
    started_at   INTEGER NOT NULL,
    ended_at     INTEGER NOT NULL
) STRICT;
CREATE INDEX checkpoints_conversation ON checkpoints (conversation);
CREATE INDEX checkpoints_unsent ON checkpoints (conversation) WHERE receipt != 'sent';

-- An offer to take some turns back, and how far that has got.
CREATE TABLE undos (
    id          TEXT PRIMARY KEY,
    address     TEXT NOT NULL, -- of its card
    audience    INTEGER NOT NULL,
    checkpoints TEXT NOT NULL,
    folder      TEXT NOT NULL,
    state       TEXT NOT NULL CHECK (state IN ('offered', 'undoing', 'undone', 'redoing', 'closed')),
    plan        TEXT NOT NULL,
    before      TEXT NOT NULL,
    after       TEXT NOT NULL,
    rewind      TEXT NOT NULL,
    offered_at  INTEGER NOT NULL
) STRICT;
