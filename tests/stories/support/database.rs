//! PostgreSQL, for the stories. Where `.ci/run` has started one, every server of theirs uses it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

/// The URL of the database of the installation at `home`, if the stories run on PostgreSQL.
pub fn postgres(home: &Path) -> Option<String> {
    let cluster = std::env::var("TEST_POSTGRES_URL").ok()?;
    let mut hasher = DefaultHasher::new();
    home.hash(&mut hasher);
    let name = format!("story_{:x}", hasher.finish());
    super::RUNTIME.block_on(async {
        let mut admin = PgConnection::connect(&format!("{cluster}/postgres")).await.unwrap();
        if let Err(error) = admin.execute(AssertSqlSafe(format!("CREATE DATABASE {name}"))).await {
            assert!(error.to_string().contains("already exists"), "{error}");
        }
    });
    Some(format!("{cluster}/{name}"))
}
