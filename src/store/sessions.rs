//! Who is signed in, and what the forge said that they may see. Only a cookie's digest is kept.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use sqlx::{query, query_as, query_scalar};

use super::{Store, after, now};
use crate::forge::RepoName;

/// One sign-in.
#[derive(Clone, Debug)]
pub struct Session {
    /// Who.
    pub login: String,
    /// The digest of the admin token that opened it, or nothing.
    pub admin_digest: String,
}

impl Store {
    /// Opens a session that may see `repositories`, and change those marked true.
    pub async fn open_session(
        &self,
        digest: &str,
        session: &Session,
        repositories: &[(RepoName, bool)],
        life: Duration,
    ) -> Result<()> {
        let mut transaction = self.writer.begin().await?;
        let insert = query(
            "INSERT INTO sessions (digest, login, admin_digest, expires_at) VALUES ($1, $2, $3, $4)",
        );
        insert
            .bind(digest)
            .bind(&session.login)
            .bind(&session.admin_digest)
            .bind(after(life))
            .execute(&mut *transaction)
            .await?;
        for (repo, can_write) in repositories {
            let insert = query(
                "INSERT INTO grants (session, repo, can_write) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            );
            insert
                .bind(digest)
                .bind(repo.as_str())
                .bind(i64::from(*can_write))
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }

    /// The session `digest`, while it lasts.
    pub async fn session(&self, digest: &str) -> Result<Option<Session>> {
        let select = query_as(
            "SELECT login, admin_digest FROM sessions WHERE digest = $1 AND expires_at > $2",
        )
        .bind(digest)
        .bind(now());
        Ok(select
            .fetch_optional(&self.reader)
            .await?
            .map(|(login, admin_digest)| Session { login, admin_digest }))
    }

    /// The repositories that the session could write to when it was opened.
    pub async fn writable(&self, digest: &str) -> Result<HashSet<String>> {
        let select = query_scalar("SELECT repo FROM grants WHERE session = $1 AND can_write = 1")
            .bind(digest);
        Ok(select.fetch_all(&self.reader).await?.into_iter().collect())
    }

    /// Ends a session.
    pub async fn close_session(&self, digest: &str) -> Result<()> {
        Ok(query("UPDATE sessions SET expires_at = 0 WHERE digest = $1")
            .bind(digest)
            .execute(&self.writer)
            .await
            .map(drop)?)
    }
}
