id: sql-null-compared-with-equals
language: sql
severity: error
message: A comparison with NULL is never true
note: >-
  `= NULL` and `<> NULL` give NULL for every row, so this condition matches nothing. Write `IS NULL`
  or `IS NOT NULL`.
rule:
  kind: binary_expression
  regex: '(?i)^[\w."`]+\s*(=|<>|!=)\s*null$'
  inside:
    kind: where
    stopBy: {not: {any: [{kind: binary_expression}, {kind: parenthesized_expression}]}}
metadata:
  category: logic
  invalid:
    - UPDATE users SET plan = 'free' WHERE plan = NULL;
    - SELECT id FROM users WHERE age > 1 AND deleted_at <> null;
  valid:
    - UPDATE users SET plan = NULL WHERE plan IS NOT NULL;
---
id: sql-required-column-without-default
language: sql
severity: error
message: A NOT NULL column is added with no default
note: >-
  The rows already in the table have no value for it, so PostgreSQL, SQLite and SQL Server reject
  this migration as soon as the table is not empty. Give the column a `DEFAULT`, or add it as
  nullable, fill it, and then set `NOT NULL`.
rule:
  kind: add_column
  regex: '(?i)\bnot\s+null\b'
  not:
    regex: '(?i)\b(default|generated|identity|auto_increment|(big|small)?serial)\b|`'
  inside:
    kind: alter_table
    all:
      - has: {kind: object_reference, pattern: $TABLE}
      - not: {matches: on-an-empty-table}
utils:
  on-an-empty-table:
    inside:
      kind: statement
      follows:
        stopBy: end
        kind: statement
        regex: '(?i)^(create\s+(\w+\s+)?table|truncate|delete\s+from\s+\S+$)'
        has: {stopBy: end, kind: object_reference, pattern: $TABLE}
metadata:
  category: logic
  invalid:
    - ALTER TABLE users ADD COLUMN plan text NOT NULL;
    - CREATE TABLE plans (id int); alter table users add plan_id int not null;
  valid:
    - ALTER TABLE users ADD COLUMN plan text NOT NULL DEFAULT 'free';
    - ALTER TABLE users ADD COLUMN plan text;
    - CREATE TABLE users (id int); ALTER TABLE users ADD COLUMN plan text NOT NULL;
---
id: sql-migration-drops-data
language: sql
severity: warning
message: This migration destroys data for good
note: >-
  What is dropped cannot be brought back by a rollback, and any instance that still runs the previous
  release fails on its next query of it. Stop using it in one release, and drop it in a later one.
files: ['**/*[Mm]igrat*/**', '**/*[Mm]igrat*.sql']
ignores: ['**/*[._-]down.sql', '**/down.sql', '**/down/**', '**/*rollback*', '**/*revert*', '**/U[0-9]*__*']
rule:
  any:
    - kind: drop_table
      not: {matches: a-view-made-anew}
    # The grammar reads whatever it does not know, such as `DROP PROJECTION`, as a column.
    - kind: drop_column
      any:
        - has: {kind: keyword_column}
        - not: {regex: '(?i)^drop\s+(check|foreign|index|key|partition|primary|projection|statistics)\b'}
  inside:
    kind: statement
    stopBy: end
    not:
      any:
        # The data was copied first, or the table is rebuilt or only a helper.
        - follows: {stopBy: end, kind: statement, regex: '(?i)^(insert|update|create\s+(\w+\s+)?table)\b'}
        - precedes: {stopBy: end, kind: statement, regex: '(?i)^create\s+table\b'}
        - follows: {stopBy: end, kind: comment, regex: '(?i)^--\W*(\w+[ :])?(down|rollback|undo)\b'}
utils:
  # ClickHouse drops its views with `DROP TABLE`.
  a-view-made-anew:
    all:
      - has: {kind: object_reference, pattern: $NAME}
      - inside:
          kind: statement
          precedes:
            stopBy: end
            regex: '(?i)^create\s+(\w+\s+){0,3}view\b'
            has: {stopBy: end, kind: object_reference, pattern: $NAME}
metadata:
  category: logic
  invalid:
    - ALTER TABLE users DROP COLUMN email;
    - ALTER TABLE users DROP email;
    - DROP TABLE orders;
    - DROP TABLE orders; CREATE VIEW adults AS SELECT id FROM users;
  valid:
    - ALTER TABLE orders DROP PROJECTION by_day;
    - ALTER TABLE orders DROP INDEX by_day;
    - |
      DROP TABLE shop.totals_feed;
      CREATE MATERIALIZED VIEW shop.totals_feed TO shop.totals AS SELECT sum(price) FROM shop.orders;
    - ALTER TABLE users DROP CONSTRAINT users_email_key;
    - UPDATE users SET contact = email; ALTER TABLE users DROP COLUMN email;
    - |
      ALTER TABLE users ADD COLUMN email text;
      -- +goose Down
      ALTER TABLE users DROP COLUMN email;
---
id: sql-concurrent-index-in-transaction
language: sql
severity: error
message: CREATE INDEX CONCURRENTLY cannot run in a transaction
note: >-
  PostgreSQL rejects this statement between `BEGIN` and `COMMIT`, so the whole migration fails. Move
  it to a migration of its own that runs outside any transaction.
rule:
  kind: create_index
  has: {kind: keyword_concurrently}
  inside: {kind: transaction, stopBy: end}
metadata:
  category: api-misuse
  invalid:
    - BEGIN; CREATE INDEX CONCURRENTLY by_email ON users (email); COMMIT;
  valid:
    - CREATE INDEX CONCURRENTLY by_email ON users (email);
    - BEGIN; CREATE INDEX by_email ON users (email); COMMIT;
---
id: sql-migration-deletes-every-row
language: sql
severity: warning
message: This migration deletes every row of a table
note: >-
  With no `WHERE`, all the data in the table is lost wherever the migration runs, production
  included. Add the condition that was meant.
files: ['**/*[Mm]igrat*/**', '**/*[Mm]igrat*.sql']
ignores: ['**/*[._-]down.sql', '**/down.sql', '**/down/**', '**/*rollback*', '**/*revert*', '**/U[0-9]*__*']
rule:
  kind: statement
  regex: '(?i)^(delete\s+from|truncate(\s+table)?)\s+[\w."`]+$'
  precedes: {regex: '^;$'}
  not:
    any:
      - regex: '(?i)cache|session|temp|tmp|token'
      - precedes: {stopBy: end, kind: statement, regex: '(?i)^(insert|alter)\b'}
      - follows: {stopBy: end, kind: comment, regex: '(?i)^--\W*(\w+[ :])?(down|rollback|undo)\b'}
metadata:
  category: logic
  invalid:
    - DELETE FROM orders;
    - TRUNCATE TABLE orders;
  valid:
    - DELETE FROM orders WHERE total IS NULL;
    - DELETE FROM plans; INSERT INTO plans VALUES (1, 'free');
