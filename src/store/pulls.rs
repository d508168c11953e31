//! Our own copy of each pull request's docket, which nobody on the forge can edit or delete.

use anyhow::Result;
use sqlx::{query, query_scalar};

use super::Store;
use crate::docket::Docket;
use crate::forge::PullAddress;

impl Store {
    /// The docket of `pull`. What was found in shadow mode was never said, so is kept apart.
    pub async fn docket(&self, pull: &PullAddress, is_shadow: bool) -> Result<Option<Docket>> {
        let sql = "SELECT docket FROM pulls WHERE repo = $1 AND number = $2 AND is_shadow = $3 AND docket IS NOT NULL";
        let select = query_scalar(sql)
            .bind(pull.repo.as_str())
            .bind(pull.number as i64)
            .bind(i64::from(is_shadow));
        let json: Option<String> = select.fetch_optional(&self.reader).await?;
        Ok(json.map(|json| serde_json::from_str(&json)).transpose()?)
    }

    /// Replaces the docket of `pull`.
    pub async fn save_docket(
        &self,
        pull: &PullAddress,
        is_shadow: bool,
        docket: &Docket,
    ) -> Result<()> {
        let sql = "INSERT INTO pulls (repo, number, is_shadow, docket) VALUES ($1, $2, $3, $4)
            ON CONFLICT (repo, number) DO UPDATE SET is_shadow = $3, docket = $4";
        let insert =
            query(sql).bind(pull.repo.as_str()).bind(pull.number as i64).bind(i64::from(is_shadow));
        Ok(insert.bind(serde_json::to_string(docket)?).execute(&self.writer).await.map(drop)?)
    }

    /// Whether `pull` was last dealt with as it stands now.
    pub async fn has_fingerprint(&self, pull: &PullAddress, fingerprint: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM pulls WHERE repo = $1 AND number = $2 AND fingerprint = $3";
        let select = query(sql).bind(pull.repo.as_str()).bind(pull.number as i64).bind(fingerprint);
        Ok(select.fetch_optional(&self.reader).await?.is_some())
    }

    /// Records that `pull` has been dealt with as it stands.
    pub async fn set_fingerprint(&self, pull: &PullAddress, fingerprint: &str) -> Result<()> {
        let sql = "INSERT INTO pulls (repo, number, fingerprint) VALUES ($1, $2, $3)
            ON CONFLICT (repo, number) DO UPDATE SET fingerprint = $3";
        Ok(query(sql)
            .bind(pull.repo.as_str())
            .bind(pull.number as i64)
            .bind(fingerprint)
            .execute(&self.writer)
            .await
            .map(drop)?)
    }

    /// Records how `pull` stood before we came, so that no poll takes that for news.
    pub async fn set_baseline(&self, pull: &PullAddress, fingerprint: &str) -> Result<()> {
        let sql = "INSERT INTO pulls (repo, number, fingerprint) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        let fingerprint = format!("old {fingerprint}");
        Ok(query(sql)
            .bind(pull.repo.as_str())
            .bind(pull.number as i64)
            .bind(fingerprint)
            .execute(&self.writer)
            .await
            .map(drop)?)
    }

    /// Whether we have ever worked on `pull`.
    pub async fn knows(&self, pull: &PullAddress) -> Result<bool> {
        let sql = "SELECT 1 FROM pulls WHERE repo = $1 AND number = $2 AND docket IS NOT NULL";
        Ok(query(sql)
            .bind(pull.repo.as_str())
            .bind(pull.number as i64)
            .fetch_optional(&self.reader)
            .await?
            .is_some())
    }

    /// Whether a poll that finds `pull` so has found something new.
    pub async fn is_news(&self, pull: &PullAddress, fingerprint: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM pulls WHERE repo = $1 AND number = $2 AND fingerprint IN ($3, 'old ' || $3)";
        let select = query(sql).bind(pull.repo.as_str()).bind(pull.number as i64).bind(fingerprint);
        Ok(select.fetch_optional(&self.reader).await?.is_none())
    }
}
