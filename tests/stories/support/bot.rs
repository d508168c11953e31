//! The running server, and a whole installation around it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::github::{APP_ID, Event, Merge, private_key};
use super::program::Program;
use super::{GitHub, Model, Opening, PullRequest, Repo, bugjury, web};

pub const SECRET: &str = "the-canary-webhook-secret";
pub const ADMIN_TOKEN: &str = "the-canary-admin-token";

/// Waits for something that another process is about to do.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(90), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Holds a scripted model's calls until the story lets them go.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn wait(&self) {
        let (is_open, opened) = &*self.0;
        drop(opened.wait_timeout_while(
            is_open.lock().unwrap(),
            Duration::from_secs(90),
            |is_open| !*is_open,
        ));
    }

    pub fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }
}

/// `bugjury serve`, which is killed when this is dropped.
pub struct Server {
    child: Child,
    /// The link that it printed, and the root of that.
    pub link: String,
    pub url: String,
    log: PathBuf,
}

impl Server {
    pub fn start(program: Program, log: PathBuf) -> Self {
        let mut command = program.env("BUGJURY_ADMIN_TOKEN", ADMIN_TOKEN).into_command();
        if command.get_envs().all(|(name, _)| name != "BUGJURY_DATABASE_URL") {
            command.envs(
                super::database::postgres(log.parent().unwrap())
                    .map(|url| ("BUGJURY_DATABASE_URL", url)),
            );
        }
        let stderr = File::options().create(true).append(true).open(&log).unwrap();
        let command = command
            .args(["serve", "--listen", "127.0.0.1:0"])
            .stdout(Stdio::piped())
            .stderr(stderr);
        let (mut child, mut line) = (command.spawn().unwrap(), String::new());
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let link = line.split_whitespace().last().unwrap_or_default().to_owned();
        let server = Self {
            child,
            url: link.splitn(4, '/').take(3).collect::<Vec<_>>().join("/"),
            link,
            log,
        };
        assert!(server.url.starts_with("http://127.0.0.1:"));
        server
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn hook(&self) -> String {
        format!("{}/webhooks/github", self.url)
    }

    pub fn as_admin(&self, path: &str) -> web::Answer {
        web::get(
            &format!("{}{path}", self.url),
            &[("authorization", &format!("Bearer {ADMIN_TOKEN}"))],
        )
    }

    #[track_caller]
    pub fn api(&self, path: &str) -> Value {
        let answer = self.as_admin(&format!("/api/v1{path}"));
        assert_eq!(answer.status, 200, "{answer:?}");
        serde_json::from_str(&answer.text).unwrap()
    }

    /// Posts JSON to the API as the admin, and returns the status.
    pub fn change(&self, path: &str, body: Value) -> u16 {
        let headers = [
            ("authorization", &*format!("Bearer {ADMIN_TOKEN}")),
            ("content-type", "application/json"),
        ];
        web::request(
            axum::http::Method::POST,
            &format!("{}/api/v1{path}", self.url),
            &headers,
            body.to_string(),
        )
        .status
    }

    /// The sum of the samples whose lines start with any of `starts`, at one instant.
    pub fn metric(&self, starts: &[&str]) -> f64 {
        let text = self.as_admin("/metrics").text;
        let lines = text.lines().filter(|line| {
            starts.iter().any(|start| line.starts_with(&format!("bugjury_{start}")))
        });
        lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    /// Waits until no job is queued or running.
    #[track_caller]
    pub fn drain(&self) {
        eventually("an empty queue", || {
            self.metric(&[r#"queue{state="queued""#, r#"queue{state="running""#]) == 0.0
        });
    }

    /// Waits for a round of polling that starts after now, and for the work that it finds.
    #[track_caller]
    pub fn poll(&self) {
        let rounds = self.metric(&["polls_total"]);
        eventually("two polls", || self.metric(&["polls_total"]) >= rounds + 2.0);
        self.drain();
    }

    pub fn signal(&self, name: &str) {
        std::process::Command::new("kill")
            .args(["-s", name, &self.child.id().to_string()])
            .status()
            .unwrap();
    }

    /// Sends SIGTERM, and returns whether it then ended well.
    pub fn stop(&mut self) -> bool {
        self.signal("TERM");
        self.child.wait().unwrap().success()
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = std::fs::read_to_string(&self.log).unwrap_or_default();
            eprintln!(
                "The server's log:\n{}",
                &log[log.ceil_char_boundary(log.len().saturating_sub(20_000))..]
            );
        }
    }
}

/// The server as an App, with its GitHub, its model, and the author's clone.
pub struct Bot {
    pub server: Server,
    pub github: GitHub,
    pub model: Model,
    pub repo: Repo,
    settings: Vec<(&'static str, String)>,
}

impl Bot {
    pub fn start(repo: Repo, model: Model, settings: &[(&'static str, &str)]) -> Self {
        Self::start_on(GitHub::start(), repo, model, settings)
    }

    pub fn start_on(
        github: GitHub,
        repo: Repo,
        model: Model,
        settings: &[(&'static str, &str)],
    ) -> Self {
        let usual = [
            ("BUGJURY_GITHUB_API_URL", &*github.api_url()),
            ("BUGJURY_GITHUB_APP_ID", &APP_ID.to_string()),
            ("BUGJURY_GITHUB_APP_KEY", &private_key().to_string()),
            ("BUGJURY_WEBHOOK_SECRET", SECRET),
            ("BUGJURY_GITHUB_CLIENT_SECRET", super::github::CLIENT_SECRET),
            // A sandbox that never starts, so that stories are alike on every machine.
            ("BUGJURY_SANDBOX_WRAPPER", "false"),
            ("BUGJURY_PRICE", "2,10"),
            ("BUGJURY_RETRY_SECONDS", "0"),
            ("BUGJURY_WRITE_INTERVAL_MS", "0"),
        ]
        .map(|(name, value)| (name, value.to_owned()));
        let settings: Vec<_> = usual
            .into_iter()
            .chain(settings.iter().map(|(name, value)| (*name, value.to_string())))
            .collect();
        Self { server: serve(&repo, &model, &settings), github, model, repo, settings }
    }

    /// Changes a setting, for the next start.
    pub fn set(&mut self, name: &'static str, value: &str) {
        self.settings.push((name, value.to_owned()));
    }

    /// Kills the server if it still runs, and starts another on the same data.
    pub fn restart(&mut self) {
        self.server.kill();
        self.server = serve(&self.repo, &self.model, &self.settings);
    }

    /// Starts another node, which has a data folder of its own.
    pub fn node(&self, name: &str) -> Server {
        let data = self.repo.outside(name).to_str().unwrap().to_owned();
        let settings = [self.settings.clone(), vec![("BUGJURY_DATA_DIR", data)]].concat();
        Server::start(
            program(&self.repo, &self.model, &settings),
            self.repo.outside(&format!("{name}.log")),
        )
    }

    /// Starts one whose data and temporary files are on a disk of 64 MB, and returns where that is.
    pub fn node_on_a_small_disk(&self) -> (Server, PathBuf) {
        let disk = self.repo.outside("disk");
        std::fs::create_dir(&disk).unwrap();
        let mount = r#"mount -t tmpfs -o size=64m tmpfs "$TMPDIR" && exec "$@""#;
        let program = program(&self.repo, &self.model, &self.settings)
            .env("BUGJURY_DATA_DIR", disk.join("data"))
            .env("TMPDIR", &disk)
            .under(&["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]);
        let server = Server::start(program, self.repo.outside("disk.log"));
        let disk = format!("/proc/{}/root{}", server.child.id(), disk.display());
        (server, disk.into())
    }

    /// Delivers GitHub's waiting webhooks, and returns them.
    pub fn deliver(&self) -> Vec<Event> {
        let events = self.github.take_events();
        for event in &events {
            let status = event.deliver(&self.server.hook(), SECRET);
            assert!(matches!(status, 200 | 202), "{status} for {} {}", event.name, event.body);
        }
        events
    }

    /// Delivers webhooks until they cause no more.
    #[track_caller]
    pub fn settle(&self) {
        self.deliver();
        self.server.drain();
        while !self.deliver().is_empty() {
            self.server.drain();
        }
    }

    /// Opens a pull request from the clone's branch, and lets the bot finish.
    #[track_caller]
    pub fn open(&self) -> PullRequest<'_> {
        self.open_with(Opening::default())
    }

    #[track_caller]
    pub fn open_with(&self, opening: Opening) -> PullRequest<'_> {
        let pull = self.github.pull(self.github.open_with(&self.repo, opening));
        self.settle();
        pull
    }

    #[track_caller]
    pub fn push(&self, pull: PullRequest, path: &str, text: &str) {
        self.repo.write(path, text).commit("Push");
        pull.push(&self.repo);
        self.settle();
    }

    /// Opens one from a new branch that starts where the clone is.
    #[track_caller]
    pub fn open_another(&self) -> PullRequest<'_> {
        self.repo.branch(&format!("after-{}", self.repo.head())).commit("Another");
        self.open()
    }

    #[track_caller]
    pub fn merge(&self, pull: PullRequest) {
        pull.merge(Merge::Squash);
        self.settle();
    }

    /// Signs `login` in as a browser would, and returns the session's cookie.
    pub fn sign_in(&self, login: &'static str) -> String {
        let cookie = |answer: &web::Answer| {
            answer.header("set-cookie").split(';').next().unwrap().to_owned()
        };
        self.github.browse_as(login);
        let start = web::get(&format!("{}/auth/github", self.server.url), &[]);
        let back = web::get(start.header("location"), &[]);
        cookie(&web::get(back.header("location"), &[("cookie", &cookie(&start))]))
    }

    /// `login` writes in the conversation. Returns the bot's last words there.
    #[track_caller]
    pub fn tell(&self, pull: PullRequest, login: &str, text: &str) -> String {
        pull.comment(login, text);
        self.settle();
        pull.said().pop().unwrap_or_default()
    }
}

fn program(repo: &Repo, model: &Model, settings: &[(&'static str, String)]) -> Program {
    let program = bugjury(repo).within(repo.outside("")).model(model);
    settings.iter().fold(program, |program, (name, value)| program.env(name, value))
}

fn serve(repo: &Repo, model: &Model, settings: &[(&'static str, String)]) -> Server {
    let server = Server::start(program(repo, model, settings), repo.outside("server.log"));
    eventually("the first poll", || server.metric(&["polls_total"]) > 0.0);
    server
}
