//! Runs the git program, with nothing in its settings allowed to start another one.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use backon::{BlockingRetryable, ExponentialBuilder};

/// Settings through which a repository could run code, or git could go on working after we end.
const DISARMED: &[(&str, &str)] = &[
    ("core.hooksPath", "/dev/null"),
    ("core.fsmonitor", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
];

/// Variables that describe the machine, and so hold in our own repositories too.
const MACHINE_VARIABLES: &[&str] = &["GIT_EXEC_PATH", "GIT_SSL_", "GIT_PROXY_SSL_"];

/// What git says of a failure that another try may not meet.
const PASSING: &[&str] = &[
    "returned error: 5",
    "HTTP 5",
    "RPC failed; curl",
    "Connection reset",
    "Empty reply",
    "hung up",
    "early EOF",
];

/// A way to run git in one repository. It has no `Debug`, since its settings may hold a token.
#[derive(Clone)]
pub(super) struct Git {
    dir: PathBuf,
    /// Whether the user's settings and `GIT_` variables are shut out.
    isolated: bool,
    env: Vec<(&'static str, OsString)>,
    config: Vec<(String, String)>,
}

impl Git {
    /// Git in the user's repository around `dir`. Their settings hold, since they decide what is
    /// ignored and which folders are trusted, so run only plumbing whose output they cannot alter.
    pub fn user(dir: &Path) -> Self {
        let git = Self { dir: dir.to_owned(), isolated: false, env: vec![], config: vec![] };
        DISARMED.iter().fold(git, |git, (key, value)| git.with_config(key, value))
    }

    /// Git in a bare repository of ours, with no settings but ours.
    pub fn own(dir: &Path) -> Self {
        Self { isolated: true, ..Self::user(dir) }
            .with_env("GIT_DIR", dir)
            .with_env("GIT_CONFIG_GLOBAL", "/dev/null")
            .with_env("GIT_CONFIG_NOSYSTEM", "1")
            .with_env("GIT_ATTR_NOSYSTEM", "1")
            .with_config("core.attributesFile", "/dev/null")
    }

    /// Adds a variable.
    pub fn with_env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    /// Adds a setting. It travels in the environment, so it is in no file and no argument list.
    pub fn with_config(mut self, key: &str, value: &str) -> Self {
        self.config.push((key.to_owned(), value.to_owned()));
        self
    }

    /// Runs a command for its output.
    pub fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.feed(args, b"")
    }

    /// Runs a command for a few lines of text.
    pub fn text(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(args)?).trim_end_matches('\n').to_owned())
    }

    /// Runs a command on `input`, for its output.
    pub fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.stream(args, input, |output| {
            let mut bytes = Vec::new();
            output.read_to_end(&mut bytes)?;
            Ok(bytes)
        })
    }

    /// Runs a command that reads from a remote, again while the network or the server fails it.
    pub fn download(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let backoff =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_times(4);
        let is_passing =
            |error: &anyhow::Error| PASSING.iter().any(|words| error.to_string().contains(words));
        (|| self.feed(args, input)).retry(backoff).when(is_passing).call()
    }

    /// Runs a command on `input`, and hands its output to `read` as it comes. If `read` fails, the
    /// command is ended.
    pub fn stream<T>(
        &self,
        args: &[&str],
        input: &[u8],
        read: impl FnOnce(&mut dyn BufRead) -> Result<T>,
    ) -> Result<T> {
        let mut child =
            self.command(args).spawn().context("could not start git; install git 2.32 or later")?;
        // Fifty fetches at once must leave the server the time to answer its webhooks.
        #[cfg(unix)]
        if self.isolated && args[0] == "fetch" {
            let _ = rustix::process::setpriority_process(
                Some(rustix::process::Pid::from_child(&child)),
                15,
            );
        }
        let mut stdin = child.stdin.take().expect("stdin is piped");
        let mut stdout =
            BufReader::with_capacity(1 << 16, child.stdout.take().expect("stdout is piped"));
        let mut stderr = child.stderr.take().expect("stderr is piped");
        let mut complaint = Vec::new();
        let value = std::thread::scope(|scope| {
            // A broken pipe means that git stopped reading; its exit status says why.
            scope.spawn(move || stdin.write_all(input));
            scope.spawn(|| stderr.read_to_end(&mut complaint));
            let value = read(&mut stdout);
            if value.is_err() {
                let _ = child.kill();
            }
            drop(stdout);
            value
        });
        let status = child.wait()?;
        if status.code().is_some_and(|code| code != 0) || (value.is_ok() && !status.success()) {
            bail!("git {}: {}", args[0], gist(&String::from_utf8_lossy(&complaint)));
        }
        value
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.args(args).current_dir(&self.dir);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut count: usize = 0;
        for (name, value) in std::env::vars_os() {
            let Some(name) = name.to_str().filter(|name| name.starts_with("GIT_")) else {
                continue;
            };
            if self.isolated && !MACHINE_VARIABLES.iter().any(|kept| name.starts_with(kept)) {
                command.env_remove(name);
            } else if name == "GIT_CONFIG_COUNT" {
                count = value.to_string_lossy().parse().unwrap_or(0);
            }
        }
        for (key, value) in &self.config {
            command.env(format!("GIT_CONFIG_KEY_{count}"), key);
            command.env(format!("GIT_CONFIG_VALUE_{count}"), value);
            count += 1;
        }
        command.env("GIT_CONFIG_COUNT", count.to_string()).env("LC_ALL", "C");
        command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_OPTIONAL_LOCKS", "0");
        command.env("GIT_NO_REPLACE_OBJECTS", "1").envs(self.env.iter().cloned());
        command
    }
}

/// The one line of git's complaint that names the cause.
fn gist(stderr: &str) -> &str {
    let cause = |line: &'_ str| line.starts_with("fatal: ") || line.starts_with("error: ");
    match stderr.lines().find(|line| cause(line)) {
        Some(line) => line.split_once(": ").map_or(line, |(_, cause)| cause),
        None => stderr.lines().next_back().unwrap_or("it failed with no message"),
    }
}

/// The fields of output that git ended each with a NUL.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split_inclusive(|&byte| byte == 0)
        .map(|field| field.strip_suffix(b"\0").unwrap_or(field))
}
