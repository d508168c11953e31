//! The server's database, on SQLite or PostgreSQL. Each query is written once, for both.

mod allowances;
mod copy;
mod filter;
mod findings;
mod fixes;
mod learned;
mod ledger;
mod pulls;
mod queue;
mod repositories;
mod reviews;
mod scans;
mod sessions;
mod stats;
mod teams;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
pub use copy::copy;
pub use filter::{Access, Filter};
pub use findings::{Correction, Fate, FindingRow, PullFacts, Search};
pub use fixes::FixRow;
pub use learned::{Learned, Lesson, RuleState, Suppression};
pub use ledger::{Account, Accounts};
pub use queue::{Job, JobRow, NewJob, QueueDepth};
pub use repositories::{Mode, Watched};
pub use reviews::{NewReview, ReviewRow};
pub use scans::ScanRow;
use secrecy::{ExposeSecret, SecretString};
pub use sessions::Session;
use sqlx::any::{AnyArguments, AnyPoolOptions, AnyRow};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::query::QueryAs;
use sqlx::{
    Any, AnyPool, AssertSqlSafe, Connection, Executor, FromRow, SqlSafeStr, query, query_as,
    query_scalar,
};
pub use stats::{Effort, Tally};
pub use teams::Team;

/// SQLite's file, in the data folder.
pub const FILE: &str = "bugjury.db";

const MIGRATIONS: &[(&str, &str)] = &[("start", include_str!("../../migrations/1_start.sql"))];
const UNREACHABLE: &str = "could not connect to the database; check BUGJURY_DATABASE_URL";
/// Enterprise Server redelivers for seven days.
const SEEN_FOR: Duration = Duration::from_secs(8 * 86_400);

/// A handle on the database.
#[derive(Clone)]
pub struct Store {
    reader: AnyPool,
    /// SQLite has one writer at a time, so there this is one connection.
    writer: AnyPool,
    /// Held if the database is SQLite, which serves one process.
    lock: Option<Arc<File>>,
}

/// Milliseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// Days since 1970, by UTC.
pub fn day(milliseconds: i64) -> i64 {
    milliseconds.div_euclid(86_400_000)
}

/// `text` as both databases can hold it. PostgreSQL refuses a NUL.
fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

fn after(delay: Duration) -> i64 {
    now() + delay.as_millis() as i64
}

