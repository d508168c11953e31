//! `bugjury fix`.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::runtime::Runtime;

use super::progress::Progress;
use super::{Exit, choice, complain, interruptible, print, read_input, tell, view, warn};
use crate::bot::{Bot, Ticket};
use crate::budget::{Budget, Dollars, Scope, Usage};
use crate::code::Codebase;
use crate::config::Settings;
use crate::diff::decode;
use crate::docket::Stage;
use crate::fix::{self, Attempt, Patch, Request, Subject, Verification};
use crate::forge::PullAddress;
use crate::git::{self, Checkout, ObjectId, Selection};
use crate::model::{Models, Retrievers};
use crate::report::{self, count};
use crate::resolve::Earlier;
use crate::review::{self, Prior, Status};
use crate::sandbox::Sandbox;

#[derive(clap::Args)]
#[command(after_help = "With nothing named: the findings of a review of the current change.\n\n\
    Exit status: 0 a patch or a skip, 2 bad usage or settings, 3 no answer or a failing patch.")]
pub(super) struct Arguments {
    /// A review saved with --format json, or - for standard input
    #[arg(value_name = "REVIEW")]
    review: Option<PathBuf>,
    /// Fix only this finding, counted from 1 [default: all]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    finding: Vec<usize>,
    /// Fix the issue that this file describes, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["review", "finding"])]
    issue_file: Option<PathBuf>,
    /// Fix this issue of GitHub or Gitea, with no local clone
    #[arg(long, value_name = "URL", conflicts_with_all = ["review", "finding", "issue_file", "base", "apply"])]
    issue: Option<String>,
    /// Let a model decline the --issue-file first, as it may an --issue
    #[arg(long, requires = "issue_file")]
    triage: bool,
    /// Attempt the --issue without that
    #[arg(long, requires = "issue")]
    no_triage: bool,
    /// Open the pull request for the --issue, unless the patch must wait for approval
    #[arg(long, requires = "issue")]
    post: bool,
    /// Tell the agent how to go about it
    #[arg(long, short = 'm', value_name = "TEXT")]
    instructions: Option<String>,
    /// Fix HEAD, under the settings and rules of this commit
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The command that the patch must make pass [default: the repository's]
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// How much care the fix gets [default: by the finding]
    #[arg(long, value_parser = choice::<fix::Path>(), ignore_case = true)]
    path: Option<fix::Path>,
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
    /// Apply the patch to the working tree, unless it is failing
    #[arg(long)]
    apply: bool,
    /// Run the repository's code and the model's with no sandbox
    #[arg(long)]
    no_sandbox: bool,
    /// The most that the fix may cost, in dollars [default: 5]
    #[arg(long, value_name = "USD")]
    max_cost: Option<Dollars>,
    /// Save each conversation with the model in this folder
    #[arg(long, value_name = "DIR")]
    transcripts: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// The output of `--format json`.
#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    attempt: &'a Attempt,
    applied: bool,
    usage: Usage,
}

pub(super) fn run(runtime: &Runtime, arguments: Arguments) -> Result<Exit> {
    let settings = Settings::load()?;
    let named = arguments.named_subject()?;
    let models = runtime.block_on(Models::choose(&settings.models, &settings.prompts))?.context(
        "no model is configured; set a key such as ANTHROPIC_API_KEY, start Ollama, or set BUGJURY_MODEL",
    )?;
    let budget = Budget::of(Scope::Fix, arguments.max_cost.unwrap_or(settings.max_cost_per_fix));
    let fix = async |settings: &Settings, checkout: &Checkout, named: Option<Subject>| {
        let attempt = arguments.attempt(settings, &models, &budget, checkout, named).await?;
        arguments.conclude(&attempt, checkout, budget.usage()).map(|exit| (attempt, exit))
    };
    let Some(url) = &arguments.issue else {
        let checkout = arguments.check_out()?;
        return interruptible(runtime, async { Ok(fix(&settings, &checkout, named).await?.1) });
    };
    ensure!(
        !arguments.post || settings.forge.token.is_some(),
        "--post needs a token; set {}",
        settings.forge.kind.token_variable()
    );
    interruptible(runtime, async {
        let (address, bot) =
            (PullAddress::parse_issue(url, &settings.forge)?, Bot::stateless(settings, None)?);
        let repo = bot.forge.repository(&address.repo, None);
        let ticket = Ticket::open(&bot, &repo, address.number, None).await?;
        let (checkout, text) = ticket.read().await?;
        // The patch is printed first, so that it is not lost if the forge fails.
        let (attempt, exit) = fix(&bot.settings, &checkout, Some(Subject::Issue { text })).await?;
        if !arguments.post || !matches!(attempt, Attempt::Fixed(_)) {
            return Ok(exit);
        }
        let obstacle = match ticket.post(&checkout, &attempt).await {
            Ok(Stage::Opened(number)) => {
                tell(&format!("The fix is in {}#{number}.", address.repo));
                return Ok(exit);
            }
            Ok(stage) => stage.reason().to_owned(),
            Err(error) => format!("{error:#}"),
        };
        complain(&format!("the patch was not posted: {obstacle}"));
        Ok(Exit::Incomplete)
    })
}

impl Arguments {
    /// The issue or the saved findings, unless a review must find the subject first.
    fn named_subject(&self) -> Result<Option<Subject>> {
        let Some(path) = self.issue_file.as_ref().or(self.review.as_ref()) else { return Ok(None) };
        let bytes =
            read_input(path).with_context(|| format!("could not read {}", path.display()))?;
        let text = decode(&bytes).into_owned();
        if self.issue_file.is_some() {
            ensure!(!text.trim().is_empty(), "the issue is empty; describe what goes wrong");
            return Ok(Some(Subject::Issue { text }));
        }
        let findings = saved_findings(&text).with_context(|| {
            format!(
                "{} is not from `review --format json`; for an issue, use --issue-file",
                path.display()
            )
        })?;
        self.choose(findings).map(Some)
    }

