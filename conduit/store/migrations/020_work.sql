-- If set, the worktree that Claude has entered by itself. Its child still starts in the folder.
ALTER TABLE conversations ADD COLUMN worktree TEXT NOT NULL DEFAULT '';

-- A folder that has the trust and the rules of another.
CREATE TABLE worktrees (
    worktree TEXT PRIMARY KEY,
    project  TEXT NOT NULL
) STRICT;

-- What /work has started.
CREATE TABLE works (
    id         TEXT PRIMARY KEY,
    state      TEXT NOT NULL CHECK (state IN ('starting', 'open', 'closing', 'closed', 'reopening')),
    details    TEXT NOT NULL,
    changed_at INTEGER NOT NULL
) STRICT;
