-- Each mail that triage has heard of. A finished row stays, so that it is not handled twice.
CREATE TABLE mails (
    id         TEXT PRIMARY KEY, -- Gmail's
    state      TEXT NOT NULL CHECK (state IN ('new', 'judged', 'undoing', 'done')),
    batch      TEXT NOT NULL, -- the backlog whose digest reports it, if any
    attempts   INTEGER NOT NULL,
    faults     INTEGER NOT NULL,
    reading    TEXT NOT NULL,
    not_before INTEGER NOT NULL,
    seen_at    INTEGER NOT NULL
) STRICT;
-- In the order of work, so that finding the next mail costs the same in any backlog.
CREATE INDEX mails_open ON mails (state = 'new', batch != '') WHERE state != 'done';
CREATE INDEX mails_batch ON mails (batch) WHERE batch != '';
