//! Gets the code of a case, from a clone at hand or from its forge.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;
use url::Url;

use super::case::{Change, is_for_id};
use crate::bot;
use crate::config::Settings;
use crate::forge::{Forge, PullAddress, RepoName};
use crate::git::{self, Checkout, ObjectId, Remote, Selection};

/// Where code comes from.
pub struct Source<'a> {
    /// Names the forge and the data folder.
    pub settings: &'a Settings,
    /// A folder of clones, each at `OWNER/NAME` or `NAME`. With it, no commits are fetched.
    pub clones: Option<&'a Path>,
}

impl Source<'_> {
    /// `change`, with nothing in it that came later: the tools read only its two trees, and its
    /// rules are those of its base.
    pub(super) async fn check_out(&self, change: &Change) -> Result<Checkout> {
        let checkout = match change {
            Change::Commits { repo, base, head } => {
                self.commits(repo, base.clone(), head.clone()).await?
            }
            Change::Pull { pull } => {
                let address = PullAddress::parse(pull, &self.settings.forge)?;
                let forge = Forge::new(&self.settings.forge)?;
                let repo = forge.repository(&address.repo, None);
                bot::check_out(self.settings, &repo, &repo.pull_request(address.number).await?)
                    .await?
            }
        };
        Ok(Checkout { trusted: checkout.base.clone(), ..checkout })
    }

    async fn commits(&self, repo: &str, base: ObjectId, head: ObjectId) -> Result<Checkout> {
        if let Some(clone) = self.clone_of(repo)? {
            return spawn_blocking(move || range(&clone, &base, &head)).await?;
        }
        let (remote, key) = self.remote(repo)?;
        let dir = self.settings.data_dir()?.join(bot::MIRRORS).join("bench").join(key);
        spawn_blocking(move || git::check_out_past(&dir, &remote, &base, &head)).await?
    }

    /// A clone of `repo` with all of its history and files, fetched if none is at hand.
    pub(super) async fn whole(&self, repo: &str) -> Result<PathBuf> {
        if let Some(clone) = self.clone_of(repo)? {
            return Ok(clone);
        }
        let (remote, key) = self.remote(repo)?;
        let dir = self.settings.data_dir()?.join("mined").join(key);
        spawn_blocking(move || git::copy(&dir, &remote).map(|()| dir)).await?
    }

    fn clone_of(&self, repo: &str) -> Result<Option<PathBuf>> {
        let own = Some(PathBuf::from(repo)).filter(|path| path.is_absolute());
        if own.is_none() && self.clones.is_none() {
            return Ok(None);
        }
        let places = self.clones.into_iter().flat_map(|dir| [dir.join(repo), dir.join(name(repo))]);
        let clone = own.into_iter().chain(places).find(|dir| dir.is_dir());
        clone.map(Some).with_context(|| {
            format!(
                "there is no clone of {repo}; put one named {} in the folder of --clones",
                name(repo)
            )
        })
    }

    /// Where `repo` is fetched from, and a path for its copy that no other repository has.
    fn remote(&self, repo: &str) -> Result<(Remote, String)> {
        let forge = self.settings.forge.web_url();
        let url = match RepoName::try_from(repo.to_owned()) {
            Ok(name) => forge.join(&format!("{name}.git"))?,
            Err(_) => Url::parse(repo)
                .ok()
                .filter(|url| ["https", "http", "file"].contains(&url.scheme()))
                .with_context(|| format!("{repo} is no folder, OWNER/NAME or https URL"))?,
        };
        let key = format!("{}/{}.git", hex::encode(&Sha256::digest(url.as_str())[..8]), name(repo));
        Ok((Remote { url: url.into(), forge, token: self.settings.forge.token.clone() }, key))
    }
}

/// The change from `base` to `head` in `clone`.
pub(super) fn range(clone: &Path, base: &ObjectId, head: &ObjectId) -> Result<Checkout> {
    git::check_out(
        clone,
        Selection::Range { base: Some(base.to_string()), head: Some(head.to_string()) },
    )
}

/// The last part of a repository's address, as git would name a clone of it.
pub(super) fn name(repo: &str) -> String {
    let last = repo.trim_end_matches(".git").trim_end_matches('/').rsplit('/').next();
    let name = last.unwrap_or(repo).trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
    let name: String = name.chars().filter(|c| is_for_id(*c)).take(80).collect();
    if name.is_empty() { "repository".into() } else { name }
}
