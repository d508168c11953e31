//! Each review and each other piece of paid work, with its trace and its transcripts.

use std::io::Read;

use anyhow::Result;
use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::{FromRow, query, query_scalar};

use super::{Access, Filter, PullFacts, Store, day, now, storable};
use crate::forge::PullAddress;
use crate::git::ObjectId;
use crate::review::Trace;

/// A piece of work that has just ended.
pub struct NewReview<'a> {
    /// The commit that it was about.
    pub head: &'a ObjectId,
    /// How it ended, or what it was if not a review.
    pub status: &'a str,
    /// When the event that caused it was queued.
    pub asked_at: i64,
    /// What it cost, if that is known.
    pub cost_usd: Option<f64>,
    /// What it did, if it was a review.
    pub trace: Option<&'a Trace>,
    /// Its conversations, by name.
    pub transcripts: Vec<(String, String)>,
}

/// One review.
#[derive(Clone, Debug, FromRow, Serialize, JsonSchema)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct ReviewRow {
    pub id: i64,
    pub repo: String,
    /// Its pull request.
    pub number: i64,
    pub author: String,
    pub status: String,
    pub head: String,
    /// The experiment's variant, or empty.
    pub variant: String,
    /// When it ended, in milliseconds since 1970.
    pub at: i64,
    /// The time from its event to its result.
    pub milliseconds: i64,
    /// How many new findings it made.
    pub found: i64,
    /// Null if a price is unknown.
    pub cost_usd: Option<f64>,
}

const SELECT: &str =
    "SELECT id, repo, number, author, status, head, variant, at, milliseconds, found,
    CAST(cost AS DOUBLE PRECISION) / 1000000 AS cost_usd FROM reviews WHERE kind = 'review'";

impl Store {
    /// Records a piece of work, and returns its id.
    pub async fn record_review(&self, pull: &PullFacts<'_>, review: NewReview<'_>) -> Result<i64> {
        let deflate = |(name, text): (String, String)| {
            let mut bytes = Vec::new();
            DeflateEncoder::new(text.as_bytes(), Compression::fast())
                .read_to_end(&mut bytes)
                .map(|_| (name, bytes))
        };
        let transcripts =
            review.transcripts.into_iter().map(deflate).collect::<Result<Vec<_>, _>>()?;
        let (mut transaction, now, repo) =
            (self.writer.begin().await?, now(), pull.address.repo.as_str());
        let sql = "INSERT INTO reviews (repo, number, author, is_shadow, variant, kind, status, head, day, at, milliseconds, found, cost)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, NULLIF($13, -1)) RETURNING id";
        let insert = query_scalar(sql)
            .bind(repo)
            .bind(pull.address.number as i64)
            .bind(pull.author.to_lowercase());
        let insert = insert
            .bind(i64::from(pull.is_shadow))
            .bind(pull.variant)
            .bind(if review.trace.is_some() { "review" } else { "other" });
        let insert = insert
            .bind(review.status)
            .bind(review.head.as_str())
            .bind(day(now))
            .bind(now)
            .bind(now - review.asked_at);
        let (found, cost) = (
            review.trace.map_or(0, Trace::found) as i64,
            review.cost_usd.map_or(-1, |usd| (usd * 1e6).round() as i64),
        );
        let id: i64 = insert.bind(found).bind(cost).fetch_one(&mut *transaction).await?;

        if let Some(trace) = review.trace {
            let insert = query("INSERT INTO traces (review, json) VALUES ($1, $2)");
            insert.bind(id).bind(serde_json::to_string(trace)?).execute(&mut *transaction).await?;
            for (rule, title) in trace.suppressions() {
                let insert = query(
                    "INSERT INTO suppressions (rule, repo, review, title) VALUES ($1, $2, $3, $4)",
                );
                insert
                    .bind(storable(rule))
                    .bind(repo)
                    .bind(id)
                    .bind(storable(title))
                    .execute(&mut *transaction)
                    .await?;
            }
        }
        for (name, bytes) in transcripts {
            let insert = query(
                "INSERT INTO transcripts (review, name, at, deflated) VALUES ($1, $2, $3, $4)",
            );
            insert.bind(id).bind(name).bind(now).bind(bytes).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await.map(|()| id)?)
    }

    /// Counts `pull` among the merged pull requests that we reviewed.
    pub async fn record_merge(&self, pull: &PullAddress, is_shadow: bool) -> Result<()> {
        let sql = "UPDATE reviews SET merges = 1
            WHERE id = (SELECT MIN(id) FROM reviews WHERE repo = $1 AND number = $2 AND is_shadow + 0 = $3 AND kind = 'review')";
        Ok(query(sql)
            .bind(pull.repo.as_str())
            .bind(pull.number as i64)
            .bind(i64::from(is_shadow))
            .execute(&self.writer)
            .await
            .map(drop)?)
    }

    /// Up to `limit` reviews with an id below `before`, newest first.
    pub async fn reviews(
        &self,
        filter: &Filter,
        before: Option<i64>,
        limit: usize,
    ) -> Result<Vec<ReviewRow>> {
        self.select(|values| {
            let (condition, before) =
                (filter.on_reviews(" + 0", values), values.number(before.unwrap_or(i64::MAX)));
            format!("{SELECT} AND {condition} AND id < {before} ORDER BY id DESC LIMIT {limit}")
        })
        .await
    }

    /// The review `id` and its trace, if it may be seen.
    pub async fn review(&self, access: &Access, id: i64) -> Result<Option<(ReviewRow, Trace)>> {
        let mut rows = self
            .select(|values| {
                format!("{SELECT} AND id = {} AND {}", values.number(id), access.on("repo", values))
            })
            .await?;
        let Some(row) = rows.pop() else { return Ok(None) };
        let json: Option<String> = query_scalar("SELECT json FROM traces WHERE review = $1")
            .bind(id)
            .fetch_optional(&self.reader)
            .await?;
        Ok(Some((
            row,
            json.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default(),
        )))
    }

    /// The names of the transcripts of `review` that have not expired.
    pub async fn transcript_names(&self, review: &ReviewRow) -> Result<Vec<String>> {
        Ok(query_scalar("SELECT name FROM transcripts WHERE review = $1 ORDER BY name")
            .bind(review.id)
            .fetch_all(&self.reader)
            .await?)
    }

    /// One transcript of `review`.
    pub async fn transcript(&self, review: &ReviewRow, name: &str) -> Result<Option<String>> {
        let select =
            query_scalar("SELECT deflated FROM transcripts WHERE review = $1 AND name = $2")
                .bind(review.id)
                .bind(storable(name));
        let inflate = |bytes: Vec<u8>| std::io::read_to_string(DeflateDecoder::new(&bytes[..]));
        Ok(select.fetch_optional(&self.reader).await?.map(inflate).transpose()?)
    }
}
