//! Every request for a fix, and what became of its pull request.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::{FromRow, query, query_scalar};

use super::filter::Values;
use super::{Access, Filter, Store, now, storable};
use crate::docket::{Remedy, Stage};
use crate::forge::{PullAddress, RepoName};

/// One request for a fix.
#[derive(Clone, Debug, FromRow, Serialize, JsonSchema)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct FixRow {
    pub id: i64,
    pub repo: String,
    /// The pull request or issue that it was asked on.
    pub number: i64,
    /// 1 if that is an issue.
    pub is_issue: i64,
    /// Who asked, or empty.
    pub login: String,
    pub title: String,
    /// `skipped`, `failed`, `held`, `undelivered`, `offered`, `committed`, `opened`, `merged` or `closed`.
    pub state: String,
    /// `proved`, `checked`, `unverified`, `failing` or empty.
    pub verification: String,
    /// Why it went no further.
    pub reason: String,
    /// The pull request that we opened.
    pub pull: Option<i64>,
    pub at: i64,
}

const SELECT: &str = "SELECT id, repo, number, is_issue, login, title, state, verification, reason, pull, at FROM fixes";

fn condition(filter: &Filter, values: &mut Values) -> String {
    let only = filter
        .repo
        .as_ref()
        .map(|repo| format!("AND repo || '' = {}", values.text(repo)))
        .unwrap_or_default();
    let team = filter.and_team("lower(login)", values);
    format!(
        "at >= {} AND {} {only} {team}",
        values.number(filter.from_day * 86_400_000),
        filter.access.on("repo", values)
    )
}

impl Store {
    /// Records `remedy` as it now stands.
    pub async fn record_fix(
        &self,
        on: &PullAddress,
        is_issue: bool,
        remedy: &Remedy,
    ) -> Result<()> {
        let sql = "INSERT INTO fixes (repo, number, key, is_issue, login, title, state, verification, reason, pull, at)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, NULLIF($10, 0), $11)
            ON CONFLICT (repo, number, key) DO UPDATE SET title = $6, state = $7, verification = $8, reason = $9, pull = NULLIF($10, 0), at = $11";
        let insert = query(sql)
            .bind(on.repo.as_str())
            .bind(on.number as i64)
            .bind(&remedy.key)
            .bind(i64::from(is_issue))
            .bind(&remedy.by);
        let insert = insert.bind(storable(&remedy.title)).bind(<&str>::from(&remedy.stage));
        let insert = insert
            .bind(remedy.verification.map(|it| it.to_string()).unwrap_or_default())
            .bind(storable(remedy.stage.reason()));
        let pull = if let Stage::Opened(number) = remedy.stage { number as i64 } else { 0 };
        Ok(insert.bind(pull).bind(now()).execute(&self.writer).await.map(drop)?)
    }

    /// Records that our pull request `pull` is `opened`, `merged` or `closed`.
    pub async fn settle_fix(&self, pull: &PullAddress, state: &str) -> Result<()> {
        let update = query("UPDATE fixes SET state = $3 WHERE repo = $1 AND pull = $2")
            .bind(pull.repo.as_str());
        Ok(update.bind(pull.number as i64).bind(state).execute(&self.writer).await.map(drop)?)
    }

    /// Our open pull requests in `repo` that were opened after `time`.
    pub async fn open_fixes(&self, repo: &RepoName, time: i64) -> Result<Vec<i64>> {
        let select = query_scalar(
            "SELECT DISTINCT pull FROM fixes WHERE repo = $1 AND state = 'opened' AND at > $2",
        );
        Ok(select.bind(repo.as_str()).bind(time).fetch_all(&self.reader).await?)
    }

    /// The attempts at `issue`, newest first.
    pub async fn attempts(&self, issue: &PullAddress) -> Result<Vec<FixRow>> {
        self.select(|values| {
            format!(
                "{SELECT} WHERE repo = {} AND number = {} ORDER BY id DESC",
                values.text(issue.repo.as_str()),
                values.number(issue.number as i64)
            )
        })
        .await
    }

    /// Up to `limit` requests with an id below `before`, newest first.
    pub async fn fixes(
        &self,
        filter: &Filter,
        before: Option<i64>,
        limit: usize,
    ) -> Result<Vec<FixRow>> {
        self.select(|values| {
            format!(
                "{SELECT} WHERE {} AND id < {} ORDER BY id DESC LIMIT {limit}",
                condition(filter, values),
                values.number(before.unwrap_or(i64::MAX))
            )
        })
        .await
    }

    /// The request `id`, if it may be seen.
    pub async fn fix(&self, access: &Access, id: i64) -> Result<Option<FixRow>> {
        self.select_visible(SELECT, access, id).await
    }

    /// How many requests have each state and verification.
    pub async fn fix_counts(&self, filter: &Filter) -> Result<Vec<(String, String, i64)>> {
        self.select(|values| format!("SELECT state, verification, COUNT(*) FROM fixes WHERE {} GROUP BY state, verification", condition(filter, values))).await
    }
}
