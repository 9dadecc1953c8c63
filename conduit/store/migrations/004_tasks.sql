CREATE TABLE tasks (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    slug       TEXT NOT NULL UNIQUE,
    settings   TEXT NOT NULL,
    made_in    INTEGER NOT NULL, -- a chat's conversation, or 0 for the owner's chat
    shared     INTEGER NOT NULL, -- whether others could read that chat then
    paused     TEXT NOT NULL,    -- why; empty if it is not
    next_at    INTEGER NOT NULL,
    requested  INTEGER NOT NULL, -- whether a manual run waits for the daemon
    failures   INTEGER NOT NULL, -- in a row
    resumed_at INTEGER NOT NULL, -- earlier runs do not count towards the cap
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;
CREATE INDEX tasks_next ON tasks (next_at) WHERE next_at != 0;
CREATE INDEX tasks_requested ON tasks (id) WHERE requested;

CREATE TABLE task_runs (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    task         INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    conversation INTEGER NOT NULL, -- which may have been pruned
    cause        TEXT NOT NULL,    -- empty for the schedule
    manual       INTEGER NOT NULL,
    due_at       INTEGER NOT NULL,
    late         INTEGER NOT NULL,
    outcome      TEXT NOT NULL,    -- empty until it has ended
    cost         REAL NOT NULL,
    notified     INTEGER NOT NULL,
    started_at   INTEGER NOT NULL,
    ended_at     INTEGER NOT NULL,
    warnings     TEXT NOT NULL,
    problem      TEXT NOT NULL,
    output       TEXT NOT NULL
) STRICT;
CREATE INDEX task_runs_task ON task_runs (task);
CREATE INDEX task_runs_cost ON task_runs (task, ended_at, cost);

-- Reminders, and the items of the to-do list, which may carry one.
CREATE TABLE reminders (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    text       TEXT NOT NULL,
    todo       INTEGER NOT NULL,
    made_in    INTEGER NOT NULL,
    shared     INTEGER NOT NULL,
    cron       TEXT NOT NULL,
    zone       TEXT NOT NULL,
    first_at   INTEGER NOT NULL, -- of one that repeats, which a snooze does not move
    next_at    INTEGER NOT NULL,
    done       INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;
CREATE INDEX reminders_next ON reminders (next_at) WHERE next_at != 0;
