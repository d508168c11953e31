//! Puts cases through the real pipeline and has them graded, keeping each step as it ends.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use futures::{StreamExt, stream};
use sha2::{Digest, Sha256};

use super::case::Case;
use super::folder::{Folder, Method, Outcome};
use super::grade::Grader;
use super::purse::Purse;
use super::source::Source;
use crate::agent::Crew;
use crate::budget::{Budget, Dollars, Role, Sum};
use crate::code::{Codebase, Language};
use crate::config::Effort;
use crate::git::Checkout;
use crate::model::Models;
use crate::review::{self, Event, Jury, Plan, Prior, Review, Status, Trace};

/// How a run is made.
pub struct Bench<'a> {
    /// Where its code comes from.
    pub source: Source<'a>,
    /// Who reviews, and who grades.
    pub models: &'a Models,
    /// How hard the reviews look, if that is not left to each repository.
    pub effort: Option<Effort>,
    /// The size of a fixed jury.
    pub passes: Option<usize>,
    /// The votes that a finding needs, if not two.
    pub quorum: Option<usize>,
    /// The seed of the shuffles.
    pub seed: u64,
    /// Whether every candidate is labelled real, minor or false.
    pub labels: bool,
    /// The most that a review may cost, and so may its grading.
    pub max_cost: Dollars,
    /// The most that all of them may.
    pub max_total: Dollars,
    /// How many cases are under way at once.
    pub jobs: usize,
}

/// A run that has its folder.
pub struct Opened<'a> {
    bench: &'a Bench<'a>,
    folder: Folder<'a>,
    cases: &'a [Case],
}

impl Opened<'_> {
    /// Finishes each case that is not finished, tells `listener` how it ended, and returns how many
    /// of them failed.
    pub async fn finish(self, listener: impl Fn(&Case, &Result<Outcome>)) -> usize {
        let Self { bench, folder, cases } = self;
        let purse = Purse::new(bench.max_total, bench.max_cost);
        bench.models.prepare().await;
        let fails = async |case: &Case| {
            let result = bench.finish(&folder, &purse, case).await;
            listener(case, &result);
            usize::from(result.is_err())
        };
        let failures: Vec<usize> =
            stream::iter(cases).map(fails).buffer_unordered(bench.jobs).collect().await;
        failures.into_iter().sum()
    }
}

