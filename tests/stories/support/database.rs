//! PostgreSQL, for the stories. Where `.ci/run` has started one, every server of theirs uses it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};
use tempfile::TempDir;

use super::{free_port, other_user};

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

/// A PostgreSQL of a story's own, which it may crash.
pub struct Cluster {
    dir: TempDir,
    port: u16,
}

impl Cluster {
    pub fn start() -> Self {
        let port = free_port();
        let cluster = Self { dir: TempDir::new().unwrap(), port };
        std::os::unix::fs::chown(&cluster.dir, other_user(), None).unwrap();
        let options = format!("-p {port} -k . -c listen_addresses=127.0.0.1");
        cluster.control(&[
            "initdb",
            "-o",
            "--auth=trust --username=postgres --encoding=UTF8 --no-sync",
        ]);
        cluster.control(&["start", "-l", "log", "-o", &options]);
        cluster
    }

    pub fn url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}/postgres", self.port)
    }

    /// Ends it with no shutdown, and waits for it to recover.
    pub fn crash(&self) {
        self.control(&["restart", "-l", "log", "-m", "immediate"]);
    }

    fn control(&self, args: &[&str]) {
        let mut command =
            Command::new(Path::new(&super::provided("TEST_POSTGRES_BIN")).join("pg_ctl"));
        other_user().into_iter().for_each(|user| _ = command.uid(user));
        command.args(["-D", "data"]).args(args).current_dir(&self.dir).stdout(Stdio::null());
        assert!(command.status().unwrap().success() || std::thread::panicking(), "pg_ctl {args:?}");
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.control(&["stop", "-m", "immediate"]);
    }
}
