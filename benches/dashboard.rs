//! Times every page of the dashboard over generated findings, for a person who has signed in.
//!
//! `cargo bench --bench dashboard -- 100000`. Add `--stay` to keep the server up, and look at it.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};
use sqlx::{AssertSqlSafe, Connection, Executor, SqliteConnection};

const RUNS: usize = 11;
const PAGES: &[&str] = &[
    "/",
    "/?days=all",
    "/?days=all&severity=high&category=logic",
    "/?days=all&repo=acme/api",
    "/teams/Payments?days=all",
    "/teams",
    "/findings",
    "/findings?outcome=unresolved",
    "/findings?q=nowhere",
    "/findings?repo=acme/none",
    "/findings/7",
    "/reviews",
    "/reviews?repo=acme/none",
    "/reviews/7",
    "/repositories?days=all",
    "/rules",
    "/rules/1",
    "/experiments",
    "/fixes",
    "/fixes?days=all",
    "/scans",
    "/queue",
    "/api/v1/stats",
    "/api/v1/findings",
];

#[tokio::main]
async fn main() -> Result<()> {
    let findings: u32 = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(100_000);
    let dir = tempfile::tempdir()?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_bugjury"));
    command
        .args(["serve", "--listen", "127.0.0.1:0", "--rules-only"])
        .env_clear()
        .env("BUGJURY_DATA_DIR", dir.path());
    let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let link = BufReader::new(server.stdout.take().expect("it is piped"))
        .lines()
        .next()
        .expect("it prints a link")?;
    let url = link
        .split(' ')
        .next_back()
        .and_then(|link| link.split("/setup").next())
        .unwrap_or_default();

    let measured = async {
        let mut database = SqliteConnection::connect(&format!(
            "sqlite:{}",
            dir.path().join("bugjury.db").display()
        ))
        .await?;
        let sql = include_str!("sample.sql").replace("{findings}", &findings.to_string());
        database
            .execute(AssertSqlSafe(
                sql.replace("{session}", &hex::encode(Sha256::digest("sample"))),
            ))
            .await?;
        let client = reqwest::Client::builder().no_proxy().build()?;
        for page in PAGES {
            let mut times = Vec::new();
            for _ in 0..RUNS {
                let start = Instant::now();
                let answer = client
                    .get(format!("{url}{page}"))
                    .header("cookie", "bugjury_session=sample")
                    .send()
                    .await?;
                ensure!(answer.status() == 200, "{page}: {}", answer.status());
                answer.bytes().await?;
                times.push(start.elapsed());
            }
            times.sort();
            println!("{:>8.1} ms  {page}", times[RUNS / 2].as_secs_f64() * 1e3);
        }
        if std::env::args().any(|word| word == "--stay") {
            println!("{url}, with the cookie bugjury_session=sample");
            tokio::signal::ctrl_c().await?;
        }
        Ok(())
    };
    let result = measured.await;
    server.kill()?;
    server.wait()?;
    result
}
