//! Runs the built binary, in an environment that holds only what a story puts there.

use std::ffi::OsStr;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

use super::{GitHub, Model, Repo};

pub struct Program {
    command: Command,
    input: Vec<u8>,
}

/// The binary, to be run in `repo`. Its home is beside the repository.
pub fn bugjury(repo: &Repo) -> Program {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bugjury"));
    command.current_dir(repo.path()).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("HOME", repo.outside("")).env("GIT_CEILING_DIRECTORIES", repo.outside(""));
    command.env("BUGJURY_DATA_DIR", repo.outside("data")).env("GIT_CONFIG_NOSYSTEM", "1");
    // The binary looks for an Ollama, and must not find one that this machine runs.
    static NO_OLLAMA: LazyLock<String> = LazyLock::new(|| super::serve(axum::Router::new()));
    command.env("OLLAMA_HOST", &*NO_OLLAMA);
    command.env("BUGJURY_SANDBOX_HOSTS", "none");
    Program { command, input: Vec::new() }
}

impl Program {
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn within(mut self, dir: impl AsRef<std::path::Path>) -> Self {
        self.command.current_dir(dir);
        self
    }

    /// Has `wrapper` start it.
    pub fn under(self, wrapper: &[&str]) -> Self {
        let mut command = Command::new(wrapper[0]);
        command.args(&wrapper[1..]).arg(self.command.get_program()).env_clear();
        command.envs(self.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.current_dir(self.command.get_current_dir().unwrap());
        Self { command, ..self }
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub fn model(self, model: &Model) -> Self {
        model.variables().into_iter().fold(self, |program, (name, value)| program.env(name, value))
    }

    pub fn github(self, github: &GitHub) -> Self {
        self.env("BUGJURY_GITHUB_API_URL", github.api_url())
            .env("BUGJURY_GITHUB_TOKEN", super::github::TOKEN)
            .env("BUGJURY_WRITE_INTERVAL_MS", "0")
    }

    /// The command itself, for a story that does not wait for its end.
    pub fn into_command(self) -> Command {
        self.command
    }

    pub fn run(mut self, args: &[&str]) -> Run {
        self.command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::spawn(move || stdin.write_all(&self.input));
        let output = child.wait_with_output().unwrap();
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
        Run {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Runs `review --format json` with `args`.
    pub fn review(self, args: &[&str]) -> Run {
        self.run(&[&["review", "--format", "json"], args].concat())
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// The review's status and the exit status.
    #[track_caller]
    pub fn outcome(&self) -> (String, i32) {
        (self.json()["status"].as_str().unwrap().to_owned(), self.code)
    }

    /// Each item of `list` in the review, as its `fields` joined by colons.
    #[track_caller]
    pub fn list(&self, list: &str, fields: &[&str]) -> Vec<String> {
        let show = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
        let row =
            |item: &Value| fields.iter().map(|f| show(&item[f])).collect::<Vec<_>>().join(":");
        self.json()[list].as_array().unwrap().iter().map(row).collect()
    }

    /// Where the findings of a complete review stand.
    #[track_caller]
    pub fn places(&self) -> Vec<String> {
        assert_eq!(self.outcome(), ("complete".into(), 0), "{self:#?}");
        self.list("findings", &["path", "start_line"])
    }

    #[track_caller]
    pub fn skipped(&self) -> Vec<String> {
        self.list("skipped", &["path", "reason"])
    }

    #[track_caller]
    pub fn dropped(&self) -> Vec<String> {
        self.list("dropped", &["reason"])
    }

    /// Asserts a refusal in one line that holds each of `words`.
    #[track_caller]
    pub fn refused(&self, words: &[&str]) {
        assert_eq!((self.code, self.stderr.lines().count()), (2, 1), "{self:#?}");
        assert!(self.stdout.is_empty(), "{self:#?}");
        assert!(words.iter().all(|word| self.stderr.contains(word)), "{words:?}: {self:#?}");
    }

    /// Everything that it printed.
    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}
