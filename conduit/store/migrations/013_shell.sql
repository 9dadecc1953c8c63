-- A /sh or a /btw that is not over yet. A row is never a reason to run one: it only tells the
-- next daemon what to end, and whom to tell.
CREATE TABLE direct_commands (
    id           TEXT PRIMARY KEY,
    state        TEXT NOT NULL CHECK (state IN ('offered', 'running', 'background', 'asking')),
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    address      TEXT NOT NULL,
    message      TEXT NOT NULL,
    folder       TEXT NOT NULL,
    text         TEXT NOT NULL,
    family       TEXT NOT NULL,
    received_at  INTEGER NOT NULL
) STRICT;

-- The files and folders that the buttons of /file lead to, as a button has no room for a path.
CREATE TABLE offered_paths (
    id         TEXT PRIMARY KEY,
    path       TEXT NOT NULL,
    offered_at INTEGER NOT NULL
) STRICT;
