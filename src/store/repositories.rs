//! The repositories that we know of.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sqlx::{query, query_scalar};
use strum::{Display, EnumString, VariantArray};

use super::{Access, Store};
use crate::config::Settings;
use crate::forge::RepoName;

/// What the bot does in a repository.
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
    schemars::JsonSchema,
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

impl Mode {
    /// The mode of `repo` until a person sets one.
    pub fn usual(settings: &Settings, repo: &RepoName) -> Self {
        if settings.bot.shadow.contains(repo.as_str()) { Self::Shadow } else { Self::On }
    }
}

/// A repository that we have met.
#[derive(Clone, Debug)]
pub struct Watched {
    /// Its name.
    pub name: RepoName,
    /// The App's installation on it.
    pub installation: Option<u64>,
    /// The time from which it has to be caught up on, once it has been polled.
    pub polled_from: Option<i64>,
    /// The mode that a person has set for it.
    pub mode: Option<Mode>,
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
            let insert = sqlx::query_as(sql).bind(repo.as_str()).bind(installation);
            mode = self.write_returning(insert).await?.map(|(mode,)| mode);
        }
        Ok(mode.and_then(|mode| mode.parse().ok()))
    }

    /// Every repository that we have met, and that may be seen.
    pub async fn watched(&self, access: &Access) -> Result<Vec<Watched>> {
        type Row = (String, Option<i64>, Option<i64>, Option<String>);
        let sql = "SELECT name, installation, polled_from, mode FROM repositories";
        let rows: Vec<Row> = self
            .select(|values| format!("{sql} WHERE {} ORDER BY name", access.on("name", values)))
            .await?;
        let watched = |(name, installation, polled_from, mode): Row| {
            let (installation, mode) =
                (installation.map(|id| id as u64), mode.and_then(|mode| mode.parse().ok()));
            Ok(Watched { name: name.try_into()?, installation, polled_from, mode })
        };
        rows.into_iter().map(watched).collect()
    }

    /// Sets what the bot does in `repo`.
    pub async fn set_mode(&self, repo: &RepoName, mode: Mode) -> Result<()> {
        let update = query("UPDATE repositories SET mode = $2 WHERE name = $1").bind(repo.as_str());
        Ok(update.bind(mode.to_string()).execute(&self.writer).await.map(drop)?)
    }

    /// Records that nothing in `repo` before `time` needs catching up on.
    pub async fn set_polled_from(&self, repo: &RepoName, time: i64) -> Result<()> {
        let sql = "UPDATE repositories SET polled_from = $2 WHERE name = $1";
        Ok(query(sql).bind(repo.as_str()).bind(time).execute(&self.writer).await.map(drop)?)
    }
}
