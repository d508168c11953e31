-- Generated data for the dashboard: a year of findings in 40 repositories, and a review for each.

CREATE TEMP TABLE kinds (k INTEGER PRIMARY KEY, category, severity, path, title, rule);
INSERT INTO kinds VALUES
    (0, 'logic', 'high', 'src/billing/invoice.py', 'The last page of line items is never charged', ''),
    (1, 'null', 'medium', 'web/cart/summary.tsx', 'A guest cart has no owner, so the summary throws', ''),
    (2, 'concurrency', 'high', 'internal/sync/lease.go', 'Two workers can both take an expired lease', ''),
    (3, 'security', 'critical', 'app/exports/download.rb', 'The export path is not confined to its folder', ''),
    (4, 'error-handling', 'medium', 'src/upload/client.rs', 'A failed upload is reported as done', ''),
    (5, 'logic', 'medium', 'src/schedule/window.py', 'The window is an hour off across a clock change', ''),
    (6, 'resource', 'medium', 'internal/fetch/retry.go', 'The response body leaks on each retry', ''),
    (7, 'performance', 'low', 'src/orders/list.py', 'One query for each order in the list', 'Load related rows in one query.'),
    (8, 'logic', 'low', 'src/search/rank.ts', 'Ties are sorted in the reverse order', ''),
    (9, 'rule', 'medium', 'src/billing/refund.py', 'The refund is computed in floating point', 'learned/1'),
    (10, 'api-misuse', 'high', 'db/migrations/41_index.sql', 'The index is built under a write lock', '');

INSERT INTO repositories (name, mode)
WITH RECURSIVE n(i) AS (VALUES (0) UNION ALL SELECT i + 1 FROM n WHERE i < 39)
SELECT 'acme/' || CASE i WHEN 0 THEN 'api' WHEN 1 THEN 'billing' WHEN 2 THEN 'storefront' WHEN 3 THEN 'mobile' ELSE 'tool-' || i END,
    CASE i % 7 WHEN 5 THEN 'shadow' WHEN 6 THEN 'off' END FROM n;

CREATE TEMP TABLE rows AS
WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < {findings})
SELECT i, abs(random() % 11) AS k, abs(random() % 100) AS luck, 1 + abs(random() % 40) * abs(random() % 100) / 100 AS place,
    unixepoch() * 1000 - ({findings} - i) * (31536000000 / {findings}) AS at, 1.0 * i / {findings} AS progress FROM n;

INSERT INTO reviews (id, repo, number, author, kind, status, head, is_shadow, variant, day, at, milliseconds, found, cost, merges)
SELECT i, name, 100 + i, 'author-' || (i % 300), 'review', iif(luck = 7, 'partial', 'complete'), lower(hex(randomblob(20))), 0,
    iif(i % 2, 'control', 'mixed-jury'), at / 86400000, at, 30000 + luck * 700, luck % 3, 90000 + luck * 2500, i % 5 < 3
FROM rows JOIN repositories ON repositories.rowid = place;

INSERT INTO findings (id, repo, number, entry, author, is_shadow, variant, day, severity, category, rule, outcome, by_autofix, words)
SELECT i, repo, number, 1, author, 0, variant, day, severity, category, rule,
    CASE WHEN progress > 0.995 AND i % 2 THEN 'pending' WHEN i % 23 = 0 THEN 'closed' WHEN i % 41 = 0 THEN 'unknown'
        WHEN luck < iif(k = 7, 12, 55 + 25 * progress) THEN 'resolved' ELSE 'unresolved' END,
    luck < 6, lower(title || ' ' || path || ' ' || rule || ' ' || repo || '#' || number || ' ' || author)
FROM rows JOIN kinds USING (k) JOIN reviews ON id = i ORDER BY i;

INSERT INTO finding_texts
SELECT i, i, at, path, 20 + luck, title,
    'When the count is an exact multiple of the page size, the loop ends before it has read the last page. Those items are then left out of the total, and no error is raised.',
    'open', 'The loop still stops at `page < pages - 1`, and no caller reads the last page.', 'https://example.com/'
