-- The key of the account that a mail is in. The Google login's is empty.
ALTER TABLE mails ADD COLUMN account TEXT NOT NULL DEFAULT '';
DROP INDEX mails_open;
CREATE INDEX mails_open ON mails (account, state = 'new', batch != '') WHERE state != 'done';

-- Each mail that was handed to a server. The row comes first, so that a crash cannot hide a sending.
CREATE TABLE sent_mails (
    id         INTEGER PRIMARY KEY,
    account    TEXT NOT NULL,
    digest     TEXT NOT NULL, -- of all that was approved
    recipients TEXT NOT NULL,
    subject    TEXT NOT NULL,
    state      TEXT NOT NULL CHECK (state IN ('sending', 'unknown', 'reported', 'unfiled', 'sent')),
    copy       BLOB, -- while it is unfiled
    sent_at    INTEGER NOT NULL
) STRICT;

CREATE TABLE muted_senders (address TEXT PRIMARY KEY) STRICT;
