//! Reads the URL of a pull request.

use anyhow::{Context, Result, ensure};
use url::Url;

use crate::config::{GitHubSettings, is_loopback};

/// Names one pull request on the configured forge. Its parts are safe in a URL and in a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullAddress {
    /// The user or organisation.
    pub owner: String,
    /// The repository.
    pub repo: String,
    /// The pull request's number.
    pub number: u64,
}

impl PullAddress {
    /// Whether `text` is meant as a URL and not as a branch.
    pub fn is_url(text: &str) -> bool {
        text.contains("://") || text.starts_with("github.com/")
    }

    /// The pull request at `text`, which must be on the forge of `settings`.
    pub fn parse(text: &str, settings: &GitHubSettings) -> Result<Self> {
        let example = "write a pull request's URL as https://github.com/OWNER/REPO/pull/NUMBER";
        let url = Url::parse(text)
            .or_else(|_| Url::parse(&format!("https://{text}")))
            .context(example)?;
        let is_name = |name: &&str| {
            !name.trim_matches('.').is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let address = match url.path_segments().into_iter().flatten().collect::<Vec<_>>()[..] {
            [owner, repo, "pull" | "pulls", number, ..] if [owner, repo].iter().all(is_name) => {
                number.parse().ok().map(|number| Self {
                    owner: owner.into(),
                    repo: repo.into(),
                    number,
                })
            }
            _ => None,
        };
        let address = address.context(example)?;

        let forge = settings.web_url();
        let host = |url: &Url| {
            url[url::Position::BeforeHost..url::Position::AfterPort]
                .trim_start_matches("www.")
                .to_owned()
        };
        // An API on this machine is a proxy, which github.com's pull requests go through.
        let is_proxied = is_loopback(&forge) && host(&url) == "github.com";
        ensure!(
            host(&url) == host(&forge) || is_proxied,
            "{} is not the configured forge ({}); set BUGJURY_GITHUB_API_URL to its API and BUGJURY_GITHUB_TOKEN to a token for it",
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
        let settings = GitHubSettings { api_url: api_url.parse().unwrap(), token: None };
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
