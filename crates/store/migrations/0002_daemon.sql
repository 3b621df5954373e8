-- Participants are written as in events: 'persona:<name>', 'client:<token id>', 'client:master'.
CREATE TABLE new_sessions (
    id          TEXT PRIMARY KEY,
    workspace   TEXT,
    title       TEXT,
    status      TEXT NOT NULL,
    created_at  INTEGER NOT NULL,
    updated_at  INTEGER NOT NULL,
    archived_at INTEGER,
    creator     TEXT NOT NULL DEFAULT 'client:master',
    delivery    TEXT DEFAULT 'client:master',
    model       TEXT,
    mode        TEXT,
    parent      TEXT,
    forked_from TEXT,
    environment TEXT,  -- the PATH and toolchain variables of the last shell that used it
    indexed_seq INTEGER NOT NULL DEFAULT 0,
    is_indexed  INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

INSERT INTO new_sessions (id, workspace, title, status, created_at, updated_at, mode)
SELECT id, workspace, title, status, created_at, updated_at,
       (SELECT payload ->> 'mode' FROM events
        WHERE session = id AND kind = 'turn_started' ORDER BY seq DESC LIMIT 1)
FROM sessions;

DROP TABLE sessions;
ALTER TABLE new_sessions RENAME TO sessions;

CREATE INDEX sessions_by_time ON sessions (updated_at);
CREATE INDEX sessions_by_workspace ON sessions (workspace, updated_at);
CREATE INDEX running_sessions ON sessions (status) WHERE status = 'running';
CREATE INDEX unindexed_sessions ON sessions (is_indexed) WHERE is_indexed = 0;

CREATE TABLE participants (
    session      TEXT NOT NULL,
    participant  TEXT NOT NULL,
    model        TEXT,  -- of a persona's last turn here
    addressed_at INTEGER NOT NULL DEFAULT 0,
    UNIQUE (session, participant)
) STRICT;

INSERT INTO participants (session, participant, model)
SELECT id, 'persona:Agent',
       (SELECT payload ->> 'model' FROM events
        WHERE session = id AND kind = 'turn_started' ORDER BY seq DESC LIMIT 1)
FROM sessions;

INSERT INTO participants (session, participant) SELECT id, 'client:master' FROM sessions;

CREATE TABLE session_references (
    session TEXT NOT NULL,
    target  TEXT NOT NULL,
    PRIMARY KEY (session, target)
) STRICT, WITHOUT ROWID;

-- The artifacts that a fork shares with the session that made them.
CREATE TABLE shared_artifacts (
    artifact TEXT NOT NULL,
    session  TEXT NOT NULL,
    PRIMARY KEY (artifact, session)
) STRICT, WITHOUT ROWID;

-- Work that a session has accepted. It moves on in the same transactions as the journal.
CREATE TABLE tickets (
    id           TEXT NOT NULL UNIQUE,
    session      TEXT NOT NULL,
    author       TEXT NOT NULL,
    kind         TEXT NOT NULL,
    state        TEXT NOT NULL DEFAULT 'queued',  -- then 'running', 'waiting' for approval, 'done'
    may_overtake INTEGER NOT NULL,
    after_seq    INTEGER NOT NULL,
    finished_seq INTEGER,
    error        TEXT,
    firing       INTEGER,
    restarts     INTEGER NOT NULL DEFAULT 0,
    key          TEXT,
    digest       TEXT,  -- of what was first sent under that key
    work         TEXT   -- null once the journal has it
) STRICT;

CREATE INDEX open_tickets ON tickets (session) WHERE state <> 'done';
CREATE UNIQUE INDEX tickets_by_key ON tickets (session, author, key) WHERE key IS NOT NULL;

CREATE TABLE deliveries (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    session  TEXT NOT NULL,
    seq      INTEGER NOT NULL,
    schedule TEXT
) STRICT;

CREATE TABLE inbox (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    kind    TEXT NOT NULL,
    subject TEXT NOT NULL DEFAULT '',  -- what tells it from its session's others of that kind
    persona TEXT,
    at      INTEGER NOT NULL,
    seq     INTEGER,  -- the event that it is about, or else
    firing  INTEGER,
    UNIQUE (session, kind, subject)
) STRICT;

INSERT INTO inbox (session, persona, kind, at, seq)
SELECT id, 'Agent', iif(status = 'asked', 'question', 'approval'), updated_at,
       (SELECT max(seq) FROM events
        WHERE session = id AND kind = iif(status = 'asked', 'turn_finished', 'approval_requested'))
FROM sessions WHERE status IN ('asked', 'awaiting_approval') ORDER BY updated_at;

CREATE TABLE tokens (
    id         TEXT NOT NULL,
    sha256     TEXT NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    level      TEXT NOT NULL,
    scopes     TEXT,
    personas   TEXT,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    revoked_at INTEGER
) STRICT;

CREATE TABLE personas (
    key          TEXT PRIMARY KEY,  -- its name in lower case
    name         TEXT NOT NULL,
    system       TEXT,
    model        TEXT,
    tools        TEXT,
    main_session TEXT,
    created_at   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

INSERT INTO personas (key, name, created_at) VALUES ('agent', 'Agent', unixepoch() * 1000000);

CREATE TABLE partners (
    persona TEXT NOT NULL,
    partner TEXT NOT NULL,
    PRIMARY KEY (persona, partner)
) STRICT, WITHOUT ROWID;

CREATE TABLE revisions (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    persona TEXT NOT NULL,
    file    TEXT NOT NULL,
    author  TEXT,
    session TEXT,
    at      INTEGER NOT NULL,
    text    TEXT  -- null if the file was removed
) STRICT;

CREATE INDEX revisions_by_file ON revisions (persona, file);

CREATE TABLE schedules (
    id         TEXT NOT NULL UNIQUE,
    session    TEXT NOT NULL,
    author     TEXT NOT NULL,
    sponsor    TEXT NOT NULL,
    persona    TEXT,
    untrusted  INTEGER NOT NULL,
    cron       TEXT,
    time_zone  TEXT NOT NULL,
    state      TEXT NOT NULL,
    next_at    INTEGER,
    created_at INTEGER NOT NULL,
    message    TEXT NOT NULL
) STRICT;

CREATE INDEX active_schedules ON schedules (next_at) WHERE state = 'active';
CREATE INDEX schedules_by_session ON schedules (session);

CREATE TABLE firings (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    schedule    TEXT NOT NULL,
    due_at      INTEGER NOT NULL,
    last_due_at INTEGER NOT NULL,
    count       INTEGER,
    fired_at    INTEGER NOT NULL,
    late        INTEGER NOT NULL,
    outcome     TEXT NOT NULL,
    reason      TEXT,
    ticket      TEXT
) STRICT;

CREATE INDEX firings_by_schedule ON firings (schedule);

-- The search index. It is filled from the events when it is needed, and can be emptied.
CREATE TABLE said (
    id      INTEGER PRIMARY KEY,  -- when it was said, or the first free number after that
    session TEXT NOT NULL,
    seq     INTEGER NOT NULL
) STRICT;

CREATE VIRTUAL TABLE said_words USING fts5 (
    words, content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);
