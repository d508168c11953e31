//! One repository on the forge. The files beside this one add its calls, a subject each.

use secrecy::SecretString;
use serde::Deserialize;

use super::client::Client;
use super::{Forge, ForgeError, PullRequest, RepoName, Thread, gitea, github, shapes};
use crate::config::ForgeKind;

/// One repository on the forge.
pub struct Repository<'a> {
    pub(super) client: Client<'a>,
    pub(super) name: RepoName,
}

impl Repository<'_> {
    pub(super) fn is_gitea(&self) -> bool {
        self.forge().kind == ForgeKind::Gitea
    }

    /// Whether a comment can cover several lines, and offer to replace them.
    pub fn applies_suggestions(&self) -> bool {
        !self.is_gitea()
    }

    /// Whether we hear of resolved threads and see reactions without asking for each.
    pub fn tells_of_threads(&self) -> bool {
        !self.is_gitea()
    }

    pub(super) fn route(&self, rest: &str) -> String {
        format!("/repos/{}/{rest}", self.name)
    }

    /// Its name.
    pub fn name(&self) -> &RepoName {
        &self.name
    }

    /// The forge that it is on.
    pub fn forge(&self) -> &Forge {
        self.client.forge
    }

    /// Its web page.
    pub fn url(&self) -> String {
        format!("{}{}", self.forge().web_url, self.name)
    }

    /// Where its files are shown, before a commit and a path.
    pub fn files_url(&self) -> String {
        self.url() + if self.is_gitea() { "/src/commit" } else { "/blob" }
    }

    /// Where git fetches it, given the URL that the forge names. Gitea names its public address,
    /// which need not be the one that we reach it at and trust with the token.
    pub fn clone_url(&self, named: &str) -> String {
        if self.is_gitea() { self.url() + ".git" } else { named.to_owned() }
    }

    /// What git signs in with, if anything.
    pub async fn token(&self) -> Result<Option<SecretString>, ForgeError> {
        self.client.token().await
    }

    /// The pull request `number`.
    pub async fn pull_request(&self, number: u64) -> Result<PullRequest, ForgeError> {
        let pull: shapes::Pull = self.client.get(&self.route(&format!("pulls/{number}"))).await?;
        Ok(PullRequest { number, ..pull.into() })
    }

    /// Whether the forge will tell us who may write to it.
    pub async fn shows_writers(&self) -> Result<bool, ForgeError> {
        let shown: serde_json::Value = self.client.get(&format!("/repos/{}", self.name)).await?;
        Ok(!self.is_gitea() || shown["permissions"]["admin"] == true)
    }

    /// Whether `login` is known to have write access. Nothing in an event says so reliably.
    pub async fn can_write(&self, login: &str) -> Result<bool, ForgeError> {
        #[derive(Deserialize)]
        struct Access {
            permission: String,
        }
        let route = self.route(&format!("collaborators/{}/permission", segment(login)));
        match self.client.get::<Access>(&route).await {
            // Gitea tells only an administrator. Its list of assignees is no way round that: whatever
            // its documentation says, that also holds the teams that may only read.
            Err(ForgeError::Forbidden) if self.is_gitea() => {
                let is_owner = self.name.parts().0.eq_ignore_ascii_case(login);
                if !is_owner {
                    tracing::warn!(
                        login,
                        "Gitea does not say who may write; make the token's user an administrator of the repository"
                    );
                }
                Ok(is_owner)
            }
            Err(ForgeError::NotFound | ForgeError::Forbidden) => Ok(false),
            access => Ok(matches!(&*access?.permission, "owner" | "admin" | "maintain" | "write")),
        }
    }

    /// The threads of the pull request `number`.
    pub async fn threads(&self, number: u64) -> Result<Vec<Thread>, ForgeError> {
        match self.forge().kind {
            ForgeKind::GitHub => github::threads::list(self, number).await,
            ForgeKind::Gitea => gitea::reviews::threads(self, number).await,
        }
    }

    /// Resolves `threads`, where there is a way to.
    pub async fn resolve(&self, threads: &[&Thread]) -> Result<(), ForgeError> {
        match self.forge().kind {
            ForgeKind::GitHub => github::threads::resolve(self, threads).await,
            ForgeKind::Gitea => Ok(()),
        }
    }
}

/// `text` as one part of a path or a query.
pub(super) fn segment(text: &str) -> impl std::fmt::Display {
    percent_encoding::utf8_percent_encode(text, PATH_SEGMENT)
}

pub(super) const PATH_SEGMENT: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_');