/// What `BUGJURY_DATABASE_URL` names.
enum Place<'a> {
    Sqlite(&'a Path),
    Postgres(&'a str),
}

impl<'a> Place<'a> {
    fn of(url: &'a str) -> Result<Self> {
        if let Some(path) = url.strip_prefix("sqlite:") {
            let path = path.strip_prefix("//").unwrap_or(path).split('?').next();
            return Ok(Self::Sqlite(Path::new(path.unwrap_or_default())));
        }
        ensure!(
            url.starts_with("postgres"),
            "BUGJURY_DATABASE_URL must start with postgres:// or sqlite:"
        );
        Ok(Self::Postgres(url))
    }
}

impl Store {
    /// Says what `url` names, if that can be reached. It changes nothing there.
    pub async fn probe(url: &SecretString) -> Result<String> {
        sqlx::any::install_default_drivers();
        match Place::of(url.expose_secret())? {
            Place::Sqlite(path) => Ok(format!("SQLite, at {}", path.display())),
            Place::Postgres(url) => {
                sqlx::AnyConnection::connect(url).await.context(UNREACHABLE)?.close().await?;
                Ok("PostgreSQL answers".into())
            }
        }
    }

    /// The database at `url`, or else SQLite in `data_dir`, brought up to date.
    pub async fn open(url: Option<&SecretString>, data_dir: &Path) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let store = match url.map(ExposeSecret::expose_secret).map(Place::of).transpose()? {
            None => Self::sqlite(&data_dir.join(FILE)).await?,
            Some(Place::Sqlite(path)) => Self::sqlite(path).await?,
            Some(Place::Postgres(url)) => Self::postgres(url).await?,
        };
        let (id, bytes) = if store.is_exclusive() {
            ("INTEGER PRIMARY KEY AUTOINCREMENT", "BLOB")
        } else {
            ("BIGSERIAL PRIMARY KEY", "BYTEA")
        };
        let migration = |((name, sql), version): (&(&'static str, &str), i64)| {
            let sql =
                AssertSqlSafe(sql.replace("{id}", id).replace("{bytes}", bytes)).into_sql_str();
            Migration::new(version, (*name).into(), MigrationType::Simple, sql, false)
        };
        let migrator =
            Migrator::with_migrations(MIGRATIONS.iter().zip(1..).map(migration).collect());
        migrator.run(&store.writer).await.context("could not bring the database up to date")?;
        Ok(store)
    }

    async fn postgres(url: &str) -> Result<Self> {
        // A node that freezes in a transaction must not keep its locks, which all the others need.
        let settings = "SET idle_in_transaction_session_timeout = '5s'";
        let pool = || {
            AnyPoolOptions::new().max_connections(5).after_connect(move |connection, _| {
                Box::pin(async move { connection.execute(settings).await.map(drop) })
            })
        };
        let writer = pool().connect(url).await.context(UNREACHABLE)?;
        // Apart, so that slow pages cannot hold up webhooks and leases.
        Ok(Self { writer, reader: pool().connect_lazy(url)?, lock: None })
    }

    async fn sqlite(path: &Path) -> Result<Self> {
        let lock = create_private(path).with_context(|| {
            format!("could not create {}; set BUGJURY_DATA_DIR", path.display())
        })?;
        ensure!(
            lock.try_lock().is_ok(),
            "another server is using {}; stop it, or share a PostgreSQL through BUGJURY_DATABASE_URL",
            path.display()
        );
        let encoded = percent_encoding::percent_encode(
            path.as_os_str().as_encoded_bytes(),
            percent_encoding::NON_ALPHANUMERIC,
        );
        let url = format!("sqlite:{encoded}");
        let pool = |connections: u32| {
            // A commit must be on the disk before its webhook is answered.
            let pragmas =
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON";
            let options =
                AnyPoolOptions::new().max_connections(connections).test_before_acquire(false);
            // On a full disk SQLite ends a transaction by itself. Sqlx then takes the connection to
            // be in one for good, and a later rollback would leave every write uncommitted.
            options
                .after_release(|connection, _| {
                    Box::pin(async move { Ok(!connection.is_in_transaction()) })
                })
                .after_connect(move |connection, _| {
                    Box::pin(async move { connection.execute(pragmas).await.map(drop) })
                })
                .connect(&url)
        };
        let writer = pool(1).await.with_context(|| format!("could not open {}", path.display()))?;
        Ok(Self { writer, reader: pool(4).await?, lock: Some(Arc::new(lock)) })
    }

    /// Whether no other process can be using it.
    pub fn is_exclusive(&self) -> bool {
        self.lock.is_some()
    }

    /// The row that a write returns, once that is committed. SQLite gives the row first, and only
    /// reading on to the end shows whether the commit failed, as it does on a full disk.
    async fn write_returning<T>(
        &self,
        write: QueryAs<'_, Any, T, AnyArguments>,
    ) -> sqlx::Result<Option<T>>
    where
        T: for<'r> FromRow<'r, AnyRow> + Send + Unpin,
    {
        Ok(write.fetch_all(&self.writer).await?.pop())
    }

    /// Fails unless the database answers.
    pub async fn ping(&self) -> Result<()> {
        Ok(query("SELECT 1").execute(&self.reader).await.map(drop)?)
    }

    /// The secret `name`, if there is one.
    pub async fn secret(&self, name: &str) -> Result<Option<String>> {
        Ok(query_scalar("SELECT value FROM secrets WHERE name = $1")
            .bind(name)
            .fetch_optional(&self.reader)
            .await?)
    }

    /// The secret `name`, which is `value` unless it was there already.
    pub async fn secret_or(&self, name: &str, value: &str) -> Result<String> {
        let sql = "INSERT INTO secrets (name, value) VALUES ($1, $2)
            ON CONFLICT (name) DO UPDATE SET value = secrets.value RETURNING value";
        let (value,) = self
            .write_returning(query_as(sql).bind(name).bind(value))
            .await?
            .context("no secret came back")?;
        Ok(value)
    }

    /// Replaces the secret `name`.
    pub async fn set_secret(&self, name: &str, value: &str) -> Result<()> {
        let sql = "INSERT INTO secrets (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2";
        Ok(query(sql).bind(name).bind(value).execute(&self.writer).await.map(drop)?)
    }

    /// Deletes what is no longer needed, and transcripts that are older than `transcript_life`.
    pub async fn prune(&self, transcript_life: Duration) -> Result<()> {
        for (sql, before) in [
            ("DELETE FROM seen WHERE at < $1", now() - SEEN_FOR.as_millis() as i64),
            ("DELETE FROM accounts WHERE expires_at < $1", now()),
            ("DELETE FROM transcripts WHERE at < $1", now() - transcript_life.as_millis() as i64),
            (
                "DELETE FROM grants WHERE session IN (SELECT digest FROM sessions WHERE expires_at < $1)",
                now(),
            ),
            ("DELETE FROM sessions WHERE expires_at < $1", now() - 1_000),
        ] {
            query(sql).bind(before).execute(&self.writer).await?;
        }
        Ok(())
    }

    /// Finishes what is under way, and closes.
    pub async fn close(&self) {
        self.reader.close().await;
        self.writer.close().await;
    }
}

/// Creates the database's file for its owner's eyes only, since it holds the App's key, and
/// returns a lock file beside it. SQLite gives its other files the same mode.
fn create_private(path: &Path) -> std::io::Result<File> {
    let (mut folder, mut file) = (std::fs::DirBuilder::new(), File::options());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    }
    folder.recursive(true).create(path.parent().unwrap_or(path))?;
    file.create(true).append(true).open(path)?;
    // A restored backup comes with a mode of its own.
    #[cfg(unix)]
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    file.open(path.with_extension("lock"))
}
