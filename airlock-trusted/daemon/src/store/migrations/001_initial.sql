-- The signed entries. `payload` is the exact bytes that were signed; the other columns only find them.
CREATE TABLE ledger (
    seq        INTEGER PRIMARY KEY,
    request_id TEXT,
    kind       TEXT NOT NULL,
    digest     TEXT NOT NULL,
    signature  BLOB NOT NULL,
    payload    BLOB NOT NULL
) STRICT;
CREATE INDEX ledger_by_request ON ledger (request_id, seq);

-- `record` is JSON and `seal` its keyed digest; the other columns only find it.
CREATE TABLE requests (
    n        INTEGER PRIMARY KEY,
    id       TEXT NOT NULL UNIQUE,
    agent    TEXT NOT NULL,
    state    TEXT NOT NULL,
    identity TEXT NOT NULL,
    words    TEXT NOT NULL,
    seal     TEXT NOT NULL,
    record   TEXT NOT NULL
) STRICT;
CREATE INDEX requests_by_agent ON requests (agent, n);
CREATE INDEX requests_by_state ON requests (state, agent, n);
CREATE INDEX requests_by_identity ON requests (identity, n);

-- `key` is a keyed digest of the agent's name and its idempotency key.
CREATE TABLE idempotency_keys (
    key        TEXT PRIMARY KEY,
    request_id TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Sealed as requests are.
CREATE TABLE reviewers (
    name   TEXT PRIMARY KEY,
    seal   TEXT NOT NULL,
    record TEXT NOT NULL
) STRICT;
