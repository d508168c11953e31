//! Requests to GitHub's REST API: who we are, what its errors mean, and when to try again.

use std::time::{Duration, SystemTime};

use backon::{ExponentialBuilder, Retryable};
use http::{HeaderMap, Method};
use octocrab::Octocrab;
use octocrab::service::middleware::retry::RetryConfig;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::config::{GitHubSettings, is_loopback};

/// GitHub itself ends a request after ten seconds; Enterprise Server allows more.
const TIMEOUT: Duration = Duration::from_secs(60);

/// The longest wait for a rate limit to lift.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// What GitHub asks for when a limit names no time.
const DEFAULT_WAIT: Duration = Duration::from_secs(60);

/// 10,000 comments or reviews; GitHub's own pages stop working long before.
const MAX_PAGES: u32 = 100;

/// A request that failed.
#[derive(Debug, thiserror::Error)]
pub enum ForgeError {
    /// No answer came, or a 5xx did. A write may have taken effect all the same.
    #[error("GitHub is unavailable ({0}); try again later")]
    Unavailable(String),
    /// A rate limit turned it away, for this long.
    #[error("GitHub's rate limit is spent; try again in {} s", .0.as_secs())]
    Limited(Duration),
    /// The token is wrong or has expired.
    #[error("GitHub refused the token; check BUGJURY_GITHUB_TOKEN")]
    Unauthorised,
    /// The token may not do this.
    #[error(
        "GitHub denied access; give BUGJURY_GITHUB_TOKEN read access to contents and write access to pull requests"
    )]
    Forbidden,
    /// It is not there, or is private.
    #[error(
        "GitHub shows no such pull request; check the URL, and for a private repository BUGJURY_GITHUB_TOKEN"
    )]
    NotFound,
    /// What we sent was refused, as is a comment outside the diff.
    #[error(
        "GitHub rejected the request (HTTP {0}); if the pull request has just changed, run the review again"
    )]
    Rejected(u16),
    /// What came is not from GitHub's API.
    #[error("the forge's answer is not GitHub's; check BUGJURY_GITHUB_API_URL")]
    Garbled,
}

pub(super) struct Http(Octocrab);

impl Http {
    pub fn new(settings: &GitHubSettings) -> anyhow::Result<Self> {
        // Reqwest follows redirects, and drops the token on one that leaves the host.
        let client = reqwest::Client::builder().timeout(TIMEOUT);
        let client = if is_loopback(&settings.api_url) { client.no_proxy() } else { client };
        // Octocrab's own retry would repeat a POST that had worked.
        let builder = Octocrab::builder().add_retry_config(RetryConfig::None);
        let mut builder = builder.base_uri(settings.api_url.as_str().trim_end_matches('/'))?;
        if let Some(token) = &settings.token {
            builder = builder.personal_token(token.clone());
        }
        Ok(Self(builder.build_with_reqwest(client.build()?)?))
    }

    pub async fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, ForgeError> {
        Ok(retrying(|| self.send(Method::GET, route, None)).await?.0)
    }

    /// Every item of a list, from all of its pages.
    pub async fn list<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>, ForgeError> {
        let mut items = Vec::new();
        for page in 1..=MAX_PAGES {
            let route = format!("{route}?per_page=100&page={page}");
            let (more, headers): (Vec<T>, _) =
                retrying(|| self.send(Method::GET, &route, None)).await?;
            items.extend(more);
            if !header(&headers, "link").is_some_and(|link| link.contains(r#"rel="next""#)) {
                return Ok(items);
            }
        }
        Err(ForgeError::Unavailable(format!("a list has over {MAX_PAGES} pages")))
    }

    /// Sends one request, once.
    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
    ) -> Result<(T, HeaderMap), ForgeError> {
        let unavailable = |error: octocrab::Error| {
            let cause = anyhow::Error::from(error).root_cause().to_string();
            ForgeError::Unavailable(cause.lines().next().unwrap_or_default().to_owned())
        };
        let request = http::Request::builder()
            .method(method)
            .uri(route)
            .header("accept", "application/vnd.github+json");
        let request = self.0.build_request(request, body).map_err(unavailable)?;
        let response = self.0.execute(request).await.map_err(unavailable)?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = self.0.body_to_string(response).await.map_err(unavailable)?;
        if let (403 | 422 | 429, Some(wait)) = (status, wait(status, &headers, &text)) {
            return Err(ForgeError::Limited(wait));
        }
        match status {
            200..=299 => {
                Ok((serde_json::from_str(&text).map_err(|_| ForgeError::Garbled)?, headers))
            }
            401 => Err(ForgeError::Unauthorised),
            403 => Err(ForgeError::Forbidden),
            404 => Err(ForgeError::NotFound),
            500.. => Err(ForgeError::Unavailable(format!("HTTP {status}"))),
            _ => Err(ForgeError::Rejected(status)),
        }
    }
}

/// Repeats `request` through passing failures, and waits as long as a rate limit asks.
pub(super) async fn retrying<T, F: Future<Output = Result<T, ForgeError>>>(
    request: impl FnMut() -> F,
) -> Result<T, ForgeError> {
    let delay = |error: &ForgeError, planned: Option<Duration>| match error {
        ForgeError::Limited(wait) => planned.and(Some(*wait)).filter(|wait| *wait <= LONGEST_WAIT),
        ForgeError::Unavailable(_) => planned,
        _ => None,
    };
    request
        .retry(ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)))
        .adjust(delay)
        .await
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// How long to wait, if the response is a rate limit's. See
/// <https://docs.github.com/en/rest/using-the-rest-api/rate-limits-for-the-rest-api#exceeding-the-rate-limit>.
fn wait(status: u16, headers: &HeaderMap, body: &str) -> Option<Duration> {
    let seconds = |name: &str| header(headers, name)?.parse().ok().map(Duration::from_secs);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let reset = seconds("x-ratelimit-reset")
        .filter(|_| header(headers, "x-ratelimit-remaining") == Some("0"));
    let is_limit =
        status == 429 || body.contains("secondary rate") || body.contains("submitted too quickly");
    seconds("retry-after")
        .or(reset.map(|reset| reset.saturating_sub(now) + Duration::from_secs(1)))
        .or(is_limit.then_some(DEFAULT_WAIT))
}
