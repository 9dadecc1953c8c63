-- A fact's text never changes and its id is never reused, so a card or button that names one means the same for good.
CREATE TABLE facts (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    text         TEXT NOT NULL,
    saved_at     INTEGER NOT NULL,
    forgotten_at INTEGER NOT NULL -- a forgotten fact is kept a while for Undo, outside the index
) STRICT;
CREATE INDEX facts_text ON facts (text COLLATE NOCASE) WHERE forgotten_at = 0;
CREATE INDEX facts_forgotten ON facts (forgotten_at) WHERE forgotten_at != 0;

CREATE TABLE exchanges (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    source   TEXT NOT NULL, -- the conversation's name at the time
    by_task  INTEGER NOT NULL,
    began_at INTEGER NOT NULL,
    asked    TEXT NOT NULL,
    answer   TEXT NOT NULL
) STRICT;
CREATE INDEX exchanges_age ON exchanges (by_task, began_at);

-- These hold no text. They are given words that are already split, and stem them.
CREATE VIRTUAL TABLE fact_words USING fts5 (
    words, content = '', contentless_delete = 1, tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
);
CREATE VIRTUAL TABLE exchange_words USING fts5 (
    words, content = '', contentless_delete = 1, tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
);
CREATE TRIGGER exchange_deleted AFTER DELETE ON exchanges BEGIN
    DELETE FROM exchange_words WHERE rowid = old.id;
END;

-- What a listing's buttons search for again: a button has no room for it.
CREATE TABLE searches (
    id      TEXT PRIMARY KEY,
    words   TEXT NOT NULL,
    made_at INTEGER NOT NULL
) STRICT;

CREATE TABLE cairn_sessions (
    conversation INTEGER PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    session      TEXT NOT NULL
) STRICT
