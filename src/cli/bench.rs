//! `bugjury bench`.

use std::fmt::Display;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use jiff::civil::Date;
use serde::Serialize;

use super::progress::{bar, spinner};
use super::review::JuryArguments;
use super::{Exit, choice, complain, print, tell, warn};
use crate::bench::case::{self, Case, Size};
use crate::bench::compare::compare;
use crate::bench::folder::{self, Run};
use crate::bench::mine::Miner;
use crate::bench::run::Bench;
use crate::bench::score::{Score, Tally};
use crate::bench::source::Source;
use crate::bench::{judge, martian, page, replay};
use crate::bot;
use crate::budget::{Budget, Dollars, Price};
use crate::config::Settings;
use crate::diff::decode;
use crate::model::Models;
use crate::report::count;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Review cases with known bugs, and grade the findings. Run it again to go on
    Run(RunArguments),
    /// Print the figures of a run, and write its page again
    Report {
        /// The run's folder
        run: PathBuf,
        /// What the reviews would have cost at this price, in dollars a million tokens
        #[arg(long, value_name = "IN,OUT")]
        price: Option<Price>,
        #[command(flatten)]
        output: Output,
    },
    /// Set two runs side by side, and say whether they differ by more than noise
    Compare {
        /// The folder of one run
        first: PathBuf,
        /// The folder of the other
        second: PathBuf,
        /// Also write a page, with the comparison above the second run's report
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
    /// Build cases from a repository's own past bugs, and print them
    Mine(MineArguments),
    /// Score bucketing, jury size and quorum on recorded passes, with no model
    Replay {
        /// The recording: one JSON object for each change, a line each [default: the built-in one]
        file: Option<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
    /// Add a run's comments to a checkout of Martian's benchmark, for its scorer
    Export {
        /// The run's folder
        run: PathBuf,
        /// The checkout of withmartian/code-review-benchmark
        checkout: PathBuf,
        /// The name on the board
        #[arg(long, value_name = "NAME", default_value = "bugjury")]
        tool: String,
    },
    /// Score the judge of fixes on bugs whose later state is known
    Judge {
        /// The pairs: one JSON object a line
        file: PathBuf,
        /// The folder that holds a clone of each repository
        #[arg(long, value_name = "DIR")]
        clones: PathBuf,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(Args)]
pub(super) struct RunArguments {
    /// Only the cases whose ids start with one of these
    ids: Vec<String>,
    /// A file of cases, or a checkout of Martian's benchmark [default: the built-in cases]
    #[arg(long, value_name = "PATH")]
    cases: Option<PathBuf>,
    /// Only the cases that are marked with this size
    #[arg(long, value_parser = choice::<Size>(), ignore_case = true)]
    size: Option<Size>,
    /// Leave out the held-out cases
    #[arg(long)]
    tuning: bool,
    /// The run's folder
    #[arg(long, value_name = "DIR", default_value = "bugbench-run")]
    out: PathBuf,
    /// Take code from the clones in this folder, and fetch none
    #[arg(long, value_name = "DIR")]
    clones: Option<PathBuf>,
    /// Have the judge label every candidate real, minor or false
    #[arg(long)]
    label: bool,
    #[command(flatten)]
    jury: JuryArguments,
    /// The most that this command may spend, in dollars
    #[arg(long, value_name = "USD", default_value = "50")]
    max_total: Dollars,
    /// How many cases are under way at once
    #[arg(long, value_name = "N", default_value = "4")]
    jobs: NonZeroU16,
    #[command(flatten)]
    output: Output,
}

#[derive(Args)]
pub(super) struct MineArguments {
    /// A clone's folder, OWNER/NAME or a URL
    #[arg(default_value = ".")]
    repo: String,
    /// The most cases
    #[arg(long, value_name = "N", default_value = "30")]
    limit: NonZeroU16,
    /// Only bugs that came on or after this day, such as the end of a model's training data
    #[arg(long, value_name = "YYYY-MM-DD")]
    since: Option<Date>,
    /// Ask no model to check and describe the cases
    #[arg(long)]
    git_only: bool,
    /// The most that the checking may cost, in dollars [default: 5]
    #[arg(long, value_name = "USD", conflicts_with = "git_only")]
    max_cost: Option<Dollars>,
}

#[derive(Args)]
pub(super) struct Output {
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

pub(super) async fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Run(arguments) => arguments.run().await,
        Command::Report { run, price, output } => report(&run, price, &output),
        Command::Compare { first, second, html, output } => {
            let (first, second) = (Run::read(&first, None)?, Run::read(&second, None)?);
            let comparison = compare(&first, &second)?;
            if let Some(file) = html {
                folder::replace(&file, page::render(&second, Some(&comparison))?.as_bytes())?;
            }
            output.print(&comparison)
        }
        Command::Mine(arguments) => arguments.mine().await,
        Command::Replay { file, output } => {
            output.print(&parse(file.as_deref(), replay::BUILT_IN, replay::replay)?)
        }
        Command::Export { run, checkout, tool } => {
            let martian::Exported { file, reviews, of } =
                martian::export(&Run::read(&run, None)?, &checkout, &tool)?;
            tell(&format!("Wrote {reviews} of {} to {}.", count(of, "review"), file.display()));
            Ok(if reviews == of { Exit::Done } else { Exit::Incomplete })
        }
        Command::Judge { file, clones, output } => {
            let settings = Settings::load()?;
            output.print(
                &judge::judge(&settings, &models(&settings).await?, &read(&file)?, &clones).await?,
            )
        }
    }
}

impl RunArguments {
    async fn run(self) -> Result<Exit> {
        let (cases, settings) = (self.cases()?, Settings::load()?);
        let models = models(&settings).await?;
        let JuryArguments { effort, passes, quorum, seed, max_cost } = self.jury;
        let max_cost = max_cost.unwrap_or(settings.max_cost);
        ensure!(
            max_cost.0 <= self.max_total.0,
            "one review may cost {max_cost}; raise --max-total, or lower --max-cost"
        );
        let bench = Bench {
            source: Source { settings: &settings, clones: self.clones.as_deref() },
            models: &models,
            effort,
            passes,
            quorum,
            seed,
            labels: self.label,
            max_cost,
            max_total: self.max_total,
            jobs: self.jobs.get().into(),
        };
        let bench = bench.open(&self.out, &cases)?;
        tell(&format!(
            "Reviewing {} with {}, for at most {}",
            count(cases.len(), "case"),
            models.recipients(),
            self.max_total
        ));
        let bar = bar(cases.len() as u64, "Cases");
        let failures = bench
            .finish(|case, result| {
                bar.inc(1);
                bar.suspend(|| match result {
                    Ok(outcome) => tell(&Tally::of(outcome).to_string()),
                    Err(error) => complain(&format!("{}: {error:#}", case.id)),
                });
            })
            .await;
        drop(bar);
        tell("");
        bot::trim_mirrors(&settings)
            .await
            .unwrap_or_else(|error| warn(&format!("could not trim the mirrors: {error}")));
        let exit = report(&self.out, None, &self.output)?;
        Ok(if failures > 0 { Exit::Incomplete } else { exit })
    }

    fn cases(&self) -> Result<Vec<Case>> {
        let mut cases = match self.cases.as_deref() {
            Some(checkout) if checkout.is_dir() => martian::cases(checkout)?,
            file => parse(file, case::BUILT_IN, case::read)?,
        };
        let is_named =
            |case: &Case, id: &String| case.id.to_lowercase().starts_with(&id.to_lowercase());
        for id in &self.ids {
            ensure!(
                cases.iter().any(|case| is_named(case, id)),
                "no case has an id that starts with {id}"
            );
        }
        cases.retain(|case| {
            (self.ids.is_empty() || self.ids.iter().any(|id| is_named(case, id)))
                && self.size.is_none_or(|size| case.size == Some(size))
                && !(self.tuning && case.held_out)
        });
        ensure!(!cases.is_empty(), "no case fits those options");
        Ok(cases)
    }
}

impl MineArguments {
    async fn mine(self) -> Result<Exit> {
        let settings = Settings::load()?;
        let models = match self.git_only {
            true => None,
            false => Models::choose(&settings.models, &settings.prompts).await?,
        };
        tell(&match &models {
            Some(models) => {
                format!("Mining {}, and checking each case with {}", self.repo, models.recipients())
            }
            None => format!(
                "Mining {} by git alone. No model checks the cases, so read them.",
                self.repo
            ),
        });
        let (budget, spinner) =
            (Budget::new(self.max_cost.unwrap_or(settings.max_cost)), spinner());
        let since = self.since.map(|day| day.duration_since(Date::constant(1970, 1, 1)).as_secs());
        let miner = Miner {
            source: Source { settings: &settings, clones: None },
            checker: models.as_ref().map(|models| (models, &budget)),
            limit: self.limit.get().into(),
            since: since.unwrap_or(i64::MIN),
            listener: &|fixes, cases| {
                spinner.set_message(format!("{} from {fixes} fixes", count(cases, "case")))
            },
        };
        let mined = miner.mine(&self.repo).await?;
        drop(spinner);
        for case in &mined.cases {
            print(&(serde_json::to_string(case)? + "\n"))?;
        }
        tell(&format!(
            "{} from {}: {} named by a fix, {} found by blame, {} turned away.",
            count(mined.cases.len(), "case"),
            count(mined.fixes, "commit"),
            count(mined.named, "bug"),
            mined.blamed,
            mined.rejected
        ));
        let Some(last) = mined.failures.last() else { return Ok(Exit::Done) };
        complain(&format!(
            "{} could not be followed; the last: {last}",
            count(mined.failures.len(), "commit")
        ));
        Ok(Exit::Incomplete)
    }
}

/// Prints the figures of the run in `dir`, and writes its page.
fn report(dir: &Path, price: Option<Price>, output: &Output) -> Result<Exit> {
    let run = Run::read(dir, price)?;
    let (score, file) = (Score::of(&run), dir.join("report.html"));
    output.print(&score)?;
    folder::replace(&file, page::render(&run, None)?.as_bytes())?;
    tell(&format!("The plots and every finding are in {}.", file.display()));
    Ok(if score.is_complete() { Exit::Done } else { Exit::Incomplete })
}

async fn models(settings: &Settings) -> Result<Models> {
    let models = Models::choose(&settings.models, &settings.prompts).await?;
    models.context("no model is configured; set a provider's key or BUGJURY_MODEL")
}

/// What `parse` makes of `file`, or with no file of the `built_in` text.
fn parse<T>(file: Option<&Path>, built_in: &str, parse: fn(&str) -> Result<T>) -> Result<T> {
    let Some(file) = file else { return parse(built_in) };
    parse(&read(file)?).with_context(|| format!("could not use {}", file.display()))
}

fn read(file: &Path) -> Result<String> {
    let bytes =
        std::fs::read(file).with_context(|| format!("could not read {}", file.display()))?;
    Ok(decode(&bytes).into_owned())
}

impl Output {
    fn print(&self, result: &(impl Display + Serialize)) -> Result<Exit> {
        print(&match self.format {
            Format::Text => result.to_string(),
            Format::Json => serde_json::to_string(result)? + "\n",
        })?;
        Ok(Exit::Done)
    }
}
