-- The owner's own Claude Code sessions, as their hooks report them.
CREATE TABLE terminal_sessions (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    host    TEXT NOT NULL, -- empty for this machine
    name    TEXT NOT NULL, -- Claude Code's session id
    folder  TEXT NOT NULL,
    mode    TEXT NOT NULL, -- empty to follow its project
    state   TEXT NOT NULL CHECK (state IN ('working', 'idle', 'ended')),
    seen_at INTEGER NOT NULL,
    UNIQUE (host, name)
) STRICT;

-- What the owner has written to such a session. A row is deleted once a hook has taken it.
CREATE TABLE terminal_messages (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES terminal_sessions,
    agent   TEXT NOT NULL, -- the subagent that it is for, if any
    text    TEXT NOT NULL,
    address TEXT NOT NULL,
    message TEXT NOT NULL
) STRICT;
