//! Loads the server: its memory at rest, webhooks with and without reviews under way, and reviews
//! from webhook to comment over 50 installations, with pacing on. It reads memory as Linux shows it.
//!
//! `cargo bench --bench server -- REVIEWS WEBHOOKS`. `BUGJURY_DATABASE_URL` is passed on.

mod world;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::{hmac, rsa};
use base64::Engine;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use world::{INSTALLATIONS, World};

const SECRET: &str = "the-benchmark-secret";
/// Deliveries under way at once.
const SENDERS: usize = 32;

struct Server {
    child: Child,
    url: String,
    client: reqwest::Client,
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}

impl Server {
    fn start(world: &World, dir: &Path) -> Result<Self> {
        let key = rsa::KeyPair::generate(rsa::KeySize::Rsa2048)?.as_der()?;
        let (key, label) = (base64::prelude::BASE64_STANDARD.encode(key.as_ref()), "PRIVATE KEY");
        let mut command =
            Command::new(std::env::var("BUGJURY").unwrap_or(env!("CARGO_BIN_EXE_bugjury").into()));
        command.args(["serve", "--listen", "127.0.0.1:0"]).env("BUGJURY_DATA_DIR", dir).envs([
            ("BUGJURY_GITHUB_API_URL", &*format!("{}/api/v3", world.url)),
            ("BUGJURY_GITHUB_APP_ID", "1"),
            (
                "BUGJURY_GITHUB_APP_KEY",
                &format!("-----BEGIN {label}-----\n{key}\n-----END {label}-----"),
            ),
            ("BUGJURY_WEBHOOK_SECRET", SECRET),
            ("BUGJURY_MODEL", "openai-compatible/bench"),
            ("BUGJURY_BASE_URL", &format!("{}/v1", world.url)),
            ("BUGJURY_CONCURRENCY", "150"),
            ("BUGJURY_PRICE", "2,10"),
            ("BUGJURY_MAX_COST_PER_DAY", "100000"),
        ]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let line = BufReader::new(child.stdout.take().expect("it is piped")).lines().next();
        let url = line.context("the server did not start")??.replace("Listening on ", "");
        Ok(Self { child, url, client: reqwest::Client::builder().no_proxy().build()? })
    }

    fn megabytes(&self) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let size = status.split("VmRSS:").nth(1).and_then(|rest| rest.split_whitespace().next());
        Ok(size.context("no size")?.parse::<f64>()? / 1024.0)
    }

    /// Opens the `nth` pull request of all installations, with a delivery of GitHub's usual 25 kB.
    async fn deliver(&self, nth: u64) -> Result<Duration> {
        let (installation, number) = (nth % INSTALLATIONS + 1, nth / INSTALLATIONS + 1);
        let mut body = json!({
            "action": "opened", "installation": {"id": installation}, "pull_request": {"number": number},
            "repository": {"full_name": format!("acme/shop{installation}")},
        }).to_string();
        body.insert_str(1, &r#""html_url":"https://example.com/acme/shop/pull/1","#.repeat(500));
        let signature =
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, SECRET.as_bytes()), body.as_bytes());
        let request = (self.client.post(format!("{}/webhooks/github", self.url)))
            .header("x-github-event", "pull_request")
            .header("x-github-delivery", nth)
            .header("x-hub-signature-256", format!("sha256={}", hex::encode(signature)));
        let start = Instant::now();
        let answer = request.body(body).send().await?;
        ensure!(answer.status() == 202, "a delivery got {}", answer.status());
        answer.bytes().await?;
        Ok(start.elapsed())
    }

    /// Delivers `numbers` as fast as they are taken.
    async fn flood(&self, what: &str, numbers: std::ops::Range<u64>) -> Result<()> {
        let (start, deliveries) =
            (Instant::now(), stream::iter(numbers).map(|nth| self.deliver(nth)));
        let times: Vec<Duration> = deliveries.buffer_unordered(SENDERS).try_collect().await?;
        println!(
            "{what}: {:.0} a second, {}",
            times.len() as f64 / start.elapsed().as_secs_f64(),
            spread(times)
        );
        Ok(())
    }
}

fn spread(mut times: Vec<Duration>) -> String {
    times.sort();
    format!("median {:.1?}, p99 {:.1?}", times[times.len() / 2], times[times.len() * 99 / 100])
}

async fn until(holds: impl Fn() -> bool) {
    while !holds() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut numbers = std::env::args().filter_map(|word| word.parse::<u64>().ok());
    let (reviews, webhooks) = (numbers.next().unwrap_or(2_000), numbers.next().unwrap_or(20_000));
    let (forge, data) = (tempfile::tempdir()?, tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?);
    let world = World::start(forge.path(), reviews / INSTALLATIONS + 2).await?;
    let (dir, started) = (data.path().to_owned(), world.clone());
    let server = tokio::task::spawn_blocking(move || Server::start(&started, &dir)).await??;
    tokio::time::sleep(Duration::from_secs(2)).await;
    println!("At rest: {:.0} MB", server.megabytes()?);

    // Each webhook is sent when a worker comes free, so every one meets a server that is full.
    let (start, mut times) = (Instant::now(), Vec::new());
    for nth in 0..reviews + INSTALLATIONS {
        until(|| world.reviews.load(Relaxed) + INSTALLATIONS > nth).await;
        if nth < reviews {
            times.push(server.deliver(nth).await?);
        }
        let done = (nth + 1).saturating_sub(INSTALLATIONS);
        if done > 0 && done % (reviews / 8).max(1) == 0 {
            let rate = done as f64 / start.elapsed().as_secs_f64();
            println!("{done:>6} reviews: {rate:.1} a second, {:.0} MB", server.megabytes()?);
        }
    }
    until(|| world.reviews.load(Relaxed) == reviews).await;
    println!("Webhooks while 50 reviews use every core: {}", spread(times));

    world.is_held.send_replace(true);
    stream::iter(reviews..reviews + INSTALLATIONS)
        .map(Ok)
        .try_for_each(async |nth| server.deliver(nth).await.map(drop))
        .await?;
    until(|| world.waiting.load(Relaxed) == 3 * INSTALLATIONS).await;
    server
        .flood("Webhooks while 50 reviews wait for the model", 1_000_000..1_000_000 + webhooks)
        .await?;
    println!("With {webhooks} jobs queued: {:.0} MB", server.megabytes()?);
    Ok(())
}
