-- Times are Unix milliseconds, and 0 means none.

CREATE TABLE conversations (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    channel   TEXT NOT NULL,
    chat      TEXT NOT NULL,
    thread    TEXT NOT NULL,
    bound     INTEGER NOT NULL, -- whether messages written at this address reach it
    title     TEXT NOT NULL,
    shared    INTEGER NOT NULL,
    session   TEXT NOT NULL,
    answered  INTEGER NOT NULL, -- whether the session has finished a turn
    fork      INTEGER NOT NULL, -- whether the session is to be continued as a copy
    folder    TEXT NOT NULL,
    model     TEXT NOT NULL,
    mode      TEXT NOT NULL,
    active_at INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX conversations_address ON conversations (channel, chat, thread) WHERE bound;

-- What each source has delivered, so that a redelivery is ignored.
CREATE TABLE receipts (
    key         TEXT PRIMARY KEY,
    received_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE inbox (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    channel      TEXT NOT NULL,
    chat         TEXT NOT NULL,
    thread       TEXT NOT NULL,
    message      TEXT NOT NULL,
    content      TEXT NOT NULL,
    state        TEXT NOT NULL CHECK (state IN ('queued', 'running', 'held', 'done')),
    turn         TEXT NOT NULL, -- the turn that ran it last, or that it is held behind
    attempts     INTEGER NOT NULL,
    not_before   INTEGER NOT NULL,
    received_at  INTEGER NOT NULL
) STRICT;
CREATE INDEX inbox_state ON inbox (state, conversation);
CREATE INDEX inbox_turn ON inbox (turn);

CREATE TABLE turns (
    id            TEXT PRIMARY KEY,
    conversation  INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    channel       TEXT NOT NULL,
    chat          TEXT NOT NULL,
    thread        TEXT NOT NULL,
    outcome       TEXT NOT NULL, -- empty while it runs
    last_tool     TEXT NOT NULL, -- empty until a tool has started
    answer        TEXT NOT NULL,
    input_tokens  INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost          REAL NOT NULL,
    started_at    INTEGER NOT NULL
) STRICT;
CREATE INDEX turns_open ON turns (outcome) WHERE outcome = '';
CREATE INDEX turns_conversation ON turns (conversation, started_at);

-- A row is deleted once its delivery is confirmed.
CREATE TABLE outbox (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    channel      TEXT NOT NULL,
    chat         TEXT NOT NULL,
    thread       TEXT NOT NULL,
    tag          TEXT NOT NULL,
    message      TEXT NOT NULL,
    remove       INTEGER NOT NULL,
    part         TEXT NOT NULL,
    conversation INTEGER NOT NULL,
    route        TEXT NOT NULL,
    request      TEXT NOT NULL,
    doubt        INTEGER NOT NULL,
    failure      TEXT NOT NULL,
    aside        INTEGER NOT NULL, -- whether it waits for its own Retry button
    queued_at    INTEGER NOT NULL
) STRICT;
CREATE INDEX outbox_chat ON outbox (channel, chat, failure);
CREATE INDEX outbox_tag ON outbox (tag) WHERE tag != '';

-- Apart from its row, which is read and rewritten often.
CREATE TABLE outbox_files (
    id   INTEGER PRIMARY KEY REFERENCES outbox ON DELETE CASCADE,
    data BLOB
) STRICT;

CREATE TABLE sent (
    channel      TEXT NOT NULL,
    chat         TEXT NOT NULL,
    message      TEXT NOT NULL,
    thread       TEXT NOT NULL,
    tag          TEXT NOT NULL,
    conversation INTEGER NOT NULL,
    route        TEXT NOT NULL,
    sent_at      INTEGER NOT NULL,
    PRIMARY KEY (channel, chat, message)
) STRICT, WITHOUT ROWID;
CREATE INDEX sent_tag ON sent (tag) WHERE tag != '';

CREATE TABLE requests (
    id           TEXT PRIMARY KEY,
    conversation INTEGER NOT NULL,
    turn         TEXT NOT NULL,
    kind         TEXT NOT NULL,
    source       TEXT NOT NULL,
    addresses    TEXT NOT NULL,
    call         TEXT NOT NULL,
    card         TEXT NOT NULL,
    state        TEXT NOT NULL CHECK (state IN ('pending', 'lapsed', 'allowed', 'denied', 'withdrawn')),
    decision     TEXT NOT NULL,
    deadline     INTEGER NOT NULL,
    allow_late   INTEGER NOT NULL,
    created_at   INTEGER NOT NULL
) STRICT;
CREATE INDEX requests_state ON requests (state);

CREATE TABLE decisions (
    id         INTEGER PRIMARY KEY,
    decided_at INTEGER NOT NULL,
    source     TEXT NOT NULL,
    tool       TEXT NOT NULL,
    summary    TEXT NOT NULL,
    outcome    TEXT NOT NULL,
    decided_by TEXT NOT NULL
) STRICT;

CREATE TABLE rules (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    effect       TEXT NOT NULL CHECK (effect IN ('allow', 'deny', 'preset')),
    rule         TEXT NOT NULL,
    scope        TEXT NOT NULL,
    conversation INTEGER NOT NULL, -- if set, the rule lasts until that conversation is cleared
    origin       TEXT NOT NULL,
    created_at   INTEGER NOT NULL,
    UNIQUE (effect, rule, scope, conversation)
) STRICT;

-- Each running child, for the next daemon to clear up after.
CREATE TABLE children (
    mark    TEXT PRIMARY KEY,
    family  TEXT NOT NULL,
    address TEXT NOT NULL,
    jobs    TEXT NOT NULL
) STRICT;

CREATE TABLE vars (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;
