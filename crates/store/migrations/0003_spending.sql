-- What each model request used, and for whom.
ALTER TABLE attempts ADD COLUMN turn TEXT;
ALTER TABLE attempts ADD COLUMN client TEXT;
ALTER TABLE attempts ADD COLUMN persona TEXT;
ALTER TABLE attempts ADD COLUMN model TEXT;
ALTER TABLE attempts ADD COLUMN day TEXT;
ALTER TABLE attempts ADD COLUMN input_tokens INTEGER;  -- null where unknown, as are the next four
ALTER TABLE attempts ADD COLUMN cached_tokens INTEGER;
ALTER TABLE attempts ADD COLUMN cache_write_tokens INTEGER;
ALTER TABLE attempts ADD COLUMN output_tokens INTEGER;
ALTER TABLE attempts ADD COLUMN cost_nanos INTEGER;
-- What counts against the caps: the reservation, until the request is settled.
ALTER TABLE attempts ADD COLUMN counted_nanos INTEGER NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD COLUMN counted_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD COLUMN is_daily INTEGER NOT NULL DEFAULT 0;

-- Earlier requests have all this in their journals.
UPDATE attempts SET
    turn = coalesce(started.payload ->> 'ticket', started.session || ':' || started.seq),
    persona = coalesce(started.payload ->> 'persona', 'Agent'),
    model = started.payload ->> 'model',
    input_tokens = ended.payload ->> '$.usage.input_tokens',
    cached_tokens = ended.payload ->> '$.usage.cached_tokens',
    output_tokens = ended.payload ->> '$.usage.output_tokens'
FROM (
    SELECT session, seq, kind,
           max(iif(kind = 'turn_started', seq, NULL)) OVER (PARTITION BY session ORDER BY seq) AS turn_seq
    FROM events WHERE kind IN ('turn_started', 'model_replied', 'model_failed')
) AS placed
CROSS JOIN events ended ON ended.session = placed.session AND ended.seq = placed.seq
CROSS JOIN events started ON started.session = placed.session AND started.seq = placed.turn_seq
WHERE placed.kind <> 'turn_started'
  AND attempts.id = ended.payload ->> 'attempt' AND attempts.session = placed.session;

UPDATE attempts SET day = date(started_at / 1000000, 'unixepoch', 'localtime') WHERE kind = 'model';

CREATE INDEX requests_by_session ON attempts (session) WHERE kind = 'model';
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;

-- The sums of what counts against each day's cap, so that a reservation reads one row.
CREATE TABLE days (
    day    TEXT PRIMARY KEY,
    nanos  INTEGER NOT NULL,
    tokens INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TRIGGER count_reserved AFTER INSERT ON attempts WHEN new.is_daily BEGIN
    INSERT INTO days VALUES (new.day, new.counted_nanos, new.counted_tokens)
    ON CONFLICT DO UPDATE SET nanos = nanos + excluded.nanos, tokens = tokens + excluded.tokens;
END;

CREATE TRIGGER count_settled AFTER UPDATE OF counted_nanos, counted_tokens ON attempts WHEN new.is_daily BEGIN
    UPDATE days SET nanos = nanos + new.counted_nanos - old.counted_nanos,
                    tokens = tokens + new.counted_tokens - old.counted_tokens
    WHERE day = new.day;
END;
