//! Every finding, and what became of it.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, query, query_scalar};
use strum::{Display, EnumString, VariantArray};

use super::{Access, Filter, Store, day, now, storable};
use crate::docket::{Entry, State};
use crate::forge::PullAddress;
use crate::resolve::Resolution;

/// How a finding counts.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Display,
    EnumString,
    VariantArray,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Fate {
    /// Its pull request was merged with the bug still in it, or it was dismissed.
    Unresolved,
    /// It was fixed by the time of the merge.
    Resolved,
    /// The judge could not tell.
    Unknown,
    /// Its pull request is open, or the judge has yet to answer.
    Pending,
    /// Its pull request was closed unmerged.
    Closed,
    /// A person had said it first, or we said it only after the merge.
    Excluded,
}

impl From<Resolution> for Fate {
    fn from(resolution: Resolution) -> Self {
        match resolution {
            Resolution::Resolved => Self::Resolved,
            Resolution::Unresolved => Self::Unresolved,
            Resolution::Unknown => Self::Unknown,
        }
    }
}

/// What the findings and reviews of one pull request have in common.
pub struct PullFacts<'a> {
    /// Which it is.
    pub address: PullAddress,
    /// Who opened it.
    pub author: &'a str,
    /// Whether nothing is posted on it.
    pub is_shadow: bool,
    /// The experiment's variant that it has, or nothing.
    pub variant: &'a str,
}

/// One finding.
#[derive(Clone, Debug, FromRow, Serialize, JsonSchema)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct FindingRow {
    pub id: i64,
    pub repo: String,
    /// Its pull request.
    pub number: i64,
    pub author: String,
    /// When it was found, in milliseconds since 1970.
    pub at: i64,
    pub path: String,
    pub line: i64,
    pub title: String,
    pub description: String,
    pub severity: String,
    pub category: String,
    /// The rule that it was made under, or empty.
    pub rule: String,
    /// `open`, `fixed` or `dismissed`, as the pull request last showed it.
    pub state: String,
    /// How it counts.
    #[schemars(with = "Fate")]
    pub outcome: String,
    /// Why the judge ruled so.
    pub evidence: String,
    /// 1 if our own fix resolved it.
    pub by_autofix: i64,
    /// 1 if a person has corrected its outcome.
    pub is_corrected: i64,
    /// The review that found it.
    pub review: Option<i64>,
    /// Its thread.
    pub url: String,
}

/// What narrows a list of findings further.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// Words that must all be in the title, path, rule, repository or author.
    pub words: String,
    /// Only those that count so.
    pub fate: Option<Fate>,
    /// Only those of this rule.
    pub rule: Option<String>,
    /// Only those with a lower id.
    pub before: Option<i64>,
}

/// A person's change to a judgement.
#[derive(Clone, Debug, FromRow, Serialize, JsonSchema)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Correction {
    pub at: i64,
    pub login: String,
    pub was: String,
    pub became: String,
    pub why: String,
}

const MAX_WORDS: usize = 8;
const SELECT: &str = "SELECT id, repo, number, author, at, path, line, title, description, severity, category, rule, state,
    outcome, evidence, by_autofix, is_corrected, review, url FROM findings JOIN finding_texts ON finding = id";

