-- Further words that a fact is found by. Claude is never shown them again.
ALTER TABLE facts ADD COLUMN keywords TEXT NOT NULL DEFAULT '';

-- What a conversation's session has been given of the memory, and so need not be given again.
CREATE TABLE known_items (
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    item         TEXT NOT NULL,
    session      TEXT NOT NULL,
    PRIMARY KEY (conversation, item)
) STRICT, WITHOUT ROWID;

-- What Conduit has said in a chat unprompted, until that chat's Claude has been told.
CREATE TABLE posts (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    channel   TEXT NOT NULL,
    chat      TEXT NOT NULL,
    thread    TEXT NOT NULL,
    audience  INTEGER NOT NULL,
    text      TEXT NOT NULL,
    posted_at INTEGER NOT NULL
) STRICT;
CREATE INDEX posts_address ON posts (channel, chat, thread)
