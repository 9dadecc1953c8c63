-- A reply or a diff that has a page, a form, or both.
CREATE TABLE views (
    id           TEXT PRIMARY KEY,
    conversation INTEGER NOT NULL, -- 0 if none made it
    channel      TEXT NOT NULL,
    chat         TEXT NOT NULL,
    thread       TEXT NOT NULL,
    shared       INTEGER NOT NULL, -- whether it was made where others could read it
    page         INTEGER NOT NULL, -- whether it is served and listed
    cut          INTEGER NOT NULL, -- whether the chat got only its opening
    title        TEXT NOT NULL,
    tag          TEXT NOT NULL,    -- of the message with the form's buttons
    buttons      TEXT NOT NULL,    -- those that the reply came with
    answer       TEXT NOT NULL,
    created_at   INTEGER NOT NULL,
    expires_at   INTEGER NOT NULL,
    -- The long columns come last, so that listing and pruning need not read them.
    source       TEXT NOT NULL,    -- Markdown; emptied once it has expired
    rest         TEXT NOT NULL     -- what the chat has not been shown
) STRICT;
CREATE INDEX views_expiry ON views (expires_at);