impl Store {
    /// Records each entry with its fate and its link. A person's correction stands.
    pub async fn record_findings(
        &self,
        pull: &PullFacts<'_>,
        entries: &[(&Entry, Fate, String)],
    ) -> Result<()> {
        let mut transaction = self.writer.begin().await?;
        for (entry, fate, url) in entries {
            let (finding, repo) = (&entry.finding, pull.address.repo.as_str());
            let rule = storable(&finding.rule.as_ref().map(|rule| rule.name()).unwrap_or_default());
            let words = format!(
                "{} {} {rule} {} {}",
                finding.title, finding.location.path, pull.address, pull.author
            );
            let sql = "INSERT INTO findings (repo, number, is_shadow, entry, author, variant, day, severity, category, rule, outcome, by_autofix, words)
                VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
                ON CONFLICT (repo, number, is_shadow, entry) DO UPDATE
                SET outcome = CASE WHEN findings.is_corrected = 1 THEN findings.outcome ELSE $11 END, by_autofix = $12 RETURNING id";
            let insert = query_scalar(sql)
                .bind(repo)
                .bind(pull.address.number as i64)
                .bind(i64::from(pull.is_shadow))
                .bind(i64::from(entry.number));
            let insert =
                insert.bind(pull.author.to_lowercase()).bind(pull.variant).bind(day(now()));
            let insert = insert
                .bind(finding.severity.to_string())
                .bind(finding.category.to_string())
                .bind(&rule)
                .bind(fate.to_string());
            let id: i64 = insert
                .bind(i64::from(entry.is_autofixed))
                .bind(storable(&words.to_lowercase()))
                .fetch_one(&mut *transaction)
                .await?;

            let state = match entry.state {
                State::Open => "open",
                State::Fixed(_) => "fixed",
                State::Dismissed { .. } => "dismissed",
            };
            let sql = "INSERT INTO finding_texts (finding, review, at, path, line, title, description, state, evidence, url)
                VALUES ($1, NULLIF($2, 0), $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (finding) DO UPDATE SET state = $8, evidence = $9, url = $10";
            let insert = query(sql)
                .bind(id)
                .bind(entry.review.unwrap_or(0))
                .bind(now())
                .bind(&finding.location.path);
            let insert = insert
                .bind(i64::from(finding.location.start_line))
                .bind(storable(&finding.title))
                .bind(storable(&finding.description));
            let evidence =
                entry.ruling.as_ref().map(|ruling| storable(&ruling.evidence)).unwrap_or_default();
            insert.bind(state).bind(evidence).bind(url).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Up to `limit` findings, newest first.
    pub async fn findings(
        &self,
        filter: &Filter,
        search: &Search,
        limit: usize,
    ) -> Result<Vec<FindingRow>> {
        self.select(|values| {
            let mut sql = filter.on_findings(" + 0", values);
            sql += &format!(" AND id < {}", values.number(search.before.unwrap_or(i64::MAX)));
            sql.extend(search.fate.map(|fate| format!(" AND outcome = {}", values.text(&fate.to_string()))));
            sql.extend(search.rule.iter().map(|rule| format!(" AND rule || '' = {}", values.text(rule))));
            for word in search.words.to_lowercase().split_whitespace().take(MAX_WORDS) {
                let word = word.replace('!', "!!").replace('%', "!%").replace('_', "!_");
                sql += &format!(" AND words LIKE {} ESCAPE '!'", values.text(&format!("%{word}%")));
            }
            format!("{SELECT} WHERE id IN (SELECT id FROM findings WHERE {sql} ORDER BY id DESC LIMIT {limit}) ORDER BY id DESC")
        })
        .await
    }

    /// The finding `id`, if it may be seen.
    pub async fn finding(&self, access: &Access, id: i64) -> Result<Option<FindingRow>> {
        self.select_visible(SELECT, access, id).await
    }

    /// The corrections of `finding`, oldest first.
    pub async fn corrections(&self, finding: &FindingRow) -> Result<Vec<Correction>> {
        let sql = "SELECT at, login, was, became, why FROM corrections WHERE finding =";
        self.select(|values| format!("{sql} {} ORDER BY id", values.number(finding.id))).await
    }

    /// Replaces the judgement of `finding`, and logs who did.
    pub async fn correct(
        &self,
        finding: &FindingRow,
        resolution: Resolution,
        login: &str,
        why: &str,
    ) -> Result<()> {
        let mut transaction = self.writer.begin().await?;
        let sql = "INSERT INTO corrections (finding, at, login, was, became, why) SELECT id, $2, $3, outcome, $4, $5 FROM findings WHERE id = $1";
        query(sql)
            .bind(finding.id)
            .bind(now())
            .bind(login)
            .bind(resolution.to_string())
            .bind(storable(why))
            .execute(&mut *transaction)
            .await?;
        let sql = "UPDATE findings SET outcome = $2, is_corrected = 1 WHERE id = $1";
        query(sql).bind(finding.id).bind(resolution.to_string()).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }
}
