-- The messages that were joined into one input, so that an edit of one can make it anew.
CREATE TABLE pieces (
    id          INTEGER PRIMARY KEY,
    channel     TEXT NOT NULL,
    chat        TEXT NOT NULL,
    message     TEXT NOT NULL,
    whole       TEXT NOT NULL, -- the message that the input is known by
    content     TEXT NOT NULL,
    received_at INTEGER NOT NULL,
    UNIQUE (channel, chat, message)
) STRICT;

-- The attachments that Conduit has put in project folders, and so may delete.
CREATE TABLE saved_files (
    path       TEXT PRIMARY KEY,
    written_at INTEGER NOT NULL -- its modification time, which tells whether it has been changed
) STRICT;

-- What the buttons of /cd and /resume stand for. A path does not fit in a button.
CREATE TABLE destinations (
    id           TEXT PRIMARY KEY,
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    shared       INTEGER NOT NULL,
    folder       TEXT NOT NULL,
    session      TEXT NOT NULL,
    title        TEXT NOT NULL,
    offered_at   INTEGER NOT NULL
) STRICT