    fn choose(&self, findings: Vec<Earlier>) -> Result<Subject> {
        let numbers = 1..=findings.len();
        if let Some(wrong) = self.finding.iter().find(|number| !numbers.contains(number)) {
            anyhow::bail!(
                "there is no finding {wrong}: the review has {}",
                count(findings.len(), "finding")
            );
        }
        let is_chosen = |number: &usize| self.finding.is_empty() || self.finding.contains(number);
        let chosen = findings.into_iter().zip(numbers).filter(|(_, number)| is_chosen(number));
        Ok(Subject::Several(chosen.map(|(finding, _)| Subject::Finding(finding)).collect()))
    }

    fn check_out(&self) -> Result<Checkout> {
        // This also refuses a folder that is in no repository, where there would be no code.
        git::work_tree(Path::new("."))?;
        let selection = match (&self.base, &self.issue_file) {
            (Some(base), _) => Selection::Range { base: Some(base.clone()), head: None },
            (None, Some(_)) => Selection::Standing(None),
            (None, None) => Selection::Automatic,
        };
        git::check_out(Path::new("."), selection)
    }

    async fn attempt(
        &self,
        settings: &Settings,
        models: &Models,
        budget: &Budget,
        checkout: &Checkout,
        named: Option<Subject>,
    ) -> Result<Attempt> {
        let transcripts = self.transcripts.as_deref();
        let progress = Progress::new(checkout.label.clone(), models.recipients(), transcripts)?;
        let code = || Codebase::new(checkout.clone(), settings.redactor());
        let subject = match named {
            Some(subject) => subject,
            None => {
                let plan = review::Plan {
                    is_strict: true,
                    listener: &|event| progress.hear(event),
                    ..review::Plan::new(Some(models), budget, &settings.rules)
                };
                let review = review::review(code(), &plan, &Prior::default()).await?;
                if review.status != Status::Complete {
                    let error =
                        format!("the review is not complete: {}", review.problems.join("; "));
                    if review.findings.is_empty() {
                        return Ok(Attempt::Failed { error, capped: review.capped });
                    }
                    warn(&error);
                }
                self.choose(
                    review.findings.iter().map(|it| Earlier::of(it, &review.head)).collect(),
                )?
            }
        };
        tell(&format!("Fixing {} with {}", checkout.label, models.recipients()));
        let plan = fix::Plan {
            models,
            retrievers: &Retrievers::new(&settings.retrieval)?,
            budget,
            organisation: &settings.rules,
            sandbox: &sandbox(settings, self.no_sandbox),
            check: self.check.as_deref(),
            listener: &|event| progress.hear_fixer(event),
        };
        let instructions = self.instructions.clone().unwrap_or_default();
        let request = Request {
            subject,
            instructions,
            path: self.path,
            may_run_code: true,
            is_triaged: self.triage || (self.issue.is_some() && !self.no_triage),
        };
        fix::fix(code(), &plan, &request).await
    }

