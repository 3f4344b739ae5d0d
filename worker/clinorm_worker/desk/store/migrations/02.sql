-- NULL until `Entries.index_old` has worked out the entry's part of what follows.
ALTER TABLE entries ADD COLUMN model TEXT;
CREATE INDEX entries_of_old ON entries (n) WHERE model IS NULL;

-- The identifiers in what the sender gave as the patient.
CREATE TABLE patients (
    key TEXT NOT NULL,
    entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    PRIMARY KEY (key, entry)
) WITHOUT ROWID;
CREATE INDEX patients_by_entry ON patients (entry);

-- A mention is live unless it comes from a backfill. One that waits, but has been flagged by itself, has the
-- kind 'flagged'.
ALTER TABLE mentions ADD COLUMN live INTEGER NOT NULL DEFAULT 0;
ALTER TABLE rows ADD COLUMN live INTEGER NOT NULL DEFAULT 0;
DROP TRIGGER mention_added;
CREATE TRIGGER mention_added AFTER INSERT ON mentions WHEN new.kind != 'via' BEGIN
    INSERT INTO rows (wording, kind, variant, entries, first, live)
    VALUES (new.wording, new.kind, new.variant, 1, new.entry, new.live)
    ON CONFLICT (wording, kind, variant) DO UPDATE SET entries = entries + 1, live = live + new.live;
END;
DROP TRIGGER mention_removed;
CREATE TRIGGER mention_removed AFTER DELETE ON mentions WHEN old.kind != 'via' BEGIN
    DELETE FROM rows WHERE (wording, kind, variant, entries) = (old.wording, old.kind, old.variant, 1);
    UPDATE rows SET entries = entries - 1, live = live - old.live
    WHERE (wording, kind, variant) = (old.wording, old.kind, old.variant);
END;

-- Waiting wordings that say the same share a `family`, which is NULL until it has been worked out. Those that
-- differ only by typos, order and idle words share `plain`. `confidence` is the model's, for the wording. A
-- family's head has the entries of its other rows in `alike`.
ALTER TABLE rows ADD COLUMN family TEXT;
ALTER TABLE rows ADD COLUMN plain TEXT;
ALTER TABLE rows ADD COLUMN confidence REAL NOT NULL DEFAULT 0;
ALTER TABLE rows ADD COLUMN alike INTEGER NOT NULL DEFAULT 0;
CREATE INDEX rows_by_family ON rows (family, wording) WHERE kind = 'review' AND variant = '';
CREATE INDEX rows_by_plain ON rows (plain) WHERE kind = 'review' AND variant = '';
DROP INDEX rows_by_size;
-- With the last three columns, a look-up reads the index alone.
CREATE INDEX rows_in_order ON rows (kind, live > 0 DESC, entries + alike DESC, first, live, entries, alike);
CREATE TABLE stale_families (family TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TRIGGER family_changed AFTER UPDATE OF entries, family ON rows WHEN new.family IS NOT NULL BEGIN
    INSERT INTO stale_families SELECT new.family UNION SELECT coalesce(old.family, new.family) WHERE true
    ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER family_left AFTER DELETE ON rows WHEN old.family IS NOT NULL BEGIN
    INSERT INTO stale_families VALUES (old.family) ON CONFLICT DO NOTHING;
END;

ALTER TABLE decisions ADD COLUMN author TEXT NOT NULL DEFAULT '';
ALTER TABLE decisions ADD COLUMN codes TEXT NOT NULL DEFAULT '';  -- with spaces between
UPDATE decisions SET
    author = json_extract(CAST(record AS TEXT), '$.author'),
    codes = (SELECT coalesce(group_concat(value, ' '), '') FROM json_each(CAST(record AS TEXT), '$.codes'));
DROP INDEX decisions_by_time;
CREATE INDEX decisions_by_time ON decisions (time, action, author);

-- Each flag that is neither undone nor answered, with the place that it is on. Those before an open one
-- are the questions that it replies to.
ALTER TABLE flags RENAME TO flagged_wordings;
CREATE TABLE flags (decision TEXT PRIMARY KEY, wording TEXT NOT NULL, phrase TEXT, entry TEXT);
CREATE INDEX flags_by_wording ON flags (wording);
CREATE INDEX flags_by_entry ON flags (entry);
INSERT INTO flags (decision, wording)
WITH live AS (SELECT * FROM decisions WHERE wording IN (SELECT wording FROM flagged_wordings)
              AND id NOT IN (SELECT undoes FROM decisions WHERE undoes IS NOT NULL))
SELECT id, wording FROM live AS flag WHERE action = 'flag' AND NOT EXISTS (
    SELECT 1 FROM live WHERE wording = flag.wording AND n > flag.n AND action IN ('code', 'no_code')
) ORDER BY n;
DROP TABLE flagged_wordings;

ALTER TABLE audits ADD COLUMN decision TEXT;  -- that gave the verdict
ALTER TABLE audits ADD COLUMN wording TEXT;  -- while the entry is kept
CREATE INDEX audits_by_wording ON audits (wording);

-- How many entries of each wording have been purged. Only a hash of the wording stays behind.
CREATE TABLE departed (wording BLOB PRIMARY KEY, entries INTEGER NOT NULL) WITHOUT ROWID;

-- The overview's figures, which outlive the entries.
CREATE TABLE tallies (
    monday TEXT NOT NULL,
    name TEXT NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (monday, name)
) WITHOUT ROWID;

-- The id of the topic that `offsets` are in.
CREATE TABLE topics (topic TEXT PRIMARY KEY, id TEXT NOT NULL) WITHOUT ROWID;