impl Bench<'_> {
    /// Starts a run of `cases` in `dir`, or takes up the one that is there.
    pub fn open<'a>(&'a self, dir: &'a Path, cases: &'a [Case]) -> Result<Opened<'a>> {
        Jury::new(self.effort.unwrap_or_default(), self.passes, self.quorum)?;
        Ok(Opened { bench: self, folder: Folder::open(dir, self.method(), cases)?, cases })
    }

    fn method(&self) -> Method {
        let names = |roles: &[Role]| {
            let seats =
                roles.iter().flat_map(|role| (0..32).map(|seat| self.models.chain(*role, seat)[0]));
            let mut names: Vec<String> = seats.map(|model| model.endpoint().to_string()).collect();
            names.sort();
            names.dedup();
            names.join(", ")
        };
        let prompts = [Role::Find, Role::Validate].into_iter().zip(review::PROMPTS);
        let prompts: String =
            prompts.map(|(role, own)| self.models.prompt(role).unwrap_or(own)).collect();
        Method {
            version: env!("CARGO_PKG_VERSION").into(),
            reviewer: names(&[Role::Find, Role::Validate]),
            judge: names(&[Role::Grade]),
            prompts: hex::encode(&Sha256::digest(prompts)[..4]),
            effort: self.effort.map(|effort| effort.to_string()),
            passes: self.passes,
            quorum: self.quorum,
            seed: self.seed,
        }
    }

    async fn finish(&self, folder: &Folder<'_>, purse: &Purse, case: &Case) -> Result<Outcome> {
        let is_graded =
            |it: &Outcome| it.matches.is_some() && (it.labels.is_some() || !self.labels);
        let kept = folder.outcome(case)?.filter(|outcome| !outcome.is_worth_retrying);
        if let Some(outcome) = kept.clone().filter(is_graded) {
            return Ok(outcome);
        }
        let checkout = self.source.check_out(&case.change).await?;
        let mut outcome = match kept {
            Some(outcome) => outcome,
            None => {
                purse
                    .spend(async |budget| self.review(folder, budget, case, &checkout).await)
                    .await?
            }
        };
        purse
            .spend(async |budget| self.grade(folder, budget, &mut outcome, &checkout).await)
            .await?;
        Ok(outcome)
    }

    fn code(&self, checkout: &Checkout) -> Codebase {
        Codebase::new(checkout.clone(), self.source.settings.redactor())
    }

    async fn review(
        &self,
        folder: &Folder<'_>,
        budget: &Budget,
        case: &Case,
        checkout: &Checkout,
    ) -> Result<Outcome> {
        folder.clear(case)?;
        let unsaved = Mutex::new(Ok(()));
        let listener = |event: Event<'_>| {
            if let Event::Transcript { name, text } = event
                && let Err(error) = folder.keep_exchange(case, name, &text())
            {
                *unsaved.lock().expect("nothing panics under this lock") = Err(error);
            }
        };
        let plan = Plan {
            effort: self.effort,
            passes: self.passes,
            quorum: self.quorum,
            seed: self.seed,
            listener: &listener,
            ..Plan::new(Some(self.models), budget, &self.source.settings.rules)
        };
        let start = Instant::now();
        let review = review::review(self.code(checkout), &plan, &Prior::default()).await?;
        if review.status == Status::Failed {
            bail!("not reviewed: {}", review.problems.join("; "));
        }
        let outcome = Outcome {
            case: case.clone(),
            status: review.status,
            is_worth_retrying: !review.problems.is_empty() && review.capped.is_none(),
            changed_lines: review.files.iter().map(|file| file.changed_lines).sum(),
            language: language(&review),
            seconds: start.elapsed().as_secs_f64(),
            trace: Trace::of(&review),
            matches: None,
            labels: None,
            grading: Sum::default(),
        };
        folder.keep(&outcome)?;
        unsaved.into_inner().expect("nothing panics under this lock").map(|()| outcome)
    }

    async fn grade(
        &self,
        folder: &Folder<'_>,
        budget: &Budget,
        outcome: &mut Outcome,
        checkout: &Checkout,
    ) -> Result<()> {
        let (workspace, _) = review::open(self.code(checkout), &self.source.settings.rules).await?;
        let crew = Crew {
            models: self.models,
            budget,
            workspace: &workspace,
            effort: Effort::High,
            is_hurried: false,
        };
        let keep = |name: &str, text: &str| folder.keep_exchange(&outcome.case, name, text);
        let grader = Grader { crew, candidates: &outcome.trace.buckets, keep: &keep };
        let (matches, labels) = futures::join!(
            async {
                if outcome.matches.is_some() {
                    Ok(None)
                } else {
                    grader.matches(&outcome.case.bugs).await.map(Some)
                }
            },
            async {
                if outcome.labels.is_some() || !self.labels {
                    Ok(None)
                } else {
                    grader.labels().await.map(Some)
                }
            },
        );
        // Whichever of the two was paid for is kept, though the other failed.
        let matched = matches.map(|found| outcome.matches = outcome.matches.take().or(found));
        let labelled = labels.map(|found| outcome.labels = outcome.labels.take().or(found));
        outcome.grading += budget.usage().total;
        folder.keep(outcome)?;
        matched.and(labelled).context("not graded")
    }
}

/// The language of most of the changed lines.
fn language(review: &Review) -> String {
    let mut lines: BTreeMap<Language, usize> = BTreeMap::new();
    for file in &review.files {
        if let Some(language) = Language::of(&file.path) {
            *lines.entry(language).or_default() += file.changed_lines;
        }
    }
    let most = lines.into_iter().max_by_key(|(_, lines)| *lines);
    most.map_or("other".into(), |(language, _)| language.to_string())
}
