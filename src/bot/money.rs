//! The caps that one piece of work on a pull request falls under.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::Case;
use crate::budget::{Budget, Cap, Scope};
use crate::store::{Account, Accounts};

/// The part of a day's money that people without write access share.
const STRANGERS_SHARE: f64 = 0.2;
const KEPT_FOR: Option<Duration> = Some(Duration::from_secs(40 * 86_400));

/// Today's accounts, by UTC: everyone's, and the strangers'.
pub fn daily_accounts(settings: &crate::config::Settings) -> [Account; 2] {
    let (day, usd) = (Timestamp::now().strftime("%F"), settings.bot.max_cost_per_day.0);
    [("day", Scope::Day, usd), ("strangers", Scope::Strangers, usd * STRANGERS_SHARE)].map(
        |(name, scope, usd)| Account {
            name: format!("{name} {day}"),
            cap: Cap { scope, usd },
            life: KEPT_FOR,
        },
    )
}

impl Case<'_> {
    /// The money for work that `login` has caused, or with `None`, that a maintainer asked for.
    pub(super) async fn budget(&self, login: Option<&str>) -> Result<Budget> {
        let settings = &self.bot.settings;
        let pull_cap = Cap { scope: Scope::PullRequest, usd: settings.bot.max_cost_per_pull.0 };
        let mut budget = Budget::new(settings.max_cost);
        let Some(store) = &self.bot.store else {
            return Ok(budget.within(pull_cap, pull_cap.usd - self.docket.spent_usd));
        };

        let [day, strangers] = daily_accounts(settings);
        let mut accounts = vec![day];
        if let Some(login) = login
            && !self.repo.can_write(login).await?
        {
            accounts.push(strangers);
        }
        accounts.push(Account {
            name: format!("pull {}", self.address()),
            cap: pull_cap,
            life: None,
        });
        // The tries of one job on one head share one review's cap.
        accounts.extend(self.job.map(|job| Account {
            name: format!("job {} {}", job.id, self.pull.head),
            cap: budget.cap(),
            life: KEPT_FOR,
        }));
        for account in &accounts {
            budget = budget.within(account.cap, store.left(account).await?);
        }
        Ok(budget.recorded_in(Arc::new(Accounts { store: store.clone(), accounts })))
    }

    /// Adds what `budget` has paid for to the docket.
    pub(super) fn charge(&mut self, budget: &Budget) {
        self.docket.usage += budget.usage().total;
        self.docket.spent_usd += budget.spent();
    }
}