    /// Applies and prints `attempt`, and decides the exit status.
    fn conclude(&self, attempt: &Attempt, checkout: &Checkout, usage: Usage) -> Result<Exit> {
        let patch = if let Attempt::Fixed(patch) = attempt { Some(&**patch) } else { None };
        let is_failing = patch.is_some_and(|patch| patch.verification == Verification::Failing);
        let applied = patch.filter(|_| self.apply).map(|patch| {
            ensure!(!is_failing, "it is failing");
            git::apply_to_work_tree(Path::new("."), checkout, &patch.tree)
        });
        let is_applied = matches!(applied, Some(Ok(())));
        let cost = usage.total.cost_usd.filter(|_| usage.total.calls > 0);
        match attempt {
            _ if self.format == Format::Json => {
                let json = Json { attempt, applied: is_applied, usage };
                print(&(serde_json::to_string_pretty(&json)? + "\n"))?;
            }
            Attempt::Fixed(patch) => show(patch)?,
            Attempt::Skipped { reason } => tell(&format!("No patch. {reason}")),
            Attempt::Failed { .. } => {}
        }
        cost.inspect(|&usd| tell(&format!("It cost {}.", Dollars(usd))));
        match (attempt, applied) {
            (Attempt::Failed { error, .. }, _) => complain(&format!("not fixed: {error}")),
            (_, Some(Err(error))) => complain(&format!("the patch was not applied: {error:#}")),
            _ if is_failing => {}
            _ => {
                patch
                    .filter(|_| is_applied)
                    .inspect(|it| tell(&format!("Applied to {}.", it.files.join(", "))));
                return Ok(Exit::Done);
            }
        }
        Ok(Exit::Incomplete)
    }
}

pub(super) fn sandbox(settings: &Settings, opts_out: bool) -> Sandbox {
    if opts_out { Sandbox::unconfined(&settings.sandbox) } else { Sandbox::new(&settings.sandbox) }
}

/// Prints the account on standard error, and the patch: byte for byte, unless to a terminal.
fn show(patch: &Patch) -> Result<()> {
    let _ = writeln!(anstream::stderr(), "\n{}", report::patch::account(patch, view(false)));
    match std::io::stdout() {
        stdout if stdout.is_terminal() => print(&report::patch::coloured(patch)),
        mut stdout => stdout.write_all(patch.text.as_bytes()).context("could not write the patch"),
    }
}

fn saved_findings(json: &str) -> Result<Vec<Earlier>> {
    #[derive(Deserialize)]
    struct Saved {
        head: ObjectId,
        findings: Vec<serde_json::Map<String, Value>>,
    }
    let Saved { head, findings } = serde_json::from_str(json)?;
    let read = |mut finding: serde_json::Map<_, _>| {
        finding.insert("head".into(), head.as_str().into());
        Ok(serde_json::from_value(finding.into())?)
    };
    findings.into_iter().map(read).collect()
}
