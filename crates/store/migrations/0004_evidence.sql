-- Outputs and diffs, each stored once.
CREATE TABLE contents (
    sha256    TEXT PRIMARY KEY,
    bytes     INTEGER NOT NULL,
    used_at   INTEGER NOT NULL,  -- when a call last gave it
    tombstone BLOB,              -- a signature, once it is pruned
    content   BLOB               -- null when it is pruned, or in a file named after its hash
) STRICT;

INSERT OR IGNORE INTO contents (sha256, bytes, used_at, content)
SELECT sha256, bytes, coalesce(finished_at, unixepoch() * 1000000), content
FROM artifacts LEFT JOIN attempts USING (id) ORDER BY artifacts.rowid DESC;

DROP TABLE artifacts;
DROP TABLE shared_artifacts;

-- Where each call's outcome is, and what it refers to. A fork has rows of its own.
CREATE TABLE artifacts (
    id      TEXT NOT NULL,
    session TEXT NOT NULL,
    seq     INTEGER NOT NULL,
    output  TEXT,
    diff    TEXT,
    UNIQUE (id, session)
) STRICT;

INSERT OR IGNORE INTO artifacts (id, session, seq, output)
SELECT payload ->> 'call', session, seq, payload ->> 'output_sha256'
FROM events WHERE kind = 'call_finished' AND json_valid(payload) ORDER BY rowid;

-- The signature of each journal's last event.
CREATE TABLE seals (
    session   TEXT PRIMARY KEY,
    seq       INTEGER NOT NULL,
    key       BLOB NOT NULL,
    signature BLOB NOT NULL
) STRICT, WITHOUT ROWID;
