-- Names and events are bytea: text would refuse NUL, and follow the database's encoding and collation.

CREATE TABLE mia_format (version integer NOT NULL);
INSERT INTO mia_format VALUES (0);

-- Every statement calls it, so a process that outlives an upgrade stops before it misreads a row.
CREATE FUNCTION mia_accepts(known integer) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
DECLARE
    stored integer := (SELECT version FROM mia_format);
BEGIN
    IF stored > known THEN
        RAISE 'format %', stored USING ERRCODE = 'MIA01';
    END IF;
    RETURN true;
END $$;

CREATE TABLE mia_streams (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key bytea NOT NULL UNIQUE,
    scope_key bytea NOT NULL,
    scope bytea NOT NULL,
    name bytea NOT NULL,
    last_seq bigint NOT NULL
);
CREATE INDEX ON mia_streams (scope_key);

CREATE TABLE mia_events (
    stream bigint NOT NULL REFERENCES mia_streams ON DELETE CASCADE,
    seq bigint NOT NULL,
    -- Random for each append, which finds its own events by it when the commit's answer was lost.
    batch bigint NOT NULL,
    type bytea NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (stream, seq)
);

CREATE TABLE mia_leases (
    key bytea PRIMARY KEY,
    -- Unique, so that an append's FOR KEY SHARE holds off a new owner but not a renewal.
    token bigint NOT NULL UNIQUE,
    pid bigint NOT NULL,
    client inet,
    renewed_at timestamptz NOT NULL,
    term interval NOT NULL
);
