//! At the merge, judges every finding against the final head. This is the resolution rate.

use anyhow::{Context, Result};
use futures::future::join_all;

use super::Case;
use super::checkout::fetch;
use crate::agent::{AgentError, Crew};
use crate::budget::Budget;
use crate::code::Codebase;
use crate::config::Effort;
use crate::docket::{Entry, State};
use crate::finding::RuleKind;
use crate::forge::PullRequest;
use crate::git::Checkout;
use crate::resolve::{self, Earlier, Resolution, Ruling};
use crate::review::{self, Known, Plan, Prior};

fn ruling(resolution: Resolution, evidence: impl Into<String>) -> Ruling {
    Ruling { resolution, evidence: evidence.into() }
}

impl Case<'_> {
    /// Judges what has not been judged. If a call fails, the rest is kept and the job tried again.
    pub(super) async fn judge_merge(&mut self) -> Result<()> {
        self.credit_fixes().await?;
        if !self.repo.tells_of_threads() {
            self.settle_threads().await?;
        }
        let is_due = |entry: &&Entry| entry.ruling.is_none() && entry.counts(self.pull.merged_at);
        let due: Vec<Entry> = self.docket.entries.iter().filter(is_due).cloned().collect();
        let mut failure = None;
        if !due.is_empty() {
            let budget = self.judging_budget().await?;
            let rulings = self.rulings(&due, &budget).await;
            self.record_work("judged", &budget).await?;
            for (entry, ruling) in due.iter().zip(rulings?) {
                match ruling {
                    Ok(ruling) => self
                        .docket
                        .entry(entry.number)
                        .into_iter()
                        .for_each(|entry| entry.ruling = Some(ruling.clone())),
                    Err(error) => failure = Some(error),
                }
            }
        }
        if !self.docket.entries.is_empty() {
            self.announce().await?;
        }
        if let Some(store) = &self.bot.store {
            store.record_merge(&self.address(), self.is_shadow).await?;
        }
        failure.map_or(Ok(()), Err).context("a finding could not be judged")
    }

    async fn rulings(
        &self,
        due: &[Entry],
        budget: &Budget,
    ) -> Result<Vec<Result<Ruling, AgentError>>> {
        let settings = &self.bot.settings;
        // The branch that it was merged into may since have been merged and deleted too.
        let on_default =
            PullRequest { base_branch: self.pull.default_branch.clone(), ..self.pull.clone() };
        let checkout = match fetch(settings, &self.repo, &self.pull).await {
            Err(_) if self.pull.base_branch != on_default.base_branch => {
                fetch(settings, &self.repo, &on_default).await?
            }
            checkout => checkout?,
        };
        let (workspace, _) =
            review::open(Codebase::new(checkout.clone(), settings.redactor()), &settings.rules)
                .await?;
        if let Some(models) = &self.bot.models {
            models.prepare().await;
        }

        let judge = async |entry: &Entry| -> Result<Result<Ruling, AgentError>> {
            if let State::Dismissed { by, why } = &entry.state {
                return Ok(Ok(ruling(
                    Resolution::Unresolved,
                    format!("Dismissed by {by}. {why}").trim(),
                )));
            }
            let found_in = entry.finding.head.clone();
            if workspace
                .blocking(move |workspace| workspace.code.checkout().has_same_tree(&found_in))
                .await
            {
                return Ok(Ok(ruling(
                    Resolution::Unresolved,
                    "It was merged with no change since it was found.",
                )));
            }
            // No model hears of a secret, and the judge's models are never a variant's.
            let is_secret =
                entry.finding.rule.as_ref().is_some_and(|rule| rule.kind == RuleKind::Secret);
            let Some(models) = self.bot.models.as_deref().filter(|_| !is_secret) else {
                return self
                    .ruling_by_rules(&entry.finding, checkout.clone(), budget)
                    .await
                    .map(Ok);
            };
            let crew = Crew {
                models,
                budget,
                workspace: &workspace,
                effort: Effort::Default,
                is_hurried: false,
            };
            Ok(resolve::judge(crew, &entry.finding).await)
        };
        join_all(due.iter().map(judge)).await.into_iter().collect()
    }

    /// Whether the rule that made `finding` still finds it.
    async fn ruling_by_rules(
        &self,
        finding: &Earlier,
        checkout: Checkout,
        budget: &Budget,
    ) -> Result<Ruling> {
        if finding.rule.as_ref().is_none_or(|rule| rule.kind == RuleKind::Prose) {
            return Ok(ruling(Resolution::Unknown, "No model is configured to judge it."));
        }
        let settings = &self.bot.settings;
        let prior = Prior {
            findings: vec![Known {
                finding: finding.clone(),
                is_dismissed: false,
                is_vouched: true,
            }],
            ..Prior::default()
        };
        let review = review::review(
            Codebase::new(checkout, settings.redactor()),
            &Plan::new(None, budget, &settings.rules),
            &prior,
        )
        .await?;
        Ok(match review.fixed.is_empty() {
            true => ruling(Resolution::Unresolved, "Its rule still finds it."),
            false => ruling(Resolution::Resolved, "Its rule no longer finds it."),
        })
    }
}
