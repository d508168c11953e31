//! The names of repositories and pull requests.

use std::fmt;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::config::{ForgeKind, ForgeSettings, is_loopback};

/// A repository's `owner/name`, which is safe in a URL and in a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RepoName(String);

impl RepoName {
    /// `owner/name`, in lower case, since the forge ignores case.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The owner and the name.
    pub fn parts(&self) -> (&str, &str) {
        self.0.split_once('/').expect("it was checked")
    }
}

impl TryFrom<String> for RepoName {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let is_name = |name: &str| {
            !name.trim_matches('.').is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        ensure!(
            text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)),
            "write a repository as OWNER/NAME"
        );
        Ok(Self(text.to_lowercase()))
    }
}

impl fmt::Display for RepoName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Names one pull request on the configured forge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullAddress {
    /// Its repository.
    pub repo: RepoName,
    /// Its number.
    pub number: u64,
}

impl fmt::Display for PullAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}", self.repo, self.number)
    }
}

impl PullAddress {
    /// Whether `text` is meant as a URL and not as a branch.
    pub fn is_url(text: &str) -> bool {
        text.contains("://") || text.starts_with("github.com/")
    }

    /// The pull request at `text`, which must be on the forge of `settings`.
    pub fn parse(text: &str, settings: &ForgeSettings) -> Result<Self> {
        let kind = if settings.kind == ForgeKind::Gitea { "pulls" } else { "pull" };
        Self::read(text, settings, "a pull request", &[kind, "pull", "pulls"])
    }

    /// The same for an issue, which shares the numbers of pull requests.
    pub fn parse_issue(text: &str, settings: &ForgeSettings) -> Result<Self> {
        Self::read(text, settings, "an issue", &["issues"])
    }

    /// The first of `kinds` is the one that an error shows.
    fn read(text: &str, settings: &ForgeSettings, what: &str, kinds: &[&str]) -> Result<Self> {
        let forge = settings.web_url();
        let example = || format!("write {what}'s URL as {forge}OWNER/REPO/{}/NUMBER", kinds[0]);
        let url = Url::parse(text)
            .or_else(|_| Url::parse(&format!("https://{text}")))
            .with_context(example)?;
        // Gitea can be served under a path.
        let path = url.path().strip_prefix(forge.path()).unwrap_or_default();
        let address = match path.split('/').collect::<Vec<_>>()[..] {
            [owner, name, kind, number, ..] if kinds.contains(&kind) => format!("{owner}/{name}")
                .try_into()
                .ok()
                .zip(number.parse().ok())
                .map(|(repo, number)| Self { repo, number }),
            _ => None,
        };
        let address = address.with_context(example)?;

        let host = |url: &Url| {
            url[url::Position::BeforeHost..url::Position::AfterPort]
                .trim_start_matches("www.")
                .to_owned()
        };
        // An API on this machine is a proxy, which github.com's pull requests go through.
        let is_proxied = is_loopback(&forge) && host(&url) == "github.com";
        ensure!(
            host(&url) == host(&forge) || is_proxied,
            "{} is not the configured forge ({}); set BUGJURY_GITHUB_API_URL to its API and BUGJURY_GITHUB_TOKEN to a token for it, or for Gitea BUGJURY_GITEA_URL and BUGJURY_GITEA_TOKEN",
            host(&url),
            host(&forge)
        );
        Ok(address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(url: &str, api_url: &str) -> Option<u64> {
        let settings = ForgeSettings {
            kind: crate::config::ForgeKind::GitHub,
            api_url: api_url.parse().unwrap(),
            token: None,
            is_token_ours: false,
            app: None,
            write_interval: Default::default(),
        };
        PullAddress::parse(url, &settings).ok().map(|address| address.number)
    }

    #[test]
    fn only_pull_requests_on_the_configured_forge_are_taken() {
        let (public, enterprise) = ("https://api.github.com", "https://git.example/api/v3");
        for (url, api_url, expected) in [
            ("https://github.com/o/r.js/pull/7", public, Some(7)),
            ("github.com/o/r/pull/7/files#diff-1", public, Some(7)),
            ("https://WWW.GitHub.com/o/r/pull/7?w=1", public, Some(7)),
            ("https://git.example/o/r/pull/7", enterprise, Some(7)),
            ("https://git.example/o/r/pull/7", public, None),
            ("https://github.com/o/r/pull/7", enterprise, None),
            ("https://github.com@git.example/o/r/pull/7", public, None),
            ("https://github.com/o/r/issues/7", public, None),
            ("https://github.com/o/%2F/pull/7", public, None),
        ] {
            assert_eq!(number(url, api_url), expected, "{url} on {api_url}");
        }
    }
}
