-- One schema for SQLite and PostgreSQL. `{id}` stands for each one's generated primary key.
-- Times are milliseconds since 1970, and money is millionths of a dollar.

CREATE TABLE secrets (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE repositories (
    name TEXT PRIMARY KEY,
    installation BIGINT,
    mode TEXT, -- off, shadow or on; if null, the operator's settings decide
    polled_from BIGINT -- what happened before this needs no catching up on
);

CREATE TABLE pulls (
    repo TEXT NOT NULL,
    number BIGINT NOT NULL,
    fingerprint TEXT, -- how it stood when it was last dealt with
    docket TEXT,
    is_shadow BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (repo, number)
);

CREATE TABLE jobs (
    id {id},
    repo TEXT NOT NULL,
    lane TEXT NOT NULL, -- one job of a lane runs at a time
    kind TEXT NOT NULL,
    payload TEXT NOT NULL,
    state TEXT NOT NULL, -- queued, running or parked
    due BIGINT NOT NULL, -- when a queued job may start, or a running one's lease ends
    attempts BIGINT NOT NULL DEFAULT 0,
    lease BIGINT NOT NULL DEFAULT 0, -- fences a worker that has lost the job
    version BIGINT NOT NULL DEFAULT 0, -- how many later events were folded into it
    created_at BIGINT NOT NULL,
    error TEXT
);
CREATE UNIQUE INDEX jobs_running ON jobs (lane) WHERE state = 'running';
CREATE UNIQUE INDEX jobs_changed ON jobs (lane) WHERE state = 'queued' AND kind = 'changed';
CREATE INDEX jobs_due ON jobs (due, id) WHERE state <> 'parked';

-- Events that have been queued once, whether a webhook or a poll brought them.
CREATE TABLE seen (
    name TEXT PRIMARY KEY,
    at BIGINT NOT NULL
);
CREATE INDEX seen_at ON seen (at);

-- What has been spent or reserved under each cap.
CREATE TABLE accounts (
    name TEXT PRIMARY KEY,
    spent BIGINT NOT NULL,
    expires_at BIGINT
);
CREATE INDEX accounts_expiry ON accounts (expires_at) WHERE expires_at IS NOT NULL;
