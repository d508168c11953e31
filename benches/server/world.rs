//! A GitHub with many installations, and a model, that cost as little as they can. Git is real.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Result, ensure};
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::watch;

pub const INSTALLATIONS: u64 = 50;

pub struct World {
    pub url: String,
    /// A repository for each installation.
    dir: PathBuf,
    /// The head of each pull request, from 1.
    heads: Vec<String>,
    pub reviews: AtomicU64,
    /// The model's passes that are held, and whether they are.
    pub waiting: AtomicU64,
    pub is_held: watch::Sender<bool>,
}

fn git(dir: &Path, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    let mut command = Command::new("git");
    command.current_dir(dir).args(args).env("GIT_PROTOCOL", "version=2");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().expect("it is piped").write_all(input)?;
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "git {args:?} failed");
    Ok(output.stdout)
}

/// A repository of 100 Python files of 200 lines, and `pulls` changes of 20 lines with one bug each.
fn generate(dir: &Path, pulls: u64) -> Result<Vec<String>> {
    let file = |number: u64, rate: &str| {
        let function = |at: u64| {
            let rate = if at == 0 { rate } else { "2" };
            let body: String =
                (0..10).map(|line| format!("    order.add({line} * {rate})\n")).collect();
            format!(
                "def step_{number}_{at}(order):\n{body}    return step_{}_0(order)\n\n",
                (number + at) % 100
            )
        };
        let text: String = (0..15).map(function).collect();
        format!("M 100644 inline shop/mod{number}.py\ndata {}\n{text}\n", text.len())
    };
    let commit = |name: &str| {
        format!("commit {name}\ncommitter a <a@example.com> 1 +0000\ndata 6\nChange\n")
    };
    let mut script =
        commit("refs/heads/main") + &(0..100).map(|number| file(number, "2")).collect::<String>();
    for pull in 1..=pulls {
        script += &(commit(&format!("refs/pull/{pull}/head")) + "from refs/heads/main\n");
        script += &file(1, &format!("{pull} / 0"));
    }
    git(dir, &["init", "--quiet", "--bare", "--initial-branch=main"], b"")?;
    git(dir, &["config", "uploadpack.allowFilter", "true"], b"")?;
    git(dir, &["fast-import", "--quiet"], script.as_bytes())?;
    git(dir, &["pack-refs", "--all"], b"")?;
    let heads = git(
        dir,
        &["for-each-ref", "--sort=version:refname", "--format=%(objectname)", "refs/pull"],
        b"",
    )?;
    Ok(String::from_utf8(heads)?.lines().map(str::to_owned).collect())
}

impl World {
    /// Serves `pulls` pull requests in each installation.
    pub async fn start(dir: &Path, pulls: u64) -> Result<Arc<Self>> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let (url, heads) = (format!("http://{}", listener.local_addr()?), generate(dir, pulls)?);
        let (reviews, waiting, is_held) = Default::default();
        let world = Arc::new(Self { url, dir: dir.to_owned(), heads, reviews, waiting, is_held });
        let router = Router::new().fallback(answer).with_state(world.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        Ok(world)
    }

    async fn complete(&self, request: &[u8]) -> Value {
        let text = String::from_utf8_lossy(request);
        let (name, arguments) = if text.contains("report_verdict") {
            ("report_verdict", json!({"verdict": "confirmed"}))
        } else {
            self.waiting.fetch_add(1, Relaxed);
            let _ = self.is_held.subscribe().wait_for(|is_held| !is_held).await;
            self.waiting.fetch_sub(1, Relaxed);
            let quote = text.split("\\n2\\t+").nth(1).and_then(|rest| rest.split("\\n").next());
            let bug = json!({
                "path": "shop/mod1.py", "line": 2, "quote": quote, "title": "Division by zero",
                "description": "Every order raises.", "category": "logic", "severity": "high",
            });
            ("report_findings", json!({"findings": [bug]}))
        };
        let call = json!({"id": "1", "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
        json!({
            "choices": [{"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}],
            "usage": {"prompt_tokens": request.len() / 4, "completion_tokens": 100},
        })
    }

    fn pull(&self, name: &str, number: usize) -> Value {
        let repo = json!({"id": 1, "clone_url": format!("{}/acme/{name}.git", self.url), "default_branch": "main"});
        let head = self.heads.get(number - 1);
        json!({
            "number": number, "title": "Change", "user": {"login": "author"}, "review_comments": 0,
            "state": if head.is_some() { "open" } else { "closed" },
            "head": {"sha": head.unwrap_or(&self.heads[0])}, "base": {"ref": "main", "repo": repo},
        })
    }

    async fn upload_pack(self: Arc<Self>, is_start: bool, request: Vec<u8>) -> Response {
        let args = [
            "upload-pack",
            "--stateless-rpc",
            if is_start { "--advertise-refs" } else { "--no-strict" },
            ".",
        ];
        let output = tokio::task::spawn_blocking(move || git(&self.dir, &args, &request)).await;
        let kind = format!(
            "application/x-git-upload-pack-{}",
            if is_start { "advertisement" } else { "result" }
        );
        ([("content-type", kind)], output.expect("git does not panic").expect("git works"))
            .into_response()
    }
}

async fn answer(
    State(world): State<Arc<World>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let path: Vec<&str> = uri.path().trim_start_matches("/api/v3").split('/').skip(1).collect();
    let json = match (method == Method::GET, &path[..]) {
        (_, ["v1", ..]) => world.complete(&body).await,
        (is_start, ["acme", ..]) => {
            let mut request = body.to_vec();
            if headers.contains_key("content-encoding") {
                request.clear();
                std::io::copy(&mut flate2::read::GzDecoder::new(&body[..]), &mut request)
                    .expect("git sends gzip");
            }
            return world.upload_pack(is_start, request).await;
        }
        (_, ["app"]) => json!({"id": 1, "slug": "bugjury", "owner": {"login": "acme"}}),
        (_, [.., "access_tokens"]) => json!({"token": "ghs_none"}),
        (_, [.., "permission"]) => json!({"permission": "write"}),
        (true, ["repos", _, name, "pulls", number]) => {
            world.pull(name, number.parse().expect("it is a number"))
        }
        (true, [.., "check-runs"]) => json!({"check_runs": []}),
        (true, _) => json!([]),
        (false, _) => {
            world.reviews.fetch_add(u64::from(path.ends_with(&["reviews"])), Relaxed);
            json!({"id": 1})
        }
    };
    Json(json).into_response()
}
