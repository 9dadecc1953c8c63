-- What a task keeps of its schedule is in its settings.

ALTER TABLE reminders ADD COLUMN rrule TEXT NOT NULL DEFAULT '';
ALTER TABLE reminders ADD COLUMN starts TEXT NOT NULL DEFAULT '';
ALTER TABLE reminders ADD COLUMN ends TEXT NOT NULL DEFAULT '';
ALTER TABLE reminders ADD COLUMN skipped INTEGER NOT NULL DEFAULT 0;
ALTER TABLE reminders ADD COLUMN paused_until INTEGER NOT NULL DEFAULT 0;
ALTER TABLE reminders ADD COLUMN paused INTEGER NOT NULL DEFAULT 0;
ALTER TABLE reminders ADD COLUMN nag INTEGER NOT NULL DEFAULT 0; -- in nanoseconds
ALTER TABLE reminders ADD COLUMN last_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE reminders ADD COLUMN again_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE reminders ADD COLUMN awaits_done INTEGER NOT NULL DEFAULT 0;
-- Ticking off one that has rung must not be taken for its next time.
UPDATE reminders SET last_at = updated_at, awaits_done = 1 WHERE cron != '' AND first_at <= updated_at;

-- The digest of the secret in a task's address; empty if it has none.
ALTER TABLE tasks ADD COLUMN webhook TEXT NOT NULL DEFAULT '';
CREATE INDEX tasks_webhook ON tasks (webhook) WHERE webhook != '';

CREATE TABLE task_payloads (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    task        INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    cause       TEXT NOT NULL,
    text        TEXT NOT NULL,    -- emptied once its run has it
    waiting     INTEGER NOT NULL, -- one that no longer waits is kept to count towards the rate
    received_at INTEGER NOT NULL
) STRICT;
CREATE INDEX task_payloads_task ON task_payloads (task);
CREATE INDEX task_payloads_waiting ON task_payloads (task) WHERE waiting;

CREATE TABLE task_watchers (
    task       INTEGER PRIMARY KEY REFERENCES tasks ON DELETE CASCADE,
    approved   TEXT NOT NULL,
    offered    TEXT NOT NULL,
    offer      TEXT NOT NULL,
    due        TEXT NOT NULL, -- the check that waits, or null
    output     TEXT NOT NULL,
    checked_at INTEGER NOT NULL,
    problem    TEXT NOT NULL
) STRICT;
CREATE INDEX task_watchers_due ON task_watchers (task) WHERE due != 'null';
