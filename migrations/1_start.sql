-- One schema for SQLite and PostgreSQL. A word in braces stands for each one's own type.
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
    turn BIGINT NOT NULL DEFAULT 0, -- the round that it runs in; a repository has one job in each
    attempts BIGINT NOT NULL DEFAULT 0,
    lease BIGINT NOT NULL DEFAULT 0, -- fences a worker that has lost the job
    version BIGINT NOT NULL DEFAULT 0, -- how many later events were folded into it
    created_at BIGINT NOT NULL,
    error TEXT
);
CREATE UNIQUE INDEX jobs_running ON jobs (lane) WHERE state = 'running';
CREATE UNIQUE INDEX jobs_changed ON jobs (lane) WHERE state = 'queued' AND kind = 'changed';
CREATE INDEX jobs_leased ON jobs (due) WHERE state = 'running';
CREATE INDEX jobs_in_turn ON jobs (turn, id, due) WHERE state = 'queued';
CREATE INDEX jobs_of_repo ON jobs (repo, turn) WHERE state = 'queued';

-- How each account on the forge stands with its rate limits, where several nodes share them.
CREATE TABLE allowances (
    account BIGINT PRIMARY KEY, -- an installation, or 0 for a plain token
    paced_until BIGINT NOT NULL,
    barred_until BIGINT NOT NULL
);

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
    held BIGINT NOT NULL, -- the part of that which calls under way may give back
    expires_at BIGINT
);
CREATE INDEX accounts_expiry ON accounts (expires_at) WHERE expires_at IS NOT NULL;

-- Each piece of work that a model was paid for. What pages add up is here, and the rest apart.
CREATE TABLE reviews (
    id {id},
    repo TEXT NOT NULL,
    number BIGINT NOT NULL,
    author TEXT NOT NULL,
    kind TEXT NOT NULL, -- review, or other work
    status TEXT NOT NULL,
    head TEXT NOT NULL,
    is_shadow BIGINT NOT NULL,
    variant TEXT NOT NULL,
    day BIGINT NOT NULL, -- days since 1970
    at BIGINT NOT NULL,
    milliseconds BIGINT NOT NULL, -- from the event to the result
    found BIGINT NOT NULL,
    cost BIGINT, -- null if a price is unknown
    merges BIGINT NOT NULL DEFAULT 0 -- 1 on the first review of a pull request that was merged
);
CREATE INDEX reviews_sums ON reviews (is_shadow, day, repo, author, kind, merges, cost);
CREATE INDEX reviews_of_pull ON reviews (repo, number);
CREATE INDEX reviews_by_variant ON reviews (variant, kind, is_shadow, day, repo, author, found, cost) WHERE variant <> '';

CREATE TABLE traces (
    review BIGINT PRIMARY KEY,
    json TEXT NOT NULL
);

CREATE TABLE transcripts (
    review BIGINT NOT NULL,
    name TEXT NOT NULL,
    at BIGINT NOT NULL,
    deflated {bytes} NOT NULL,
    PRIMARY KEY (review, name)
);
CREATE INDEX transcripts_at ON transcripts (at);

CREATE TABLE findings (
    id {id},
    repo TEXT NOT NULL,
    number BIGINT NOT NULL,
    entry BIGINT NOT NULL, -- its number on its pull request
    author TEXT NOT NULL,
    is_shadow BIGINT NOT NULL,
    variant TEXT NOT NULL,
    day BIGINT NOT NULL,
    severity TEXT NOT NULL,
    category TEXT NOT NULL,
    rule TEXT NOT NULL,
    outcome TEXT NOT NULL,
    by_autofix BIGINT NOT NULL DEFAULT 0,
    is_corrected BIGINT NOT NULL DEFAULT 0,
    words TEXT NOT NULL, -- what a search looks in, in lower case
    UNIQUE (repo, number, is_shadow, entry)
);
CREATE INDEX findings_by_day ON findings (is_shadow, day, outcome, by_autofix, repo, author, severity, category);
CREATE INDEX findings_by_kind ON findings (is_shadow, category, severity, outcome, by_autofix, day, repo, author);
CREATE INDEX findings_by_repo ON findings (repo, outcome, by_autofix, is_shadow, day, author, severity, category);
CREATE INDEX findings_by_rule ON findings (rule, outcome, by_autofix, is_shadow, day, repo) WHERE rule <> '';
CREATE INDEX findings_by_variant ON findings (variant, outcome, by_autofix, is_shadow, day, repo, author, severity, category) WHERE variant <> '';

