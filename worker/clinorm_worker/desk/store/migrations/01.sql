-- Each entry's standing result.
CREATE TABLE entries (
    n INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    revision INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    arrived REAL NOT NULL,
    answered REAL,  -- NULL while it is in review
    unsent INTEGER NOT NULL,  -- 1 until Kafka has this result; 2 if the broker will not take it
    result BLOB NOT NULL
);
CREATE INDEX entries_by_age ON entries (answered, arrived);
CREATE INDEX entries_unsent ON entries (unsent) WHERE unsent > 0;

-- Which entries a wording bears on. `kind` is 'review', 'answered', or 'via' where the model coded
-- another wording by matching this one ("…" and the code, if words of the match were hidden).
-- `variant` parts a wording's rows, by answer or by phrase.
CREATE TABLE mentions (
    wording TEXT NOT NULL,
    kind TEXT NOT NULL,
    variant TEXT NOT NULL,
    entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    start INTEGER NOT NULL,
    PRIMARY KEY (wording, kind, variant, entry)
) WITHOUT ROWID;
CREATE INDEX mentions_by_entry ON mentions (entry);

-- The mentions, counted as they come and go, so that listing never has to group them.
CREATE TABLE rows (
    wording TEXT NOT NULL,
    kind TEXT NOT NULL,
    variant TEXT NOT NULL,
    entries INTEGER NOT NULL,
    first INTEGER NOT NULL,
    PRIMARY KEY (wording, kind, variant)
) WITHOUT ROWID;
CREATE INDEX rows_by_size ON rows (kind, entries DESC, first);
CREATE TRIGGER mention_added AFTER INSERT ON mentions WHEN new.kind != 'via' BEGIN
    INSERT INTO rows VALUES (new.wording, new.kind, new.variant, 1, new.entry)
    ON CONFLICT (wording, kind, variant) DO UPDATE SET entries = entries + 1;
END;
CREATE TRIGGER mention_removed AFTER DELETE ON mentions WHEN old.kind != 'via' BEGIN
    DELETE FROM rows WHERE (wording, kind, variant, entries) = (old.wording, old.kind, old.variant, 1);
    UPDATE rows SET entries = entries - 1
    WHERE (wording, kind, variant) = (old.wording, old.kind, old.variant);
END;

-- A copy of the decisions topic, and what is still to be put on it.
CREATE TABLE decisions (
    n INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    wording TEXT NOT NULL,
    phrase TEXT,  -- set unless the scope is the wording
    entry TEXT,  -- set in entry scope
    action TEXT NOT NULL,
    undoes TEXT,
    time REAL NOT NULL,
    unsent INTEGER NOT NULL,
    forgotten INTEGER NOT NULL DEFAULT 0,  -- entries that used it and have left the database
    record BLOB NOT NULL
);
CREATE INDEX decisions_by_wording ON decisions (wording);
CREATE INDEX decisions_by_time ON decisions (time);
CREATE INDEX decisions_undone ON decisions (undoes) WHERE undoes IS NOT NULL;
CREATE INDEX decisions_unsent ON decisions (unsent) WHERE unsent > 0;
CREATE TABLE flags (wording TEXT PRIMARY KEY, decision TEXT NOT NULL) WITHOUT ROWID;

-- What a decision has yet to reach. It is written with the decision, so a crash forgets none of it.
CREATE TABLE stale_entries (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE stale_wordings (
    wording TEXT NOT NULL UNIQUE,
    decided INTEGER NOT NULL,  -- its row is kept off the queue meanwhile
    kind TEXT NOT NULL DEFAULT '',  -- with the next two, the last mention done
    variant TEXT NOT NULL DEFAULT '',
    entry INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE recalls (decision TEXT PRIMARY KEY) WITHOUT ROWID;

-- The sample of automatic codes. A verdict outlives its entry.
CREATE TABLE audits (
    n INTEGER PRIMARY KEY,
    entry INTEGER REFERENCES entries ON DELETE SET NULL,
    start INTEGER NOT NULL,
    correct INTEGER
);
CREATE INDEX audits_by_entry ON audits (entry);
CREATE INDEX audits_open ON audits (n) WHERE correct IS NULL;

-- Kept with what was read from them, so that the two cannot part.
CREATE TABLE offsets (
    topic TEXT NOT NULL,
    partition INTEGER NOT NULL,
    next INTEGER NOT NULL,
    PRIMARY KEY (topic, partition)
) WITHOUT ROWID;
