//! The filters in a query string. The pages, the API and the export take the same ones.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fault::{Fault, Reply};
use super::viewer::Viewer;
use crate::store::{Filter, Search, day, now};

/// An empty value chooses nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Choice {
    /// A team's name.
    pub team: String,
    /// A repository, as OWNER/NAME.
    pub repo: String,
    /// How many days back, today included, by when a finding was made; or `all`.
    pub days: String,
    /// A severity.
    pub severity: String,
    /// A category.
    pub category: String,
    /// `shadow` for what was found in shadow mode, and not what was posted.
    pub mode: String,
    /// `exclude` to leave the findings that our own fixes resolved out of the figures.
    pub autofix: String,
    /// For findings: words in the title, path, rule, repository or author.
    pub q: String,
    /// For findings: `resolved`, `unresolved`, `unknown`, `pending`, `closed` or `excluded`.
    pub outcome: String,
    /// For findings: the name of a rule.
    pub rule: String,
    /// For lists: only what has a lower id.
    pub before: String,
}

fn optional<T: FromStr>(name: &str, value: &str) -> Reply<Option<T>> {
    let value = Some(value.trim()).filter(|value| !value.is_empty());
    value
        .map(|value| value.parse().map_err(|_| Fault::Invalid(format!("That is no valid {name}."))))
        .transpose()
}

impl Choice {
    /// This choice, over `days` unless it names a period.
    pub fn or_days(self, days: &str) -> Self {
        if self.days.is_empty() { Self { days: days.into(), ..self } } else { self }
    }

    pub fn filter(&self, viewer: &Viewer) -> Reply<Filter> {
        let days: Option<u16> =
            if self.days == "all" { None } else { optional("period", &self.days)? };
        Ok(Filter {
            access: viewer.access.clone(),
            team: optional("team", &self.team)?,
            repo: optional("repository", &self.repo.to_lowercase())?,
            from_day: days.map_or(0, |days| day(now()) + 1 - i64::from(days)),
            severity: optional("severity", &self.severity)?,
            category: optional("category", &self.category)?,
            is_shadow: self.mode == "shadow",
        })
    }

    pub fn search(&self) -> Reply<Search> {
        Ok(Search {
            words: self.q.clone(),
            fate: optional("outcome", &self.outcome)?,
            rule: optional("rule", &self.rule)?,
            before: optional("id", &self.before)?,
        })
    }

    /// A link to `path` with this choice, and `key` set to `value`. It starts at the first page.
    pub fn link(&self, path: &str, key: &str, value: impl ToString) -> String {
        let fields = serde_json::json!(self);
        let kept = fields
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| *name != key && *name != "before");
        let value = value.to_string();
        let pairs = kept
            .filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)))
            .chain([(key, value.as_str())]);
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(pairs.filter(|(_, value)| !value.is_empty()))
            .finish();
        format!("{path}?{query}")
    }
}
