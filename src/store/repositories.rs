//! The repositories that we know of.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sqlx::{query, query_as, query_scalar};
use strum::{Display, EnumString, VariantArray};

use super::Store;
use crate::forge::RepoName;

/// What the bot does in a repository.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Mode {
    /// Nothing.
    Off,
    /// It reviews and records, and posts nothing.
    Shadow,
    /// Everything.
    On,
}

/// A repository, as the poller needs it.
#[derive(Clone, Debug)]
pub struct Watched {
    /// Its name.
    pub name: RepoName,
    /// The App's installation on it.
    pub installation: Option<u64>,
    /// The time from which it has to be caught up on, once it has been polled.
    pub polled_from: Option<i64>,
}

impl Store {
    /// Records that we serve `repo`, and returns the mode that a person has set for it.
    pub async fn meet(&self, repo: &RepoName, installation: Option<u64>) -> Result<Option<Mode>> {
        let installation = installation.unwrap_or(0) as i64;
        let sql = "SELECT COALESCE(mode, '') FROM repositories WHERE name = $1 AND COALESCE(installation, 0) = $2";
        let mut mode: Option<String> = query_scalar(sql)
            .bind(repo.as_str())
            .bind(installation)
            .fetch_optional(&self.reader)
            .await?;
        if mode.is_none() {
            let sql = "INSERT INTO repositories (name, installation) VALUES ($1, NULLIF($2, 0))
                ON CONFLICT (name) DO UPDATE SET installation = NULLIF($2, 0) RETURNING COALESCE(mode, '')";
            mode = Some(
                query_scalar(sql)
                    .bind(repo.as_str())
                    .bind(installation)
                    .fetch_one(&self.writer)
                    .await?,
            );
        }
        Ok(mode.and_then(|mode| mode.parse().ok()))
    }

    /// Every repository that we have met.
    pub async fn watched(&self) -> Result<Vec<Watched>> {
        let sql = "SELECT name, installation, polled_from FROM repositories ORDER BY name";
        let rows: Vec<(String, Option<i64>, Option<i64>)> =
            query_as(sql).fetch_all(&self.reader).await?;
        let watched = |(name, installation, polled_from): (String, Option<i64>, _)| {
            Ok(Watched {
                name: name.try_into()?,
                installation: installation.map(|id| id as u64),
                polled_from,
            })
        };
        rows.into_iter().map(watched).collect()
    }

    /// Records that nothing in `repo` before `time` needs catching up on.
    pub async fn set_polled_from(&self, repo: &RepoName, time: i64) -> Result<()> {
        let sql = "UPDATE repositories SET polled_from = $2 WHERE name = $1";
        Ok(query(sql).bind(repo.as_str()).bind(time).execute(&self.writer).await.map(drop)?)
    }
}
