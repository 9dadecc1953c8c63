-- The tool calls of one turn, or of one stretch between turns.
CREATE TABLE step_lists (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    turn         TEXT NOT NULL, -- empty between turns
    channel      TEXT NOT NULL,
    chat         TEXT NOT NULL,
    thread       TEXT NOT NULL,
    audience     INTEGER NOT NULL,
    title        TEXT NOT NULL,
    started_at   INTEGER NOT NULL
) STRICT;
CREATE INDEX step_lists_conversation ON step_lists (conversation);
CREATE INDEX step_lists_turn ON step_lists (turn);

CREATE TABLE steps (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    list      INTEGER NOT NULL REFERENCES step_lists ON DELETE CASCADE,
    call      TEXT NOT NULL, -- Claude Code's id for it
    tool      TEXT NOT NULL,
    subject   TEXT NOT NULL,
    is_path   INTEGER NOT NULL,
    subagent  INTEGER NOT NULL,
    state     TEXT NOT NULL CHECK (state IN ('running', 'background', 'succeeded', 'failed', 'denied', 'cut off')),
    exit_code TEXT NOT NULL, -- empty if there is none, or Claude Code did not give it
    withheld  TEXT NOT NULL, -- why input and output are empty
    language  TEXT NOT NULL, -- of input
    input     TEXT NOT NULL,
    output    TEXT NOT NULL
) STRICT;
CREATE INDEX steps_list ON steps (list);
CREATE INDEX steps_open ON steps (state) WHERE state IN ('running', 'background');
