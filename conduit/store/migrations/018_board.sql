ALTER TABLE conversations ADD COLUMN effort TEXT NOT NULL DEFAULT ''; -- empty for the default
ALTER TABLE conversations ADD COLUMN full_session TEXT NOT NULL DEFAULT ''; -- whose nearly full context the owner has heard of

-- What the board shows of a terminal session.
ALTER TABLE terminal_sessions ADD COLUMN doing TEXT NOT NULL DEFAULT '{}';