FROM rows JOIN kinds USING (k);

INSERT INTO fixes (repo, number, key, is_issue, login, title, state, verification, reason, pull, at)
SELECT repo, number, 'a', 0, author, title, iif(luck < 60, 'merged', iif(luck < 80, 'closed', 'opened')), iif(luck % 4, 'proved', 'checked'), '', number + 1, rows.at
FROM rows JOIN kinds USING (k) JOIN reviews ON id = i WHERE i % 5 = 0 ORDER BY i;

INSERT INTO scans SELECT name, '{"files": {}}', lower(hex(randomblob(20))), 420, 80, unixepoch() * 1000 FROM repositories;
INSERT INTO scan_findings (repo, finding, is_current)
SELECT name, json_object('path', path, 'start_line', 7, 'end_line', 7, 'side', 'new', 'title', title, 'description', 'No error is raised.',
    'severity', severity, 'category', category, 'confidence', 0.9, 'votes', 3, 'passes', 3, 'quote', '', 'in_diff', json('true')), 1
FROM repositories, kinds;

INSERT INTO traces VALUES (7, '{"files": 6, "passes": 4, "skipped": [{"path": "uv.lock", "reason": "lock-file"}], "buckets": [
    {"location": {"path": "src/billing/invoice.py", "start_line": 88, "end_line": 90, "side": "new"}, "title": "The last page of line items is never charged",
     "description": "The loop ends one page early.", "severity": "high", "category": "logic", "votes": 2, "passes": 4, "is_earlier": false,
     "ballots": [{"pass": 1, "title": "Off by one in paging", "confidence": 0.9}, {"pass": 4, "title": "Last page is skipped", "confidence": 0.7}],
     "detail": "The range stops at pages - 1, and nothing else reads that page."},
    {"location": {"path": "src/billing/tax.py", "start_line": 12, "end_line": 12, "side": "new"}, "title": "The rate can be missing",
     "description": "A region may have no rate.", "severity": "medium", "category": "null", "votes": 3, "passes": 4, "is_earlier": false,
     "ballots": [], "dropped": "refuted", "detail": "load_regions refuses a region with no rate."}],
    "usage": {"calls": 0, "input_tokens": 0, "cache_read_tokens": 0, "cache_write_tokens": 0, "output_tokens": 0, "models": {}, "roles": {
     "find": {"calls": 9, "input_tokens": 21000, "cache_read_tokens": 96000, "cache_write_tokens": 9000, "output_tokens": 4100, "cost_usd": 0.115},
     "validate": {"calls": 3, "input_tokens": 8000, "cache_read_tokens": 11000, "cache_write_tokens": 5000, "output_tokens": 900, "cost_usd": 0.039}}}}');

INSERT INTO learned (repo, scope, text, state, number, source, origin, login, at) VALUES
    ('acme/billing', 'src/billing/**', 'Money is a Decimal, never a float.', 'active', 412, 'a', 'remember', 'maintainer', unixepoch() * 1000),
    ('acme/api', 'internal/sync/**', 'Do not report findings like "The timer is never stopped". The reason: it lives as long as the process.', 'proposed', 977, 'b', 'dismissal', 'maintainer', unixepoch() * 1000);
INSERT INTO members VALUES ('Payments', 'repository', 'acme/billing'), ('Payments', 'repository', 'acme/api'), ('Payments', 'author', 'author-7');
INSERT INTO jobs (repo, lane, kind, payload, state, due, attempts, created_at, error)
VALUES ('acme/mobile', 'acme/mobile#208', 'changed', '', 'parked', 0, 5, unixepoch() * 1000 - 5400000, 'could not fetch the pull request');
INSERT INTO accounts VALUES ('day ' || date(), 18420000, 0, NULL);
INSERT INTO sessions VALUES ('{session}', 'maintainer', '', unixepoch() * 1000 + 86400000);
INSERT INTO grants SELECT '{session}', name, 1 FROM repositories;
PRAGMA wal_checkpoint(TRUNCATE);
