//! The caps that one piece of work on a pull request falls under.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::{Bot, Case};
use crate::budget::{Budget, Cap, Scope};
use crate::forge::PullAddress;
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

/// Whose money a piece of work on one pull request or issue comes from.
pub(super) struct Purse<'a> {
    pub on: PullAddress,
    /// The work's own cap.
    pub budget: Budget,
    /// What the tries that share that cap are called.
    pub tries: Option<String>,
    /// Whether someone without write access caused it.
    pub is_a_strangers: bool,
    /// What was spent there before, as far as the forge's markers say; or none, if the cap on a
    /// pull request does not apply.
    pub spent_usd: Option<f64>,
    pub bot: &'a Bot,
}

impl Purse<'_> {
    /// The work's budget, under every wider cap.
    pub async fn open(self) -> Result<Budget> {
        let (settings, mut budget) = (&self.bot.settings, self.budget);
        let pull_cap = Cap { scope: Scope::PullRequest, usd: settings.bot.max_cost_per_pull.0 };
        let Some(store) = &self.bot.store else {
            return Ok(match self.spent_usd {
                Some(spent) => budget.within(pull_cap, pull_cap.usd - spent),
                None => budget,
            });
        };

        let [day, strangers] = daily_accounts(settings);
        let mut accounts = vec![day];
        accounts.extend(self.is_a_strangers.then_some(strangers));
        accounts.extend(self.spent_usd.map(|_| Account {
            name: format!("pull {}", self.on),
            cap: pull_cap,
            life: None,
        }));
        accounts.extend(self.tries.map(|name| Account { name, cap: budget.cap(), life: KEPT_FOR }));
        for account in &accounts {
            budget = budget.within(account.cap, store.left(account).await?);
        }
        Ok(budget.recorded_in(Arc::new(Accounts { store: store.clone(), accounts })))
    }
}

impl Case<'_> {
    /// The money for a review that `login` has caused, or with `None`, that a maintainer asked for.
    pub(super) async fn budget(&self, login: Option<&str>) -> Result<Budget> {
        self.purse(Budget::new(self.bot.settings.max_cost), login).await?.open().await
    }

    /// The same for a fix or a proof.
    pub(super) async fn fix_budget(&self, login: Option<&str>) -> Result<Budget> {
        self.purse(Budget::of(Scope::Fix, self.bot.settings.max_cost_per_fix), login)
            .await?
            .open()
            .await
    }

    /// The money for judging. The rate must not leave out the pull requests that reached their cap.
    pub(super) async fn judging_budget(&self) -> Result<Budget> {
        let purse = self.purse(Budget::new(self.bot.settings.max_cost), None).await?;
        Purse { spent_usd: None, ..purse }.open().await
    }

    async fn purse(&self, budget: Budget, login: Option<&str>) -> Result<Purse<'_>> {
        let is_a_strangers = match login.filter(|_| self.bot.store.is_some()) {
            Some(login) => !self.repo.can_write(login).await?,
            None => false,
        };
        let tries = self
            .job
            .map(|job| format!("job {} {} {:?}", job.id, self.pull.head, budget.cap().scope));
        Ok(Purse {
            on: self.address(),
            budget,
            tries,
            is_a_strangers,
            spent_usd: Some(self.docket.spent_usd),
            bot: self.bot,
        })
    }

    /// Adds what `budget` has paid for to the docket.
    pub(super) fn charge(&mut self, budget: &Budget) {
        self.docket.usage += budget.usage().total;
        self.docket.spent_usd += budget.spent();
    }
}
