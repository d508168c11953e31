//! How far each repository has been scanned, and what was found.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::{FromRow, query, query_as, query_scalar};

use super::{Access, Store, now};
use crate::finding::Finding;
use crate::forge::RepoName;
use crate::git::ObjectId;
use crate::review;
use crate::scan::{Coverage, Scanned};

/// The last scan of a repository.
#[derive(Clone, Debug, FromRow, Serialize, JsonSchema)]
pub struct ScanRow {
    /// The repository.
    pub repo: String,
    /// The commit.
    pub head: String,
    /// How many files are covered, by this scan or earlier ones.
    pub covered: i64,
    /// How many are not.
    pub remaining: i64,
    /// When it ended.
    pub at: i64,
}

/// Something that a scan once found.
struct Kept {
    id: i64,
    finding: Finding,
    is_current: bool,
    issue: Option<i64>,
}

impl Store {
    /// What the scans of `repo` have covered.
    pub async fn coverage(&self, repo: &RepoName) -> Result<Coverage> {
        let select = query_scalar("SELECT coverage FROM scans WHERE repo = $1").bind(repo.as_str());
        let json: Option<String> = select.fetch_optional(&self.reader).await?;
        Ok(json.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default())
    }

    /// Replaces that.
    pub async fn save_coverage(&self, repo: &RepoName, coverage: &Coverage) -> Result<()> {
        let sql = "INSERT INTO scans (repo, coverage) VALUES ($1, $2) ON CONFLICT (repo) DO UPDATE SET coverage = $2";
        let insert = query(sql).bind(repo.as_str()).bind(serde_json::to_string(coverage)?);
        Ok(insert.execute(&self.writer).await.map(drop)?)
    }

    /// Records a scan of `head`. A finding that was made before keeps its row, and so its issue.
    pub async fn record_scan(
        &self,
        repo: &RepoName,
        head: &ObjectId,
        scanned: &Scanned,
    ) -> Result<()> {
        self.save_coverage(repo, &scanned.coverage).await?;
        let (mut earlier, extent) = (self.kept(repo.as_str()).await?, &scanned.extent);
        let mut transaction = self.writer.begin().await?;
        query("UPDATE scans SET head = $2, covered = $3, remaining = $4, at = $5 WHERE repo = $1")
            .bind(repo.as_str())
            .bind(head.as_str())
            .bind((extent.read + extent.earlier) as i64)
            .bind(extent.remaining.len() as i64)
            .bind(now())
            .execute(&mut *transaction)
            .await?;
        query("UPDATE scan_findings SET is_current = 0 WHERE repo = $1")
            .bind(repo.as_str())
            .execute(&mut *transaction)
            .await?;
        for finding in &scanned.review.findings {
            let write =
                match earlier.iter().position(|kept| review::is_repeat(finding, &kept.finding)) {
                    Some(index) => {
                        query("UPDATE scan_findings SET finding = $2, is_current = 1 WHERE id = $1")
                            .bind(earlier.remove(index).id)
                    }
                    None => query(
                        "INSERT INTO scan_findings (repo, finding, is_current) VALUES ($1, $2, 1)",
                    )
                    .bind(repo.as_str()),
                };
            write.bind(serde_json::to_string(finding)?).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// The last scan of each repository that may be seen.
    pub async fn scans(&self, access: &Access) -> Result<Vec<ScanRow>> {
        self.select(|values| format!("SELECT repo, head, covered, remaining, at FROM scans WHERE at > 0 AND {} ORDER BY repo", access.on("repo", values))).await
    }

    /// The findings of the last scan of `repo`, each with its issue if it has one.
    pub async fn scan_findings(&self, repo: &str) -> Result<Vec<(Finding, Option<i64>)>> {
        let current = self.kept(repo).await?.into_iter().filter(|kept| kept.is_current);
        Ok(current.map(|kept| (kept.finding, kept.issue)).collect())
    }

    /// Those with no issue, each after its id.
    pub async fn unfiled(&self, repo: &RepoName) -> Result<Vec<(i64, Finding)>> {
        let kept = self.kept(repo.as_str()).await?.into_iter();
        Ok(kept
            .filter(|kept| kept.is_current && kept.issue.is_none())
            .map(|kept| (kept.id, kept.finding))
            .collect())
    }

    /// Records that the finding `id` has become `issue`.
    pub async fn record_filing(&self, id: i64, issue: u64) -> Result<()> {
        let update =
            query("UPDATE scan_findings SET issue = $2 WHERE id = $1").bind(id).bind(issue as i64);
        Ok(update.execute(&self.writer).await.map(drop)?)
    }

    async fn kept(&self, repo: &str) -> Result<Vec<Kept>> {
        let select = query_as(
            "SELECT id, finding, is_current, issue FROM scan_findings WHERE repo = $1 ORDER BY id",
        );
        let read = |(id, json, is_current, issue): (i64, String, i64, Option<i64>)| {
            Ok(Kept {
                id,
                finding: serde_json::from_str(&json)?,
                is_current: is_current == 1,
                issue,
            })
        };
        select.bind(repo).fetch_all(&self.reader).await?.into_iter().map(read).collect()
    }
}
