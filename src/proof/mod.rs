//! What running the code shows about a patch: its test with and without the fix, and the whole
//! suite beside a baseline. No model is asked here.

mod commands;
mod report;
mod run;
mod trial;

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use regex::Regex;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

pub use commands::{Commands, Test};
pub use run::Run;
pub use trial::{Candidate, Demonstration, Fault, Trial, Verification};

use crate::code::Codebase;
use crate::git::{ObjectId, Scratch};
use crate::redact::Redactor;
use crate::sandbox::{Sandbox, Stage, WorkingCopy};

/// A colour code in the middle of a secret would hide it from the redactor.
static COLOURS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]").expect("the pattern is fixed"));

/// A copy of the code that has been set up, and how its checks came out before any edit.
pub struct Lab<'a> {
    runner: Runner<'a>,
    head: ObjectId,
    commands: Commands,
    /// The set-up, if it failed. The checks may not need it.
    failed_setup: Option<Run>,
    baseline: Run,
    /// The linters' command, if they passed. Otherwise they can tell nothing of a patch.
    lint: Option<String>,
}

/// Why no code is run.
#[derive(Clone, Debug)]
pub struct Closed {
    /// The reason, in a sentence for anyone.
    pub reason: String,
    /// What only the operator should read.
    pub detail: Option<String>,
    /// Whether the repository's own commands failed.
    pub is_broken: bool,
}

impl Closed {
    /// A `reason` that needs no more.
    pub fn because(reason: &str) -> Self {
        Self { reason: reason.to_owned(), detail: None, is_broken: false }
    }
}

impl<'a> Lab<'a> {
    /// Copies the head of `code`, sets it up and takes the baseline.
    pub async fn open(
        sandbox: &'a Sandbox,
        code: &Codebase,
        commands: Commands,
    ) -> Result<Result<Self, Closed>> {
        let Some(check) = &commands.check else {
            let reason = "No test command is known; set `check` under `[fix]` in `.bugjury.toml`.";
            return Ok(Err(Closed::because(reason)));
        };
        if let Err(error) = sandbox.probe().await {
            let reason = "No sandbox is available, so nothing was run.".into();
            return Ok(Err(Closed {
                reason,
                detail: Some(format!("{error:#}")),
                is_broken: false,
            }));
        }
        let runner = Runner {
            sandbox,
            scratch: code.checkout().scratch.clone(),
            redactor: code.redactor().clone(),
            copy: Arc::new(Mutex::new(WorkingCopy::empty()?)),
        };
        let head = &code.checkout().head;
        let mut failed_setup = None;
        if let Some(setup) = &commands.setup {
            failed_setup =
                Some(runner.run(head, Stage::Setup, setup).await?).filter(|run| !run.is_ok());
        }
        let baseline = runner.run(head, Stage::Check, check).await?;
        let obstacle = match &failed_setup {
            Some(setup) if shows_nothing(&baseline) => {
                Some(("The set-up failed, so no test could run.", setup))
            }
            _ if baseline.is_missing() => Some(("The test runner is not installed.", &baseline)),
            _ => None,
        };
        if let Some((reason, run)) = obstacle {
            return Ok(Err(Closed {
                reason: reason.into(),
                detail: Some(run.excerpt()),
                is_broken: true,
            }));
        }
        let mut lint = None;
        if let Some(command) = &commands.lint {
            lint = runner.run(head, Stage::Check, command).await?.is_ok().then(|| command.clone());
        }
        Ok(Ok(Self { runner, head: head.clone(), commands, failed_setup, baseline, lint }))
    }

    /// The whole suite, before any edit.
    pub fn baseline(&self) -> &Run {
        &self.baseline
    }

    /// Whether the checks already fail as a whole, with no way to run one test.
    pub fn is_broken(&self) -> bool {
        shows_nothing(&self.baseline) && self.commands.test.is_none()
    }

    /// The set-up, if it failed and the suite ran all the same.
    pub fn failed_setup(&self) -> Option<&Run> {
        self.failed_setup.as_ref()
    }

    async fn run(&self, tree: &ObjectId, command: &str) -> Result<Run> {
        self.runner.run(tree, Stage::Check, command).await
    }
}

/// Whether `run` failed with no test that passed.
fn shows_nothing(run: &Run) -> bool {
    !run.is_ok() && run.tests.len() == run.failures().count()
}

/// Runs commands on any tree, one at a time, in one copy.
struct Runner<'a> {
    sandbox: &'a Sandbox,
    scratch: Arc<Scratch>,
    redactor: Redactor,
    copy: Arc<Mutex<WorkingCopy>>,
}

impl Runner<'_> {
    async fn run(&self, tree: &ObjectId, stage: Stage, command: &str) -> Result<Run> {
        let mut copy = self.copy.clone().lock_owned().await;
        let (scratch, tree) = (self.scratch.clone(), tree.clone());
        let switch = move || copy.switch(&scratch, &tree).map(|files| (copy, files));
        let (copy, files) = spawn_blocking(switch).await??;
        let printed = self.sandbox.run(&copy, stage, command).await?;
        let (redactor, command) = (self.redactor.clone(), command.to_owned());
        spawn_blocking(move || {
            let output = redactor.mask(&COLOURS.replace_all(&printed.text, "")).into_owned();
            // A report that is committed is some test's sample.
            let junit = copy.take(|path| report::is_junit(path) && files.get(path).is_none());
            let tests = report::read(&junit, &output).into_iter();
            let tests = tests.map(|(name, outcome)| (redactor.mask(&name).into_owned(), outcome));
            Ok(Run { command, end: printed.end, tests: tests.collect(), output })
        })
        .await?
    }
}
