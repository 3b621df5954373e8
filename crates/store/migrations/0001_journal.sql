-- A summary of each journal, kept in step with its events so that lists need not read them.
CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    workspace  TEXT,
    title      TEXT,
    status     TEXT NOT NULL,
    created_at INTEGER NOT NULL,  -- microseconds since 1970, as are all times here
    updated_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE INDEX sessions_by_time ON sessions (updated_at);
CREATE INDEX sessions_by_workspace ON sessions (workspace, updated_at);

CREATE TABLE events (
    session      TEXT NOT NULL,
    seq          INTEGER NOT NULL,
    at           INTEGER NOT NULL,
    kind         TEXT NOT NULL,
    payload_hash BLOB NOT NULL,
    hash         BLOB NOT NULL,
    payload      TEXT,  -- null once pruned, which leaves the chain whole
    UNIQUE (session, seq)
) STRICT;

-- The ledger: one row for each try at an effect, written before the effect starts.
CREATE TABLE attempts (
    id          TEXT PRIMARY KEY,
    kind        TEXT NOT NULL,  -- 'model' or 'call'
    session     TEXT,
    started_at  INTEGER NOT NULL,
    finished_at INTEGER,
    outcome     TEXT  -- null while it runs
) STRICT, WITHOUT ROWID;

CREATE TABLE artifacts (
    id      TEXT PRIMARY KEY,  -- its call's
    session TEXT NOT NULL,
    sha256  TEXT NOT NULL,
    bytes   INTEGER NOT NULL,
    content BLOB  -- null when it is in a file named after its hash
) STRICT;

CREATE TABLE rules (
    id        TEXT PRIMARY KEY,
    workspace TEXT,
    session   TEXT,
    rule      TEXT NOT NULL
) STRICT;
