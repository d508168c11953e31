//! What the operator decides about when the bot fixes.

use std::num::NonZeroU16;
use std::time::Duration;

use anyhow::Result;

use super::Variables;
use crate::finding::Severity;

/// The bot's settings for fixes and issues.
#[derive(Debug)]
pub struct FixingSettings {
    /// The least severity that is fixed unasked, if any is.
    pub autofix: Option<Severity>,
    /// How many unasked fixes may follow from one pull request.
    pub rounds: usize,
    /// How often a failed CI is repaired on one pull request of ours.
    pub ci_repairs: usize,
    /// How many fixes and proofs run at once.
    pub fixers: usize,
    /// Whether each new finding is proved, except on forks.
    pub proves: bool,
    /// The label that hands an issue to the fixer.
    pub label: String,
    /// How often labelled issues are gone over, if they are.
    pub round: Option<Duration>,
    /// How many issues a round has under way.
    pub issues_at_once: usize,
    /// The wait after an issue's first failed attempt. Each further one doubles it.
    pub issue_retry: Duration,
    /// The failed attempts after which a round leaves an issue alone.
    pub issue_attempts: usize,
    /// The bots whose comments on an issue are read.
    pub triage_bots: Vec<String>,
    /// How often each repository is scanned, if it is.
    pub scan: Option<Duration>,
    /// The least severity of a scan's finding that is filed as an issue, if any is.
    pub scan_issues: Option<Severity>,
}

impl FixingSettings {
    pub(super) fn from_variables(variables: &Variables) -> Result<Self> {
        let count = |name: &str, usual: u16| {
            anyhow::Ok(usize::from(variables.parsed(name)?.unwrap_or(usual)))
        };
        let seconds = |name: &str| {
            anyhow::Ok(
                variables.parsed::<u32>(name)?.map(|seconds| Duration::from_secs(seconds.into())),
            )
        };
        let round = variables.switch("BUGJURY_ISSUE_ROUND")?;
        Ok(Self {
            autofix: variables.choice("BUGJURY_AUTOFIX")?,
            rounds: count("BUGJURY_FIX_ROUNDS", 3)?,
            ci_repairs: count("BUGJURY_CI_REPAIRS", 2)?,
            fixers: variables
                .parsed::<NonZeroU16>("BUGJURY_FIXERS")?
                .map_or(3, |count| count.get().into()),
            proves: variables.switch("BUGJURY_PROVE")?,
            label: variables.text("BUGJURY_ISSUE_LABEL").unwrap_or("ready-to-code").to_owned(),
            round: seconds("BUGJURY_ISSUE_ROUND_SECONDS")?
                .or(round.then_some(Duration::from_secs(300)))
                .filter(|every| !every.is_zero()),
            issues_at_once: count("BUGJURY_ISSUES_AT_ONCE", 3)?,
            issue_retry: seconds("BUGJURY_ISSUE_RETRY_SECONDS")?
                .unwrap_or(Duration::from_secs(900)),
            issue_attempts: count("BUGJURY_ISSUE_ATTEMPTS", 3)?,
            scan: seconds("BUGJURY_SCAN_SECONDS")?.filter(|every| !every.is_zero()),
            scan_issues: variables.choice("BUGJURY_SCAN_ISSUES")?,
            triage_bots: variables
                .list("BUGJURY_TRIAGE_BOTS")
                .into_iter()
                .map(str::to_owned)
                .collect(),
        })
    }
}
