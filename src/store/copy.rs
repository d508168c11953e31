//! Copies a SQLite installation into PostgreSQL. Tables and columns are read from the database, so
//! no migration has to remember this.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use secrecy::{ExposeSecret, SecretString};
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row, query, query_as, query_scalar};

use super::{Store, storable};

/// Rows in one statement. A transcript is some tens of kilobytes.
const BATCH: usize = 500;

/// Copies all of the database in `file` to the empty one at `url`, or nothing, and returns each
/// table with its number of rows.
pub async fn copy(file: &Path, url: &SecretString) -> Result<Vec<(String, u64)>> {
    ensure!(file.is_file(), "there is no database at {}; name it with --from", file.display());
    ensure!(
        url.expose_secret().starts_with("postgres"),
        "BUGJURY_DATABASE_URL must name the PostgreSQL to copy to"
    );
    let source = Store::open(Some(&format!("sqlite:{}", file.display()).into()), file).await?;
    Store::open(Some(url), file).await?.close().await;
    let mut target = PgConnection::connect(url.expose_secret()).await?;
    let mut target = target.begin().await?;

    let sql = r"SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name NOT LIKE '\_%' ESCAPE '\' ORDER BY name";
    let tables: Vec<String> = query_scalar(sql).fetch_all(&source.reader).await?;
    query(AssertSqlSafe(format!("LOCK TABLE {}", tables.join(", ")))).execute(&mut *target).await?;
    for table in &tables {
        let row = query(AssertSqlSafe(format!("SELECT 1 FROM {table} LIMIT 1")))
            .fetch_optional(&mut *target)
            .await?;
        ensure!(
            row.is_none(),
            "that PostgreSQL is in use already; copy into a new database, before any server starts on it"
        );
    }
    let mut counts = Vec::new();
    for table in tables {
        let rows = copy_table(&source, &table, &mut target).await;
        counts.push((table.clone(), rows.with_context(|| format!("could not copy {table}"))?));
    }
    // An id is never used twice, though its row is gone: the accounts of jobs are named after theirs.
    let sql = "SELECT name, CAST(seq AS BIGINT) FROM sqlite_sequence WHERE seq > 0";
    for (table, last) in query_as::<_, (String, i64)>(sql).fetch_all(&source.reader).await? {
        query("SELECT setval(pg_get_serial_sequence($1, 'id'), $2)")
            .bind(table)
            .bind(last)
            .execute(&mut *target)
            .await?;
    }
    query("ANALYZE").execute(&mut *target).await?;
    target.commit().await?;
    source.close().await;
    Ok(counts)
}

async fn copy_table(source: &Store, table: &str, target: &mut PgConnection) -> Result<u64> {
    let columns = query_as("SELECT name, type FROM pragma_table_info($1) ORDER BY cid").bind(table);
    let columns: Vec<(String, String)> = columns.fetch_all(&source.reader).await?;
    let names = columns.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
    let arrays =
        (1..=columns.len()).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ");
    let sql = format!("INSERT INTO {table} ({names}) SELECT * FROM UNNEST({arrays})");

    let rows = query(AssertSqlSafe(format!("SELECT {names} FROM {table}"))).fetch(&source.reader);
    let (mut batches, mut copied) = (rows.try_chunks(BATCH), 0);
    while let Some(rows) = batches.try_next().await.map_err(|error| error.1)? {
        let mut insert = query(AssertSqlSafe(&*sql));
        for (index, (_, kind)) in columns.iter().enumerate() {
            insert = match kind.as_str() {
                "TEXT" => insert.bind(column(&rows, index, |text: String| storable(&text))?),
                "BLOB" => insert.bind(column(&rows, index, |bytes: Vec<u8>| bytes)?),
                _ => insert.bind(column(&rows, index, |number: i64| number)?),
            };
        }
        copied += insert.execute(&mut *target).await?.rows_affected();
    }
    Ok(copied)
}

fn column<T>(rows: &[AnyRow], index: usize, convert: fn(T) -> T) -> Result<Vec<Option<T>>>
where
    T: for<'r> sqlx::Decode<'r, sqlx::Any> + sqlx::Type<sqlx::Any>,
{
    rows.iter().map(|row| Ok(row.try_get::<Option<T>, _>(index)?.map(convert))).collect()
}