CREATE TABLE finding_texts (
    finding BIGINT PRIMARY KEY,
    review BIGINT,
    at BIGINT NOT NULL,
    path TEXT NOT NULL,
    line BIGINT NOT NULL,
    title TEXT NOT NULL,
    description TEXT NOT NULL,
    state TEXT NOT NULL, -- open, fixed or dismissed, before the merge
    evidence TEXT NOT NULL,
    url TEXT NOT NULL
);

CREATE TABLE corrections (
    id {id},
    finding BIGINT NOT NULL,
    at BIGINT NOT NULL,
    login TEXT NOT NULL,
    was TEXT NOT NULL,
    became TEXT NOT NULL,
    why TEXT NOT NULL
);
CREATE INDEX corrections_of_finding ON corrections (finding);

CREATE TABLE learned (
    id {id},
    repo TEXT NOT NULL,
    scope TEXT NOT NULL, -- a glob, or empty for the whole repository
    text TEXT NOT NULL,
    state TEXT NOT NULL, -- proposed, active or off
    number BIGINT NOT NULL, -- the pull request that it came from
    source TEXT NOT NULL, -- the comment or finding there
    origin TEXT NOT NULL, -- remember, dismissal or thumbs-down
    login TEXT NOT NULL,
    at BIGINT NOT NULL,
    UNIQUE (repo, number, source)
);

CREATE TABLE suppressions (
    rule TEXT NOT NULL,
    repo TEXT NOT NULL,
    review BIGINT NOT NULL,
    title TEXT NOT NULL
);
CREATE INDEX suppressions_by_rule ON suppressions (rule, repo, review);

CREATE TABLE members (
    team TEXT NOT NULL,
    kind TEXT NOT NULL, -- repository or author
    name TEXT NOT NULL,
    PRIMARY KEY (team, kind, name)
);

CREATE TABLE sessions (
    digest TEXT PRIMARY KEY, -- of the cookie
    login TEXT NOT NULL,
    admin_digest TEXT NOT NULL, -- of the admin token that opened it, if one did
    expires_at BIGINT NOT NULL
);

CREATE TABLE grants (
    session TEXT NOT NULL,
    repo TEXT NOT NULL,
    can_write BIGINT NOT NULL,
    PRIMARY KEY (session, repo)
);

CREATE TABLE fixes (
    id {id},
    repo TEXT NOT NULL,
    number BIGINT NOT NULL, -- the pull request or issue that it was asked on
    key TEXT NOT NULL,
    is_issue BIGINT NOT NULL,
    login TEXT NOT NULL,
    title TEXT NOT NULL,
    state TEXT NOT NULL,
    verification TEXT NOT NULL,
    reason TEXT NOT NULL,
    pull BIGINT, -- the pull request that we opened
    at BIGINT NOT NULL,
    UNIQUE (repo, number, key)
);
CREATE INDEX fixes_by_pull ON fixes (repo, pull);
CREATE INDEX fixes_by_state ON fixes (state, verification, repo, at);

CREATE TABLE scans (
    repo TEXT PRIMARY KEY,
    coverage TEXT NOT NULL, -- JSON
    head TEXT NOT NULL DEFAULT '',
    covered BIGINT NOT NULL DEFAULT 0,
    remaining BIGINT NOT NULL DEFAULT 0,
    at BIGINT NOT NULL DEFAULT 0 -- when the last scan ended
);

CREATE TABLE scan_findings (
    id {id},
    repo TEXT NOT NULL,
    finding TEXT NOT NULL, -- JSON
    is_current BIGINT NOT NULL, -- one that is not is kept so that it is never filed twice
    issue BIGINT
);
CREATE INDEX scan_findings_by_repo ON scan_findings (repo);
