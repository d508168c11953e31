//! The rules that a team has taught, or that its dismissals suggest.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, query};
use strum::Display;

use super::{Access, Store, now, storable};
use crate::forge::PullAddress;

/// Whether a learned rule applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum RuleState {
    /// Not until a person accepts it.
    Proposed,
    /// It does.
    Active,
    /// It has been switched off, or turned down.
    Off,
}

/// A rule, as it is first learned.
pub struct Lesson<'a> {
    /// A glob, or nothing for the whole repository.
    pub scope: &'a str,
    /// The rule.
    pub text: &'a str,
    /// Whether it applies at once.
    pub state: RuleState,
    /// The comment or finding that it came from, which teaches one rule at most.
    pub source: String,
    /// `remember`, `dismissal` or `thumbs-down`.
    pub origin: &'static str,
    /// Whose doing that was.
    pub login: &'a str,
}

/// A learned rule.
#[derive(Clone, Debug, FromRow, Serialize, JsonSchema)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Learned {
    pub id: i64,
    pub repo: String,
    /// A glob, or empty for the whole repository.
    pub scope: String,
    pub text: String,
    #[schemars(with = "RuleState")]
    pub state: String,
    /// The pull request that it came from, which it never applies to.
    pub number: i64,
    /// `remember`, `dismissal` or `thumbs-down`.
    pub origin: String,
    pub login: String,
    pub at: i64,
}

/// A candidate that a rule kept from being posted.
#[derive(Clone, Debug, FromRow)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Suppression {
    pub review: i64,
    pub title: String,
}

const SELECT: &str = "SELECT id, repo, scope, text, state, number, origin, login, at FROM learned";
/// More than anyone reads on one page.
const MAX_LISTED: usize = 500;

impl Store {
    /// Keeps `lesson`, unless its source has taught one before.
    pub async fn learn(&self, pull: &PullAddress, lesson: Lesson<'_>) -> Result<()> {
        let sql =
            "INSERT INTO learned (repo, number, source, scope, text, state, origin, login, at)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING";
        let insert = query(sql)
            .bind(pull.repo.as_str())
            .bind(pull.number as i64)
            .bind(lesson.source)
            .bind(storable(lesson.scope));
        let insert = insert
            .bind(storable(lesson.text))
            .bind(lesson.state.to_string())
            .bind(lesson.origin)
            .bind(lesson.login);
        Ok(insert.bind(now()).execute(&self.writer).await.map(drop)?)
    }

    /// Whether `source` on `pull` has taught a rule.
    pub async fn has_learned(&self, pull: &PullAddress, source: &str) -> Result<bool> {
        let select = query("SELECT 1 FROM learned WHERE repo = $1 AND number = $2 AND source = $3");
        Ok(select
            .bind(pull.repo.as_str())
            .bind(pull.number as i64)
            .bind(source)
            .fetch_optional(&self.reader)
            .await?
            .is_some())
    }

    /// The rules for `pull`. None applies to the pull request that it came from.
    pub async fn rules_for(&self, pull: &PullAddress) -> Result<Vec<Learned>> {
        self.select(|values| {
            let (repo, number) = (values.text(pull.repo.as_str()), values.number(pull.number as i64));
            format!("{SELECT} WHERE repo = {repo} AND number <> {number} AND state = 'active' ORDER BY id")
        })
        .await
    }

    /// The rules that may be seen: the proposed, then the active, then the rest, newest first.
    pub async fn learned(&self, access: &Access, repo: Option<&str>) -> Result<Vec<Learned>> {
        self.select(|values| {
            let only =
                repo.map(|repo| format!("AND repo = {}", values.text(repo))).unwrap_or_default();
            let order =
                "CASE state WHEN 'proposed' THEN 0 WHEN 'active' THEN 1 ELSE 2 END, id DESC";
            format!(
                "{SELECT} WHERE {} {only} ORDER BY {order} LIMIT {MAX_LISTED}",
                access.on("repo", values)
            )
        })
        .await
    }

    /// The rule `id`, if it may be seen.
    pub async fn learned_rule(&self, access: &Access, id: i64) -> Result<Option<Learned>> {
        self.select_visible(SELECT, access, id).await
    }

    /// Stores the scope, text and state of `rule`.
    pub async fn revise(&self, rule: &Learned) -> Result<()> {
        let update = query("UPDATE learned SET scope = $2, text = $3, state = $4 WHERE id = $1")
            .bind(rule.id);
        Ok(update
            .bind(storable(&rule.scope))
            .bind(storable(&rule.text))
            .bind(&rule.state)
            .execute(&self.writer)
            .await
            .map(drop)?)
    }

    /// How many candidates each rule has suppressed.
    pub async fn suppressed(&self, access: &Access) -> Result<BTreeMap<String, i64>> {
        let write = |values: &mut _| {
            format!(
                "SELECT rule, COUNT(*) FROM suppressions WHERE {} GROUP BY rule",
                access.on("repo", values)
            )
        };
        Ok(self.select::<(String, i64)>(write).await?.into_iter().collect())
    }

    /// The latest candidates that the rule `name` suppressed.
    pub async fn suppressions(&self, access: &Access, name: &str) -> Result<Vec<Suppression>> {
        self.select(|values| {
            let condition = format!("rule = {} AND {}", values.text(name), access.on("repo", values));
            format!("SELECT review, title FROM suppressions WHERE {condition} ORDER BY review DESC LIMIT 20")
        })
        .await
    }
}
