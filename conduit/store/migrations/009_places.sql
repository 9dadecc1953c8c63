CREATE TABLE places (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    name      TEXT NOT NULL,
    latitude  REAL NOT NULL,
    longitude REAL NOT NULL,
    radius    REAL NOT NULL, -- in metres
    presence  TEXT NOT NULL
) STRICT;

-- What happens on arriving or leaving. Each has one of text, task and todo.
CREATE TABLE place_triggers (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    place    INTEGER NOT NULL REFERENCES places ON DELETE CASCADE,
    leaving  INTEGER NOT NULL,
    repeats  INTEGER NOT NULL,
    text     TEXT NOT NULL,
    task     TEXT REFERENCES tasks (slug) ON DELETE CASCADE,
    todo     INTEGER REFERENCES reminders ON DELETE CASCADE,
    fired_at INTEGER NOT NULL
) STRICT;
CREATE INDEX place_triggers_place ON place_triggers (place);
CREATE INDEX place_triggers_todo ON place_triggers (todo);

CREATE TABLE fixes (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    at        INTEGER NOT NULL,
    latitude  REAL NOT NULL,
    longitude REAL NOT NULL,
    accuracy  REAL NOT NULL, -- in metres; 0 if not given
    speed     REAL NOT NULL, -- in km/h
    battery   INTEGER,       -- in percent
    source    TEXT NOT NULL,
    UNIQUE (at, latitude, longitude, source)
) STRICT;
