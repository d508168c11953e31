//! Scores the judge of fixes on bugs whose later state is known.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};

use crate::agent::Crew;
use crate::budget::Budget;
use crate::code::Codebase;
use crate::config::{Effort, Settings};
use crate::finding::{Category, Location, Severity};
use crate::git::{self, ObjectId, Selection};
use crate::model::Models;
use crate::resolve::{self, Earlier, Resolution, Ruling};
use crate::review;

/// One bug, and one later commit.
#[derive(Deserialize)]
struct Pair {
    id: String,
    /// `OWNER/NAME`, whose clone is the folder `NAME`.
    repo: String,
    /// The commit that the bug was found in.
    head: ObjectId,
    bug: Bug,
    /// The commit that is judged.
    now: ObjectId,
    /// The right answer.
    resolution: Resolution,
}

#[derive(Deserialize)]
struct Bug {
    path: String,
    start_line: u32,
    end_line: u32,
    description: String,
}

/// How the judge did.
#[derive(Serialize)]
pub struct Score {
    right: usize,
    pairs: Vec<Judged>,
}

#[derive(Serialize)]
struct Judged {
    id: String,
    expected: Resolution,
    #[serde(flatten)]
    ruling: Ruling,
}

/// Judges each pair of `lines`, one JSON object a line, in the clones under `clones`.
pub async fn judge(
    settings: &Settings,
    models: &Models,
    lines: &str,
    clones: &Path,
) -> Result<Score> {
    let pairs: Vec<Pair> = super::read_lines(lines, "pair")?;
    models.prepare().await;
    let judged = async |pair: &Pair| {
        let ruling = rule(settings, models, pair, clones)
            .await
            .with_context(|| format!("could not judge {}", pair.id))?;
        anyhow::Ok(Judged { id: pair.id.clone(), expected: pair.resolution, ruling })
    };
    let pairs = try_join_all(pairs.iter().map(judged)).await?;
    Ok(Score {
        right: pairs.iter().filter(|pair| pair.expected == pair.ruling.resolution).count(),
        pairs,
    })
}

async fn rule(
    settings: &Settings,
    models: &Models,
    Pair { repo, head, bug, now, .. }: &Pair,
    clones: &Path,
) -> Result<Ruling> {
    let clone = clones.join(super::source::name(repo));
    let checkout = git::check_out(
        &clone,
        Selection::Range { base: Some(format!("{now}^")), head: Some(now.to_string()) },
    )?;
    let (workspace, _) =
        review::open(Codebase::new(checkout, settings.redactor()), &settings.rules).await?;
    let then = workspace
        .code
        .read_at(head, &bug.path)
        .with_context(|| format!("{} is not in {head}", bug.path))?;
    let finding = Earlier {
        head: head.clone(),
        location: Location::new(&bug.path, bug.start_line..=bug.end_line),
        quote: then
            .numbered(bug.start_line..=bug.end_line)
            .flat_map(|(_, line)| [line, "\n"])
            .collect(),
        title: String::new(),
        description: bug.description.clone(),
        severity: Severity::Medium,
        category: Category::Logic,
        rule: None,
    };
    let budget = Budget::new(settings.max_cost);
    Ok(resolve::judge(
        Crew {
            models,
            budget: &budget,
            workspace: &workspace,
            effort: Effort::Default,
            is_hurried: false,
        },
        &finding,
    )
    .await?)
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Judged { id, expected, ruling } in
            self.pairs.iter().filter(|pair| pair.expected != pair.ruling.resolution)
        {
            writeln!(
                f,
                "{id}: {} but {expected}. {}",
                ruling.resolution,
                crate::report::plain(&ruling.evidence)
            )?;
        }
        writeln!(f, "The judge is right on {} of {} pairs.", self.right, self.pairs.len())
    }
}
