//! What the operator decides about the bot, whether it runs in the server or in the Action.

use anyhow::Result;
use secrecy::SecretString;

use super::Variables;
use crate::budget::Dollars;
use crate::finding::Severity;

/// The bot's settings.
#[derive(Debug)]
pub struct BotSettings {
    /// The least severity that blocks a merge. A repository can lower it, and not raise it.
    pub block_on: Option<Severity>,
    /// The most that one pull request may cost.
    pub max_cost_per_pull: Dollars,
    /// The most that one day may cost.
    pub max_cost_per_day: Dollars,
    /// What signs our markers.
    pub signing_key: Option<SecretString>,
    /// The repositories that are served, besides those of the App's owner.
    pub repositories: Repositories,
    /// Those that start in shadow mode.
    pub shadow: Repositories,
}

impl BotSettings {
    pub(super) fn from_variables(variables: &Variables) -> Result<Self> {
        let repositories = |name: &str| {
            Repositories(variables.list(name).into_iter().map(str::to_lowercase).collect())
        };
        Ok(Self {
            block_on: variables.choice("BUGJURY_BLOCK_ON")?,
            max_cost_per_pull: variables
                .parsed("BUGJURY_MAX_COST_PER_PULL")?
                .unwrap_or(Dollars(15.0)),
            max_cost_per_day: variables
                .parsed("BUGJURY_MAX_COST_PER_DAY")?
                .unwrap_or(Dollars(50.0)),
            signing_key: variables.passphrase("BUGJURY_SIGNING_KEY"),
            repositories: repositories("BUGJURY_REPOSITORIES"),
            shadow: repositories("BUGJURY_SHADOW"),
        })
    }
}

/// A set of repositories, each written as `OWNER/NAME`, `OWNER/*`, `OWNER` or `*`.
#[derive(Clone, Debug, Default)]
pub struct Repositories(Vec<String>);

impl Repositories {
    /// Whether it names nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `OWNER/NAME` is in it.
    pub fn contains(&self, repository: &str) -> bool {
        let owner = repository.split('/').next().unwrap_or_default();
        let fits = |entry: &str| {
            entry == "*" || [repository, owner].iter().any(|name| name.eq_ignore_ascii_case(entry))
        };
        self.0.iter().any(|entry| fits(entry.trim_end_matches("/*")))
    }

    /// Those that it names in full.
    pub fn named(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .map(String::as_str)
            .filter(|entry| entry.contains('/') && !entry.ends_with('*'))
    }
}
